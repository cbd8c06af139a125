#include "analyzer/analysis/findings.h"

#include "analyzer/analysis/placement.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"
#include "formats/base/hash.h"
#include "formats/runtime/links/links.h"

enum trait { HOT_RECEIVER, HOT_SENDER, EMPTY, UNIFORM, SPARSE, TINY, TRAITS };

enum {
    HOT_FACTOR = 4, /* times the mean of the other ranks */
    SPARSE_PERCENT = 10,
    TINY_BYTES = 64,    /* the mean of the non-zero messages */
    FIXED_CALLS = 20,   /* per communicator */
    SETUP_NS = 500,     /* what a rank is taken to spend on setting a call up, */
    SETUP_PEER_NS = 20, /* and more for each member */
    STAKE_PERCENT = 2,  /* of all ranks' time, below which nothing is worth telling */
    WAIT_PERCENT = 5,   /* the same for waiting, which no run is free of */
    TEXT_FINDINGS = 3,
};

struct finding {
    const char *shape;
    uint64_t stake;
    uint32_t op, site, rank; /* CS_NONE where it has none */
    struct cs_buf evidence, next;
};

struct findings {
    const struct cs_request *query;
    uint64_t rank_time;
    CS_ARRAY(struct finding) list;
};

static bool is_hot(uint64_t top, const struct cs_facts *facts, uint32_t size)
{
    return size > 2 && top && (double)top * (size - 1) >= HOT_FACTOR * (double)(facts->away - top);
}

static uint64_t site_key(uint64_t op, uint32_t site)
{
    return op << 32 | site;
}

static void add_trait(struct cs_evidence_sums *sums, const struct cs_page *page,
                      const struct cs_call_shape *shape, enum trait trait, uint64_t rank,
                      uint64_t bytes)
{
    const uint64_t place =
        *cs_map_find(&sums->by_site.by_key, site_key(page->entry->op, cs_call_shape_site(shape)));
    struct cs_tally *tally = cs_tallies_at(&sums->traits, place << 32 | rank << 4 | trait);
    const uint64_t before = tally->payload;
    cs_tally_add(tally, page, shape);
    tally->payload = before + bytes * shape->totals.calls; /* the hot rank's share */
}

static void add_matrix(struct cs_evidence_sums *sums, const struct cs_page *page,
                       const struct cs_facts *facts, uint64_t key)
{
    const size_t known = sums->matrices.count;
    const uint64_t *first = cs_xalloc(
        cs_map_at(&sums->matrices, cs_hash_number(page->entry->comm, key), facts->content));
    const bool fresh = !cs_map_find(&sums->fixed, key);
    uint64_t *comms = cs_xalloc(cs_map_at(&sums->fixed, key, 0));
    const bool same = (fresh || *comms) && *first == facts->content && facts->links;
    *comms = same ? *comms + (sums->matrices.count - known) : 0;
}

void cs_evidence_add(struct cs_evidence_sums *sums, const struct cs_page *page,
                     const struct cs_call_shape *shape)
{
    const struct cs_facts *facts = &shape->facts;
    const struct cs_op_info *op = &cs_ops[page->entry->op];
    const uint64_t key = site_key(page->entry->op, cs_call_shape_site(shape));
    cs_tally_add(cs_tallies_at(&sums->by_site, key), page, shape);
    if (!(op->traits & CS_VECTOR) || facts->class >= CS_CLASS_NONE || page->size < 2 ||
        (op->flow != CS_FLOW_ALL && op->flow != CS_FLOW_NEIGHBORS))
        return;
    if (is_hot(facts->top_received, facts, page->size))
        add_trait(sums, page, shape, HOT_RECEIVER, facts->top_receiver, facts->top_received);
    if (is_hot(facts->top_sent, facts, page->size))
        add_trait(sums, page, shape, HOT_SENDER, facts->top_sender, facts->top_sent);
    if (op->flow != CS_FLOW_ALL || op->traits & CS_ONE_BLOCK)
        return;
    if (!facts->links)
        add_trait(sums, page, shape, EMPTY, 0, 0);
    else if (facts->label == CS_LABEL_UNIFORM)
        add_trait(sums, page, shape, UNIFORM, 0, 0);
    else if (100 * facts->links <= SPARSE_PERCENT * facts->cells)
        add_trait(sums, page, shape, SPARSE, 0, 0);
    if (facts->links && facts->away <= TINY_BYTES * facts->links)
        add_trait(sums, page, shape, TINY, 0, 0);
    add_matrix(sums, page, facts, key);
}

