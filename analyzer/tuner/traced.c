/* A rule covers a power of two of sizes, so calls are grouped likewise. Each group is measured by
 * its most costly shape of call, which keeps the cases few even where every call differs. */
#include "analyzer/tuner/traced.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/tuner/traced_matrix.h"
#include "formats/base/hash.h"

/* The calls that are measured as one case. The sums are over all members. */
struct group {
    struct cs_case what;
    uint64_t calls, time;
    uint64_t most_time; /* of the most costly calls, which `what` and `source` describe */
    struct cs_rows_source source;
};

struct survey {
    struct cs_index *index;
    const struct cs_tune_settings *settings;
    uint32_t pool_size, widest;
    struct cs_map by_key;
    CS_ARRAY(struct group) groups;
    struct cs_totals treatments[CS_TREATMENTS];
    struct cs_promises known;
};

static uint64_t block_of(enum cs_tuned op, uint64_t ranks, const struct cs_matrix_summary *facts)
{
    if (op == CS_TUNED_ALLTOALLV || op == CS_TUNED_ALLGATHERV)
        return facts->bytes ? CS_MAX(facts->bytes / (ranks * ranks), 1) : 0;
    if (!cs_tuned[op].reduces)
        return facts->most;
    const bool scattered = op == CS_TUNED_REDUCE_SCATTER || op == CS_TUNED_REDUCE_SCATTER_BLOCK;
    const uint64_t unit = CS_ELEMENT * ranks * (scattered ? ranks : 1);
    return (facts->payload + unit - 1) / unit * CS_ELEMENT;
}

static enum cs_treatment treatment_of(const struct survey *s, const struct cs_page *page,
                                      enum cs_tuned op, const struct cs_matrix_summary *facts)
{
    if (op == CS_TUNED_COUNT || page->size < 2 ||
        s->index->defs->comms.at[page->entry->comm].second != CS_NONE)
        return CS_CALL_NO_RULES;
    if (!s->settings->ops[op] ||
        (s->settings->ranks.count && !cs_ranges_have(&s->settings->ranks, page->size)))
        return CS_CALL_NOT_CHOSEN;
    if (page->size > s->pool_size)
        return CS_CALL_TOO_WIDE;
    if (op == CS_TUNED_BARRIER)
        return CS_CALL_TUNED;
    return facts->present < page->size || facts->flags & CS_NO_COUNTS ||
                   !block_of(op, page->size, facts)
               ? CS_CALL_NO_COUNTS
               : CS_CALL_TUNED;
}

static void add_shape(struct survey *s, const struct cs_page *page, enum cs_tuned op, size_t place)
{
    const struct cs_call_shape *shape = &page->shapes.at[place];
    const struct cs_case what = {op, page->size, .bytes = block_of(op, page->size, &shape->facts)};
    const bool shaped = op == CS_TUNED_ALLTOALLV;
    const uint64_t key[] = {op,
                            what.ranks,
                            cs_bin_of(what.bytes),
                            cs_bin_of(cs_tuned_key(op, what.ranks, what.bytes, CS_ELEMENT)),
                            shaped ? shape->facts.class : 0,
                            shaped ? shape->facts.label : 0};
    const uint64_t *found =
        cs_xalloc(cs_map_at(&s->by_key, cs_hash(key, sizeof key, 0), s->groups.count));
    if (*found == s->groups.count)
        CS_ADD(s->groups, (struct group){0});
    struct group *group = &s->groups.at[*found];
    if (!group->calls || shape->totals.time > group->most_time)
        *group = (struct group){what,
                                group->calls,
                                group->time,
                                shape->totals.time,
                                {page->entry->part, shape->facts.descriptions, shape->facts.bytes}};
    group->calls += shape->totals.calls * page->size;
    group->time += shape->totals.time;
}

static int survey_page(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct survey *s = data;
    const enum cs_tuned op = cs_tuned_named(cs_ops[page->entry->op].name);
    for (size_t i = 0; i < page->shapes.count; i++) {
        const struct cs_call_shape *shape = &page->shapes.at[i];
        const enum cs_treatment treatment = treatment_of(s, page, op, &shape->facts);
        cs_totals_add(&s->treatments[treatment], &shape->totals);
        s->known.commutative &= !(shape->facts.flags & CS_NONCOMMUTATIVE);
        /* A trace does not hold ignored arguments, only whether a call has any. */
        if (op < CS_TUNED_COUNT && cs_safety_reads_type(op))
            s->known.valid_types &= op != CS_TUNED_SCATTER && !(shape->facts.flags & CS_IN_PLACE);
        if (treatment == CS_CALL_TOO_WIDE)
            s->widest = CS_MAX(s->widest, page->size);
        if (treatment == CS_CALL_TUNED && shape->totals.calls)
            add_shape(s, page, op, i);
    }
    return 0;
}

