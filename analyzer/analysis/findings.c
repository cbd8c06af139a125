#include "analyzer/analysis/findings.h"

#include "analyzer/analysis/placement.h"
#include "analyzer/analysis/wait_findings.h"
#include "analyzer/base/xalloc.h"
#include "formats/base/hash.h"

enum {
    HOT_FACTOR = 4, /* times the mean of the other ranks */
    SPARSE_PERCENT = 10,
    TINY_BYTES = 64,    /* the mean of the non-zero messages */
    FIXED_CALLS = 20,   /* per communicator */
    SETUP_NS = 500,     /* what a rank is taken to spend on setting a call up, */
    SETUP_PEER_NS = 20, /* and more for each member */
};

/* A key of cs_evidence_sums.by_kind has the kind in its lowest bits. */
enum { KIND_BITS = 5 };

const char *const cs_finding_names[] = {
    [CS_FINDING_HOT_RECEIVER] = "hot-receiver",
    [CS_FINDING_HOT_SENDER] = "hot-sender",
    [CS_FINDING_EMPTY] = "empty",
    [CS_FINDING_UNIFORM] = "uniform",
    [CS_FINDING_SPARSE] = "sparse",
    [CS_FINDING_TINY_MESSAGES] = "tiny-messages",
    [CS_FINDING_FIXED_COUNTS] = "fixed",
    [CS_FINDING_SHARED_CORES] = "binding",
    [CS_FINDING_UNBOUND] = "binding",
    [CS_FINDING_ODD_LINK] = "odd-link",
    [CS_FINDING_STRAGGLER] = "straggler",
    [CS_FINDING_LATE_SENDER] = "late-sender",
    [CS_FINDING_SLOW_HOST] = "slow-host",
    [CS_FINDING_IMBALANCE] = "imbalance",
    [CS_FINDING_TURNS] = "imbalance",
    [CS_FINDING_SLOW_TRANSFER] = "slow-transfer",
    [CS_FINDING_RANK_IO] = "slow-io",
    [CS_FINDING_SERIAL_CHAIN] = "serial-chain",
    [CS_FINDING_SLOW_IO] = "slow-io",
    [CS_FINDING_LATE_SENDERS] = "late-sender",
    [CS_FINDING_SCATTERED] = "imbalance",
    [CS_FINDING_LAST_RANK] = "straggler",
    [CS_FINDING_LAST_HOST] = "slow-host",
    [CS_FINDING_LAST_RANKS] = "imbalance",
};
_Static_assert(CS_COUNT(cs_finding_names) <= 1 << KIND_BITS, "a kind must fit into a key");

static bool is_hot(uint64_t top, const struct cs_matrix_summary *facts, uint32_t size)
{
    return size > 2 && top && (double)top * (size - 1) >= HOT_FACTOR * (double)(facts->away - top);
}

static uint64_t site_key(uint64_t op, uint32_t site)
{
    return op << 32 | site;
}

/* Counts the shape's calls towards a finding. `rank` and `bytes` are those of a hot rank, or 0. */
static void add_suspect(struct cs_evidence_sums *evidence, const struct cs_page *page,
                        const struct cs_call_shape *shape, enum cs_finding_kind kind, uint64_t rank,
                        uint64_t bytes)
{
    const uint64_t place = *cs_map_find(&evidence->by_site.by_key,
                                        site_key(page->entry->op, cs_call_shape_site(shape)));
    const uint64_t key = place << 32 | rank << KIND_BITS | kind;
    cs_tally_add(cs_tallies_at(&evidence->by_kind, key), page, shape);
    uint64_t *hot_bytes = cs_xalloc(cs_map_at(&evidence->hot_bytes, key, 0));
    *hot_bytes += bytes * shape->totals.calls;
}

/* Notes whether the site's matrix has stayed the same on each of its communicators. */
static void add_matrix(struct cs_evidence_sums *evidence, const struct cs_page *page,
                       const struct cs_matrix_summary *facts, uint64_t key)
{
    const size_t known = evidence->matrices.count;
    const uint64_t *first = cs_xalloc(
        cs_map_at(&evidence->matrices, cs_hash_number(page->entry->comm, key), facts->content));
    const bool fresh = !cs_map_find(&evidence->fixed, key);
    uint64_t *comms = cs_xalloc(cs_map_at(&evidence->fixed, key, 0));
    const bool same = (fresh || *comms) && *first == facts->content && facts->links;
    *comms = same ? *comms + (evidence->matrices.count - known) : 0;
}