void cs_evidence_free(struct cs_evidence_sums *sums)
{
    cs_tallies_free(&sums->by_site);
    cs_tallies_free(&sums->traits);
    cs_map_free(&sums->matrices);
    cs_map_free(&sums->fixed);
}

/* NULL if too little is at stake. */
static struct finding *add(struct findings *f, const char *shape, uint64_t stake, unsigned percent,
                           const struct cs_tally *where)
{
    if (100 * (double)stake < percent * (double)f->rank_time || (percent && !stake))
        return NULL;
    CS_ADD(f->list, (struct finding){shape,
                                     stake,
                                     where ? where->op : CS_NONE,
                                     where ? where->site : CS_NONE,
                                     CS_NONE,
                                     {0},
                                     {0}});
    return &f->list.at[f->list.count - 1];
}

static void tell_hot(struct finding *found, const struct cs_tally *t, bool receives)
{
    found->rank = (uint32_t)t->key >> 4;
    cs_buf_printf(
        &found->evidence,
        "Rank %" PRIu32 " %s %s of the bytes that the %" PRIu32 " ranks exchange in %s of %s.",
        found->rank, receives ? "receives" : "sends", CS_WORD(cs_share(t->payload, t->away)),
        t->size, cs_counted(t->totals.calls, "call").text, cs_ops[t->op].function);
    cs_buf_printf(&found->next,
                  "Spread that rank's data over more ranks: its link limits the call.");
}

static void find_trait(struct findings *f, const struct cs_tally *t)
{
    static const char *const shapes[TRAITS] = {"hot-receiver", "hot-sender", "empty",
                                               "uniform",      "sparse",     "tiny-messages"};
    const enum trait trait = t->key & 15;
    const uint64_t busy = t->totals.time - t->totals.wait - t->totals.tool;
    struct finding *found =
        add(f, shapes[trait], trait == EMPTY ? busy : cs_transfer(&t->totals), STAKE_PERCENT, t);
    if (!found)
        return;
    if (trait <= HOT_SENDER) {
        tell_hot(found, t, trait == HOT_RECEIVER);
        return;
    }
    cs_buf_printf(&found->evidence, "In %s of %s, ", cs_counted(t->totals.calls, "call").text,
                  cs_ops[t->op].function);
    if (trait == EMPTY) {
        cs_buf_printf(&found->evidence, "no rank sends a byte to another.");
        cs_buf_printf(&found->next, "Skip the call when there is nothing to exchange.");
    } else if (trait == UNIFORM) {
        cs_buf_printf(&found->evidence, "all messages have one size.");
        cs_buf_printf(&found->next, "Use MPI_Alltoall, for which MPI has faster algorithms.");
    } else if (trait == SPARSE) {
        cs_buf_printf(&found->evidence, "only %s of the pairs exchange anything.",
                      CS_WORD(cs_share(t->nonzero, t->messages)));
        cs_buf_printf(&found->next, "Use MPI_Neighbor_alltoallv on a graph communicator.");
    } else {
        cs_buf_printf(&found->evidence, "a message has %s on average, so latency sets the time.",
                      CS_WORD(cs_bytes(t->bytes / t->nonzero)));
        cs_buf_printf(&found->next, "Combine several exchanges into one.");
    }
}

