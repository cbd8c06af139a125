#include "analyzer/analysis/tally.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/collective/ranks.h"

void cs_tally_add_flags(struct cs_tally *tally, const struct cs_call_shape *shape)
{
    const uint64_t flags =
        shape->facts.flags | (shape->facts.flags & CS_NO_TIMES ? CS_NO_ENTRY : 0);
    const uint64_t before = tally->totals.calls ? tally->flags : CS_UNPLACED;
    /* Times are lacking only if they are in every call. */
    tally->flags = ((before | flags) & ~(uint64_t)CS_UNPLACED) | (before & flags);
}

void cs_tally_add(struct cs_tally *tally, const struct cs_page *page,
                  const struct cs_call_shape *shape)
{
    const struct cs_facts *facts = &shape->facts;
    const uint64_t calls = shape->totals.calls;
    if (!tally->totals.calls) {
        tally->comm = (uint32_t)page->entry->comm;
        tally->op = (uint32_t)page->entry->op;
        tally->site = cs_call_shape_site(shape);
        tally->class = (uint32_t)facts->class;
        tally->label = (uint32_t)facts->label;
        tally->size = page->size;
    }
    tally->label = tally->label == facts->label ? tally->label : CS_LABEL_NONE;
    cs_tally_add_flags(tally, shape);
    cs_totals_add(&tally->totals, &shape->totals);
    tally->bytes += calls * facts->bytes;
    tally->counted_bytes += facts->cells ? calls * facts->bytes : 0;
    tally->payload += calls * facts->payload;
    tally->away += calls * facts->away;
    tally->messages += calls * facts->cells;
    if (facts->nonzero && (!tally->nonzero || facts->least_nonzero < tally->least_nonzero))
        tally->least_nonzero = facts->least_nonzero;
    tally->nonzero += calls * facts->nonzero;
    tally->most = CS_MAX(tally->most, facts->most);
}

uint64_t cs_other_flags(const struct cs_defs *defs, uint64_t region)
{
    const uint16_t op = defs->regions.at[region].op;
    /* Such a collective has no record of its sizes, and another tool may record none of a send. */
    if (cs_op_is_blocking_collective(op))
        return CS_NO_ENTRY | CS_NO_BYTES | CS_NO_PAYLOAD;
    return CS_NO_ENTRY |
           (defs->foreign && op < CS_OPS && cs_ops[op].traits & CS_SENDS ? CS_NO_BYTES : 0);
}

struct cs_tally *cs_tallies_at(struct cs_tallies *tallies, uint64_t key)
{
    const uint64_t *place = cs_xalloc(cs_map_at(&tallies->by_key, key, tallies->count));
    if (*place == tallies->count)
        CS_ADD(*tallies, (struct cs_tally){.key = key});
    return &tallies->at[*place];
}

static int compare_tallies(const void *a, const void *b)
{
    const struct cs_tally *x = a, *y = b;
    if (x->totals.time != y->totals.time)
        return CS_ORDER(y->totals.time, x->totals.time);
    return x->bytes != y->bytes ? CS_ORDER(y->bytes, x->bytes) : CS_ORDER(x->key, y->key);
}

void cs_tallies_sort(struct cs_tallies *tallies)
{
    CS_SORT(*tallies, compare_tallies);
    cs_map_free(&tallies->by_key);
}

void cs_tallies_free(struct cs_tallies *tallies)
{
    free(tallies->at);
    cs_map_free(&tallies->by_key);
    *tallies = (struct cs_tallies){0};
}

static int count_calls(void *calls, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    CS_EACH (shape, page->shapes)
        *(uint64_t *)calls += shape->totals.calls;
    return 0;
}

int cs_count_calls(struct cs_index *index, const struct cs_filter *filter, uint64_t *calls,
                   struct cs_error *err)
{
    *calls = 0;
    return cs_index_scan(index, filter, CS_SHAPES_ONLY, count_calls, calls, err);
}

struct recount {
    struct cs_index *index;
    struct cs_rank_stats stats;
};

static int recount_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct recount *recount = data;
    CS_EACH (call, page->calls) {
        struct cs_members members;
        if (cs_page_members(recount->index, page, call, &members, err) < 0)
            return -1;
        cs_rank_stats_add(&recount->stats, members.partners, members.at, call);
    }
    return 0;
}