void cs_evidence_add(struct cs_evidence_sums *evidence, const struct cs_page *page,
                     const struct cs_call_shape *shape)
{
    const struct cs_matrix_summary *facts = &shape->facts;
    const struct cs_op_info *op = &cs_ops[page->entry->op];
    const uint64_t key = site_key(page->entry->op, cs_call_shape_site(shape));
    cs_tally_add(cs_tallies_at(&evidence->by_site, key), page, shape);
    if (!(op->traits & CS_VECTOR) || facts->class >= CS_CLASS_NONE || page->size < 2 ||
        (op->flow != CS_FLOW_ALL && op->flow != CS_FLOW_NEIGHBORS))
        return;
    if (is_hot(facts->top_received, facts, page->size))
        add_suspect(evidence, page, shape, CS_FINDING_HOT_RECEIVER, facts->top_receiver,
                    facts->top_received);
    if (is_hot(facts->top_sent, facts, page->size))
        add_suspect(evidence, page, shape, CS_FINDING_HOT_SENDER, facts->top_sender,
                    facts->top_sent);
    if (op->flow != CS_FLOW_ALL || op->traits & CS_ONE_BLOCK)
        return;
    if (!facts->links)
        add_suspect(evidence, page, shape, CS_FINDING_EMPTY, 0, 0);
    else if (facts->label == CS_LABEL_UNIFORM)
        add_suspect(evidence, page, shape, CS_FINDING_UNIFORM, 0, 0);
    else if (100 * facts->links <= SPARSE_PERCENT * facts->cells)
        add_suspect(evidence, page, shape, CS_FINDING_SPARSE, 0, 0);
    if (facts->links && facts->away <= TINY_BYTES * facts->links)
        add_suspect(evidence, page, shape, CS_FINDING_TINY_MESSAGES, 0, 0);
    add_matrix(evidence, page, facts, key);
}

void cs_evidence_free(struct cs_evidence_sums *evidence)
{
    cs_tallies_free(&evidence->by_site);
    cs_tallies_free(&evidence->by_kind);
    cs_map_free(&evidence->hot_bytes);
    cs_map_free(&evidence->matrices);
    cs_map_free(&evidence->fixed);
}

struct cs_finding *cs_finding_add(struct cs_findings *f, enum cs_finding_kind kind, uint64_t stake,
                                  unsigned percent, const struct cs_tally *where)
{
    if (100 * (double)stake < percent * (double)f->rank_time || (percent && !stake))
        return NULL;
    CS_ADD(f->list, (struct cs_finding){.kind = kind,
                                        .stake = stake,
                                        .saving = CS_NO_SAVING,
                                        .op = where ? where->op : CS_NONE,
                                        .site = where ? where->site : CS_NONE,
                                        .rank = CS_NONE,
                                        .calls = where ? where->totals.calls : 0});
    return &f->list.at[f->list.count - 1];
}

static void judge_suspect(struct cs_findings *f, const struct cs_evidence_sums *evidence,
                          const struct cs_tally *t)
{
    const enum cs_finding_kind kind = t->key % (1 << KIND_BITS);
    const uint64_t busy = t->totals.time - t->totals.wait - t->totals.tool;
    const uint64_t site_calls = evidence->by_site.at[t->key >> 32].totals.calls;
    /* No rank can tell by itself which calls are uniform, so the site can only change as a whole.
     */
    const uint64_t *empty =
        cs_map_find(&evidence->by_kind.by_key, t->key - kind + CS_FINDING_EMPTY);
    if (kind == CS_FINDING_UNIFORM &&
        t->totals.calls + (empty ? evidence->by_kind.at[*empty].totals.calls : 0) < site_calls)
        return;
    struct cs_finding *found = cs_finding_add(
        f, kind, kind == CS_FINDING_EMPTY ? busy : cs_transfer(&t->totals), CS_STAKE_PERCENT, t);
    if (!found)
        return;
    found->site_calls = site_calls;
    if (kind == CS_FINDING_HOT_RECEIVER || kind == CS_FINDING_HOT_SENDER) {
        found->rank = (uint32_t)t->key >> KIND_BITS;
        found->hot.bytes = *cs_map_find(&evidence->hot_bytes, t->key);
        found->hot.all_bytes = t->away;
        found->hot.members = t->size;
    } else if (kind == CS_FINDING_SPARSE) {
        found->sparse.used_pairs = t->nonzero;
        found->sparse.pairs = t->messages;
    } else if (kind == CS_FINDING_TINY_MESSAGES) {
        found->mean_bytes = t->bytes / t->nonzero;
    }
}