/* A trace shows that a promise is kept only if it has every call of the run. */
static bool has_every_call(const struct cs_index *index)
{
    const struct cs_defs *defs = index->defs;
    if (defs->foreign || !cs_defs_complete(defs) || cs_defs_property(defs, CS_PROPERTY_CALLS) ||
        cs_defs_property(defs, CS_PROPERTY_OPS))
        return false;
    bool finalized = false;
    CS_EACH (other, index->head->others) {
        const uint16_t op = defs->regions.at[other->region].op;
        if (op == CS_OP_pcontrol || cs_op_is_blocking_collective(op))
            return false;
        finalized = finalized || op == CS_OP_finalize;
    }
    return finalized;
}

/* Adds one case for each group, in their order. */
static void add_loads(const struct survey *s, struct cs_workload *workload)
{
    const uint64_t ranks = s->index->defs->ranks.count;
    uint32_t matrices = 0;
    CS_EACH (group, s->groups) {
        struct cs_case what = group->what;
        what.matrix = what.op == CS_TUNED_ALLTOALLV ? ++matrices : 0;
        what.calls = (group->calls + ranks - 1) / ranks;
        what.traced_ns = group->time / ranks;
        cs_workload_add(workload, what);
    }
    workload->known = s->known;
}

/* Collective. Only rank 0 has the groups. */
static int add_flows(const struct survey *s, const struct cs_rank_pool *pool,
                     struct cs_workload *workload, struct cs_error *err)
{
    for (size_t i = 0; i < workload->loads.count; i++) {
        struct cs_load *load = &workload->loads.at[i];
        const struct cs_rows_source source =
            i < s->groups.count ? s->groups.at[i].source : (struct cs_rows_source){0};
        if (load->what.matrix &&
            cs_rows_read(s->index, pool->world, source, pool->rank, load, err) < 0)
            return -1;
    }
    return cs_workload_route(workload, pool->world, pool->rank, err);
}

static void count_calls(const struct survey *s, struct cs_traced_calls *counts)
{
    for (enum cs_treatment treatment = 0; treatment < CS_TREATMENTS; treatment++) {
        counts->calls[treatment] = s->treatments[treatment].calls;
        counts->time_ns[treatment] = s->treatments[treatment].time / s->index->defs->ranks.count;
    }
}

static int read_trace(struct survey *s, const char *trace, struct cs_workload *workload,
                      struct cs_error *err)
{
    s->known.commutative = s->known.valid_types = has_every_call(s->index);
    if (cs_index_scan(s->index, &(struct cs_filter){0}, CS_SHAPES_ONLY, survey_page, s, err) < 0)
        return -1;
    if (!s->groups.count && s->widest)
        return cs_fail(err,
                       "%s: its collectives have up to %" PRIu32 " ranks, but only %" PRIu32
                       " measure; launch the tuner as the application was launched",
                       trace, s->widest, s->pool_size);
    if (!s->groups.count)
        return cs_fail(
            err, "%s: nothing to tune: it has no blocking collective%s with known counts", trace,
            s->treatments[CS_CALL_NOT_CHOSEN].calls ? " that the options choose," : "");
    add_loads(s, workload);
    return 0;
}

struct loading {
    const char *trace;
    const struct cs_tune_settings *settings;
    const struct cs_rank_pool *pool;
    struct cs_workload *workload;
    struct cs_traced_calls *counts;
};

/* Collective. A failure leaves the workload empty. */
static int load(struct cs_index *index, void *data, struct cs_error *err)
{
    const struct loading *l = data;
    const struct cs_team *team = l->pool->world;
    struct survey s = {index, l->settings, .pool_size = l->pool->size};
    int status = team->rank ? 0 : read_trace(&s, l->trace, l->workload, err);
    if (cs_team_agree(team, status, err) < 0 || cs_workload_share(l->workload, team, err) < 0 ||
        add_flows(&s, l->pool, l->workload, err) < 0) {
        cs_workload_free(l->workload);
        status = -1;
    } else {
        count_calls(&s, l->counts);
    }
    cs_map_free(&s.by_key);
    free(s.groups.at);
    return status;
}

int cs_traced_workload(const char *trace, const struct cs_tune_settings *settings,
                       const struct cs_rank_pool *pool, struct cs_workload *workload,
                       struct cs_traced_calls *counts, struct cs_error *err)
{
    struct loading loading = {trace, settings, pool, workload, counts};
    struct cs_index *index = cs_index_open(pool->world, trace, CS_REUSE, err);
    const int status = index ? cs_index_run(pool->world, &index, load, &loading, err) : -1;
    cs_index_close(index);
    return status;
}