static void find_fixed(struct findings *f, const struct cs_evidence_sums *sums,
                       const struct cs_tally *t)
{
    const uint64_t *comms = cs_map_find(&sums->fixed, t->key);
    if (!comms || !*comms || t->totals.calls < FIXED_CALLS * *comms ||
        cs_ops[t->op].traits & CS_PERSISTENT || t->label == CS_LABEL_UNIFORM)
        return;
    /* A persistent request moves the same bytes: it saves only the set-up, which no trace times. */
    const uint64_t each = SETUP_NS + SETUP_PEER_NS * (uint64_t)t->size;
    const uint64_t setup = t->totals.calls * t->size * SETUP_NS + t->messages * SETUP_PEER_NS;
    struct finding *found =
        add(f, "fixed", CS_MIN(setup, cs_transfer(&t->totals)), STAKE_PERCENT, t);
    if (found) {
        cs_buf_printf(&found->evidence,
                      "The counts never change in %s of %s. Only the set-up can be saved, "
                      "estimated at %s per rank and call.",
                      cs_counted(t->totals.calls, "call").text, cs_ops[t->op].function,
                      CS_WORD(cs_ns(each)));
        cs_buf_printf(&found->next, "Set it up once with %s, and start it each time.",
                      cs_ops[cs_ops[t->op].blocking + 2].function);
    }
}

/* One of several must cause half of the waiting, and one of two three quarters. */
static bool dominates(uint64_t part, uint64_t all, size_t candidates)
{
    return candidates > 1 && (double)part >= (candidates > 2 ? 0.5 : 0.75) * (double)all;
}

struct cs_blame cs_find_blame(const struct cs_defs *defs, const struct cs_rank_report *ranks)
{
    struct cs_blame blame = {0};
    uint64_t *hosts = CS_NEW(uint64_t, defs->hosts.count), lasts = 0;
    for (uint32_t i = 0; i < defs->ranks.count; i++) {
        const uint64_t caused = ranks->ranks[i].caused;
        blame.wait += caused;
        lasts += ranks->ranks[i].last;
        if (caused > blame.by_rank)
            blame.by_rank = caused, blame.rank = i;
        if ((hosts[defs->ranks.at[i].host] += caused) > blame.by_host)
            blame.by_host = hosts[blame.host = defs->ranks.at[i].host];
    }
    free(hosts);
    /* One long delay does not make a rank the usual culprit. */
    const bool often = ranks->ranks[blame.rank].last * defs->ranks.count >= lasts;
    blame.verdict = !blame.wait ? CS_BLAME_NONE
                    : often && dominates(blame.by_rank, blame.wait, defs->ranks.count)
                        ? CS_BLAME_RANK
                    : dominates(blame.by_host, blame.wait, defs->hosts.count) &&
                            blame.by_host > blame.by_rank + blame.by_rank / 4
                        ? CS_BLAME_HOST
                        : CS_BLAME_CHANGING;
    return blame;
}

static void name_culprits(struct cs_buf *text, const struct cs_defs *defs,
                          const struct cs_rank_report *ranks, uint64_t wait)
{
    uint32_t *order = cs_ranks_by_blame(ranks, defs->ranks.count);
    struct cs_ranges worst = {0};
    uint64_t caused = 0;
    size_t count = 0;
    for (; 3 * (double)caused < 2 * (double)wait; count++) {
        caused += ranks->ranks[order[count]].caused;
        cs_xalloc_check(cs_ranges_add(&worst, order[count], order[count]));
    }
    if (2 * count <= defs->ranks.count)
        cs_buf_printf(text, " %s %s of all waiting.",
                      cs_ranks_phrase(&worst, "causes", "cause").text,
                      CS_WORD(cs_share(caused, wait)));
    else
        cs_buf_printf(text,
                      " They take turns; rank %" PRIu32 " causes the most, %s of all waiting.",
                      order[0], CS_WORD(cs_share(ranks->ranks[order[0]].caused, wait)));
    cs_ranges_free(&worst);
    free(order);
}