int cs_rank_report(const struct cs_query *q, struct cs_rank_report *report, struct cs_error *err)
{
    *report =
        (struct cs_rank_report){q->index->head->ranks.at, q->index->head->percentiles.at, {0}};
    uint64_t chosen = 0, all = 0;
    if (q->filter->narrows && (cs_count_calls(q->index, q->filter, &chosen, err) < 0 ||
                               cs_count_calls(q->index, &(struct cs_filter){0}, &all, err) < 0))
        return -1;
    if (chosen == all) /* the index has the answer for all calls */
        return 0;
    const uint32_t ranks = (uint32_t)q->defs->ranks.count;
    struct recount recount = {q->index, cs_rank_stats_create(ranks)};
    const int status =
        cs_index_scan(q->index, q->filter, CS_WITH_CALLS, recount_page, &recount, err);
    report->ranks = report->owned[0] = recount.stats.totals;
    report->percentiles = report->owned[1] = CS_NEW(struct cs_percentiles, ranks + 1);
    cs_rank_stats_percentiles(&recount.stats, report->owned[1]);
    recount.stats.totals = NULL;
    cs_rank_stats_free(&recount.stats);
    return status;
}

void cs_rank_report_free(struct cs_rank_report *report)
{
    free(report->owned[0]);
    free(report->owned[1]);
    *report = (struct cs_rank_report){0};
}

static int compare_blame(const void *a, const void *b, void *totals)
{
    const uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    const struct cs_rank_totals *ranks = totals;
    return ranks[x].caused != ranks[y].caused ? CS_ORDER(ranks[y].caused, ranks[x].caused)
                                              : CS_ORDER(x, y);
}

uint32_t *cs_ranks_by_blame(const struct cs_rank_report *report, size_t ranks)
{
    uint32_t *order = CS_NEW(uint32_t, ranks);
    for (uint32_t i = 0; i < ranks; i++)
        order[i] = i;
    qsort_r(order, ranks, sizeof *order, compare_blame, (void *)report->ranks);
    return order;
}

struct wanted {
    const struct cs_page_entry *entry;
    struct cs_extent descriptions;
    uint64_t key, calls;
    enum cs_wanted sides;
};

struct matrices {
    struct cs_index *index;
    struct cs_matrix_scan scan;
    CS_ARRAY(struct wanted) wanted;
    struct cs_map by_key;
};

static int visit_wanted(struct matrices *m, struct cs_error *err)
{
    CS_EACH (wanted, m->wanted) {
        const struct cs_call_shape shape = {
            .facts = {.key = wanted->key, .descriptions = wanted->descriptions}};
        const struct cs_matrix *matrix =
            (wanted->sides == CS_WANT_SENDS ? cs_page_sends : cs_page_matrix)(
                m->index, &(struct cs_page){.entry = wanted->entry}, &shape, err);
        if (!matrix)
            return -1;
        m->scan.visit(m->scan.data, matrix, wanted->calls);
    }
    m->wanted.count = 0;
    cs_map_clear(&m->by_key);
    return 0;
}

static int want_shapes(void *data, struct cs_page *page, struct cs_error *err)
{
    enum { MOST_WANTED = 1 << 16 };
    struct matrices *m = data;
    CS_EACH (shape, page->shapes) {
        const enum cs_wanted sides =
            shape->totals.calls ? m->scan.wants(m->scan.data, page, shape) : CS_WANT_NOTHING;
        if (sides == CS_WANT_NOTHING)
            continue;
        const uint64_t *place = cs_xalloc(cs_map_at(&m->by_key, shape->facts.key, m->wanted.count));
        if (*place == m->wanted.count)
            CS_ADD(m->wanted, (struct wanted){page->entry, shape->facts.descriptions,
                                              shape->facts.key, 0, sides});
        m->wanted.at[*place].calls += shape->totals.calls;
    }
    return m->wanted.count > MOST_WANTED ? visit_wanted(m, err) : 0;
}

int cs_scan_matrices(const struct cs_query *q, struct cs_matrix_scan scan, struct cs_error *err)
{
    struct matrices m = {.index = q->index, .scan = scan};
    int status = cs_index_scan(q->index, q->filter, CS_SHAPES_ONLY, want_shapes, &m, err);
    status = status < 0 ? -1 : visit_wanted(&m, err);
    free(m.wanted.at);
    cs_map_free(&m.by_key);
    return status;
}