static void find_fixed(struct cs_findings *f, const struct cs_evidence_sums *evidence,
                       const struct cs_tally *t)
{
    const uint64_t *comms = cs_map_find(&evidence->fixed, t->key);
    if (!comms || !*comms || t->totals.calls < FIXED_CALLS * *comms ||
        cs_ops[t->op].traits & CS_PERSISTENT || t->label == CS_LABEL_UNIFORM)
        return;
    /* A persistent request moves the same bytes: it saves only the set-up, which no trace times. */
    const uint64_t setup = t->totals.calls * t->size * SETUP_NS + t->messages * SETUP_PEER_NS;
    struct cs_finding *found = cs_finding_add(
        f, CS_FINDING_FIXED_COUNTS, CS_MIN(setup, cs_transfer(&t->totals)), CS_STAKE_PERCENT, t);
    if (found)
        found->setup_ns = SETUP_NS + SETUP_PEER_NS * (uint64_t)t->size;
}

static const struct cs_tally *most_waiting(const struct cs_evidence_sums *evidence)
{
    const struct cs_tally *worst = NULL;
    CS_EACH (tally, evidence->by_site)
        worst = !worst || tally->totals.wait > worst->totals.wait ? tally : worst;
    return worst;
}

static void find_binding(struct cs_findings *f, const struct cs_defs *defs,
                         enum cs_binding_state state)
{
    uint8_t *states = cs_find_bindings(defs);
    struct cs_ranges affected = {0};
    for (uint32_t i = 0; i < defs->ranks.count; i++)
        cs_xalloc_check(states[i] != state || cs_ranges_add(&affected, i, i));
    const enum cs_finding_kind kind =
        state == CS_SHARING ? CS_FINDING_SHARED_CORES : CS_FINDING_UNBOUND;
    struct cs_finding *found =
        affected.count && defs->ranks.count > 1 ? cs_finding_add(f, kind, 0, 0, NULL) : NULL;
    if (found)
        found->ranks = affected;
    else
        cs_ranges_free(&affected);
    free(states);
}

static void find_odd_link(struct cs_findings *f, const struct cs_defs *defs)
{
    const char *stored = cs_defs_property(defs, CS_PROPERTY_CONNECTIVITY);
    struct cs_links map = {0};
    struct cs_error ignored;
    if (!stored || cs_links_decode(stored, &map, &ignored) < 0)
        return;
    if (map.oddities.count)
        cs_finding_add(f, CS_FINDING_ODD_LINK, 0, 0, NULL);
    f->links = map;
}

/* Wall time. Without a predicted saving, it is the mean rank's part of the stake. */
static uint64_t gain_of(const struct cs_finding *found, const size_t *ranks)
{
    return found->saving == CS_NO_SAVING ? found->stake / CS_MAX(*ranks, 1) : found->saving;
}

static int compare_findings(const void *a, const void *b, void *ranks)
{
    const struct cs_finding *x = a, *y = b;
    if (gain_of(x, ranks) != gain_of(y, ranks))
        return CS_ORDER(gain_of(y, ranks), gain_of(x, ranks));
    if (x->stake != y->stake)
        return CS_ORDER(y->stake, x->stake);
    const int names = strcmp(cs_finding_names[y->kind], cs_finding_names[x->kind]);
    if (names || x->op != y->op || x->site != y->site)
        return names ? names : CS_ORDER(site_key(x->op, x->site), site_key(y->op, y->site));
    return x->rank != y->rank ? CS_ORDER(x->rank, y->rank) : CS_ORDER(x->kind, y->kind);
}

void cs_findings_analyze(const struct cs_query *query, const struct cs_evidence_sums *evidence,
                         const struct cs_tally *all, const struct cs_blame *blame,
                         uint64_t rank_time, struct cs_findings *findings)
{
    *findings = (struct cs_findings){.rank_time = rank_time};
    CS_EACH (tally, evidence->by_kind)
        judge_suspect(findings, evidence, tally);
    CS_EACH (tally, evidence->by_site)
        find_fixed(findings, evidence, tally);
    cs_wait_findings_add(query, most_waiting(evidence), blame, findings);
    if (all->totals.calls || !query->filter->narrows) {
        find_binding(findings, query->defs, CS_SHARING);
        find_binding(findings, query->defs, CS_UNBOUND);
        find_odd_link(findings, query->defs);
    }
    size_t ranks = query->defs->ranks.count;
    if (findings->list.count)
        qsort_r(findings->list.at, findings->list.count, sizeof *findings->list.at,
                compare_findings, &ranks);
}

void cs_findings_free(struct cs_findings *findings)
{
    CS_EACH (found, findings->list)
        cs_ranges_free(&found->ranks);
    free(findings->list.at);
    cs_links_free(&findings->links);
    *findings = (struct cs_findings){0};
}