static void find_waiting(struct findings *f, const struct cs_evidence_sums *sums,
                         const struct cs_rank_report *ranks)
{
    static const char *const shapes[] = {NULL, "straggler", "slow-host", "imbalance"};
    const struct cs_defs *defs = f->query->query->defs;
    const struct cs_blame blame = cs_find_blame(defs, ranks);
    const struct cs_tally *worst = NULL;
    CS_EACH (tally, sums->by_site)
        worst = !worst || tally->totals.wait > worst->totals.wait ? tally : worst;
    const uint64_t stakes[] = {0, blame.by_rank, blame.by_host, blame.wait};
    struct finding *found =
        worst ? add(f, shapes[blame.verdict], stakes[blame.verdict], WAIT_PERCENT, worst) : NULL;
    if (!found)
        return;
    cs_buf_printf(
        &found->evidence, "%s of the time in %s is waiting for late ranks, not moving data.",
        CS_WORD(cs_share(worst->totals.wait, worst->totals.time)), cs_ops[worst->op].function);
    if (blame.verdict == CS_BLAME_RANK) {
        found->rank = blame.rank;
        cs_buf_printf(&found->evidence,
                      " Rank %" PRIu32 " on %s causes %s of all waiting, and is last in %s.",
                      blame.rank, defs->hosts.at[defs->ranks.at[blame.rank].host],
                      CS_WORD(cs_share(blame.by_rank, blame.wait)),
                      cs_counted(ranks->ranks[blame.rank].last, "call").text);
        cs_buf_printf(&found->next,
                      "Find out what rank %" PRIu32 " does before the call, and share that work.",
                      blame.rank);
    } else if (blame.verdict == CS_BLAME_HOST) {
        cs_buf_printf(&found->evidence, " The ranks on %s cause %s of all waiting.",
                      defs->hosts.at[blame.host], CS_WORD(cs_share(blame.by_host, blame.wait)));
        cs_buf_printf(
            &found->next,
            "Run without that host: if the delay stays with these ranks, it is their work.");
    } else {
        name_culprits(&found->evidence, defs, ranks, blame.wait);
        cs_buf_printf(&found->next,
                      "Balance the work before the call; 'timing' shows who is late, and when.");
    }
}

static void find_binding(struct findings *f, const struct cs_rank_report *ranks, uint8_t state)
{
    const struct cs_defs *defs = f->query->query->defs;
    uint8_t *states = cs_find_bindings(defs);
    struct cs_ranges affected = {0};
    uint64_t caused = 0;
    for (uint32_t i = 0; i < defs->ranks.count; i++) {
        cs_xalloc_check(states[i] != state || cs_ranges_add(&affected, i, i));
        caused += states[i] == state ? ranks->ranks[i].caused : 0;
    }
    /* Binding explains part of a wait at most, so it ranks below the wait itself. */
    struct finding *found =
        affected.count && defs->ranks.count > 1 ? add(f, "binding", caused / 2, 0, NULL) : NULL;
    if (found) {
        cs_buf_printf(&found->evidence, "%s %s.", cs_ranks_phrase(&affected, "has", "have").text,
                      state == CS_SHARING ? "to share cores: a rank that is not running holds up "
                                            "its partners, which counts as transfer too"
                                          : "no binding to a core, and can be moved at any time");
        cs_buf_printf(
            &found->next,
            "Give each rank its own core: srun --cpu-bind=cores, or mpirun --bind-to core.");
    }
    cs_ranges_free(&affected);
    free(states);
}

static void find_odd_link(struct findings *f, const struct cs_tally *all)
{
    const char *stored = cs_defs_property(f->query->query->defs, CS_PROPERTY_CONNECTIVITY);
    struct cs_links map = {0};
    struct cs_error ignored;
    if (!stored || cs_links_decode(stored, &map, &ignored) < 0)
        return;
    const double share = (double)map.oddity_count / CS_MAX(map.link_count, map.oddity_count + 1.0);
    struct finding *found =
        map.oddities.count
            ? add(f, "odd-link", (uint64_t)(share * (double)cs_transfer(&all->totals)), 0, NULL)
            : NULL;
    if (found) {
        cs_oddity_print(&map, map.oddities.at, &found->evidence);
        cs_buf_printf(&found->next,
                      "'hosts' shows the map; check the MPI transport settings and those hosts.");
    }
    cs_links_free(&map);
}

static int compare_findings(const void *a, const void *b)
{
    const struct finding *x = a, *y = b;
    if (x->stake != y->stake)
        return CS_ORDER(y->stake, x->stake);
    const int shapes = strcmp(y->shape, x->shape);
    return shapes ? shapes : CS_ORDER(site_key(x->op, x->site), site_key(y->op, y->site));
}

static void say_finding(const struct findings *f, struct finding *found, size_t number)
{
    struct cs_out *out = f->query->out;
    const bool sited = found->site != CS_NONE;
    const struct cs_path title =
        cs_path("%s: %s at stake (%s of the run)%s%s", found->shape, CS_WORD(cs_ns(found->stake)),
                CS_WORD(cs_share(found->stake, f->rank_time)), sited ? ", at " : "",
                sited ? cs_site_text(f->query->query->defs, found->site).text : "");
    cs_out_paragraph(out, cs_path("  %zu. ", number).text, title.text);
    cs_out_paragraph(out, "     ", cs_buf_text(&found->evidence));
    cs_out_paragraph(out, "     Next: ", cs_buf_text(&found->next));
}

void cs_findings_out(const struct cs_request *q, struct cs_evidence_sums *sums,
                     const struct cs_tally *all, const struct cs_rank_report *ranks,
                     uint64_t rank_time)
{
    struct findings f = {q, rank_time, {0}};
    find_waiting(&f, sums, ranks);
    CS_EACH (tally, sums->traits)
        find_trait(&f, tally);
    CS_EACH (tally, sums->by_site)
        find_fixed(&f, sums, tally);
    if (all->totals.calls || !q->query->filter->narrows) {
        find_binding(&f, ranks, CS_SHARING);
        find_binding(&f, ranks, CS_UNBOUND);
        find_odd_link(&f, all);
    }
    CS_SORT(f.list, compare_findings);

    cs_out_gap(q->out);
    cs_out_say(q->out, f.list.count         ? "Findings"
                       : !all->totals.calls ? "No findings: there is no collective to judge."
                       : all->flags & CS_NO_TIMES
                           ? "No findings: they need times, and the trace has none."
                           : "No findings: nothing stands out.");
    for (size_t i = 0; i < CS_MIN(f.list.count, TEXT_FINDINGS); i++)
        say_finding(&f, &f.list.at[i], i + 1);
    cs_more_note(q->out, f.list.count, TEXT_FINDINGS, "finding", "--table findings");
    cs_out_table(q->out, "findings", NULL, "kind|stake_s|share|op|site|rank|evidence|next_step");
    CS_EACH (found, f.list) {
        CS_ROW(
            q->out, cs_text(found->shape), cs_ns(found->stake), cs_share(found->stake, rank_time),
            cs_text(found->op == CS_NONE ? NULL : cs_ops[found->op].name),
            cs_if(found->site != CS_NONE, cs_text(cs_site_text(q->query->defs, found->site).text)),
            cs_if(found->rank != CS_NONE, cs_id(found->rank)),
            cs_text(cs_buf_text(&found->evidence)), cs_text(cs_buf_text(&found->next)));
        cs_buf_free(&found->evidence);
        cs_buf_free(&found->next);
    }
    cs_out_table_end(q->out);
    free(f.list.at);
}
