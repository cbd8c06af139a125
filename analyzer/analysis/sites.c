#include "analyzer/analysis/sites.h"

#include "analyzer/analysis/tally.h"
#include "analyzer/base/xalloc.h"

struct summing {
    const struct cs_query *query;
    struct cs_tallies sites;       /* by operation, or CS_OPS plus the region, and then by site */
    CS_ARRAY(uint64_t) last_calls; /* for each tally, the split call that it last counted */
    uint64_t split_calls;
};

static struct cs_tally *tally_of(struct summing *s, uint64_t op, uint32_t site)
{
    struct cs_tally *tally = cs_tallies_at(&s->sites, op << 32 | site);
    if (s->last_calls.count < s->sites.count)
        CS_ADD(s->last_calls, 0);
    return tally;
}

static bool has_several_sites(const struct cs_call_shape *shape)
{
    struct cs_cursor in = shape->sites;
    return cs_left(&in) && (cs_get(&in), cs_left(&in));
}

/* Members that make one call from different places each count for their own. */
static int split_call(struct summing *s, struct cs_page *page, const struct cs_indexed_call *call,
                      struct cs_error *err)
{
    struct cs_members members;
    if (cs_page_members(s->query->index, page, call, &members, err) < 0)
        return -1;
    s->split_calls++;
    for (uint32_t i = 0; i < page->size; i++) {
        const struct cs_role_in_call *role = &members.partners->members[i];
        if (!members.at[i].present || !cs_filter_takes_site(s->query->filter, role->site) ||
            !cs_filter_takes_rank(s->query->filter, role->rank))
            continue;
        struct cs_tally *tally = tally_of(s, page->entry->op, role->site);
        cs_tally_add_flags(tally, &page->shapes.at[call->shape]);
        struct cs_totals totals = members.at[i].totals;
        uint64_t *last_call = &s->last_calls.at[tally - s->sites.at];
        totals.calls = *last_call != s->split_calls;
        *last_call = s->split_calls;
        cs_totals_add(&tally->totals, &totals);
        tally->bytes += role->sent;
        tally->payload += role->reduced;
    }
    return 0;
}

static int add_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct summing *s = data;
    const bool by_rank = s->query->filter->ranks.count;
    bool split = false;
    CS_EACH (shape, page->shapes) {
        if (shape->totals.calls && (by_rank || has_several_sites(shape))) {
            split = true;
        } else if (shape->totals.calls) {
            struct cs_tally *tally = tally_of(s, page->entry->op, cs_call_shape_site(shape));
            cs_tally_add(tally, page, shape);
        }
    }
    if (split &&
        cs_page_load(s->query->index, page->entry, s->query->filter, CS_WITH_CALLS, page, err) < 0)
        return -1;
    for (size_t i = 0; split && i < page->calls.count; i++)
        if ((by_rank || has_several_sites(&page->shapes.at[page->calls.at[i].shape])) &&
            split_call(s, page, &page->calls.at[i], err) < 0)
            return -1;
    return 0;
}

/* The index has the other calls only by function and site, so any other filter leaves them out. */
static void add_others(struct summing *s)
{
    const struct cs_filter *f = s->query->filter;
    if (f->comms || f->calls.count || f->by_time || f->ranks.count || f->classes)
        return;
    CS_EACH (other, s->query->index->head->others) {
        const uint16_t op = s->query->defs->regions.at[other->region].op;
        if ((f->by_op && (op == CS_OPS || !f->ops[op])) || !cs_filter_takes_site(f, other->site) ||
            op == CS_OP_init || op == CS_OP_init_thread || op == CS_OP_finalize)
            continue;
        struct cs_tally *tally = tally_of(s, CS_OPS + other->region, (uint32_t)other->site);
        tally->totals = (struct cs_totals){.calls = other->calls, .time = other->time};
        tally->bytes = other->bytes;
        tally->flags = cs_other_flags(s->query->defs, other->region);
    }
}

static struct cs_site_sum sum_of(const struct cs_defs *defs, const struct cs_tally *t)
{
    const uint32_t op = (uint32_t)(t->key >> 32);
    const struct cs_region *region = op < CS_OPS ? NULL : &defs->regions.at[op - CS_OPS];
    return (struct cs_site_sum){
        (uint32_t)t->key, region ? region->op : op, region, t->totals, t->bytes, t->payload,
        t->flags};
}

uint64_t cs_site_sum_figure(const struct cs_site_sum *sum, enum cs_site_order order)
{
    const uint64_t figures[] = {[CS_SITES_BY_TIME] = sum->totals.time,
                                [CS_SITES_BY_WAIT] = sum->totals.wait,
                                [CS_SITES_BY_CALLS] = sum->totals.calls,
                                [CS_SITES_BY_BYTES] = sum->bytes + sum->payload};
    return figures[order];
}

static int compare_sums(const void *a, const void *b, void *order)
{
    const struct cs_site_sum *x = a, *y = b;
    const uint64_t keys[][2] = {{cs_site_sum_figure(y, *(enum cs_site_order *)order),
                                 cs_site_sum_figure(x, *(enum cs_site_order *)order)},
                                {y->totals.time, x->totals.time},
                                {y->bytes, x->bytes},
                                {(uintptr_t)x->region, (uintptr_t)y->region},
                                {x->op, y->op}};
    for (size_t i = 0; i < CS_COUNT(keys); i++)
        if (keys[i][0] != keys[i][1])
            return CS_ORDER(keys[i][0], keys[i][1]);
    return CS_ORDER(x->site, y->site);
}

int cs_sites_analyze(const struct cs_query *query, enum cs_site_order order, struct cs_sites *sites,
                     struct cs_error *err)
{
    *sites = (struct cs_sites){0};
    struct summing s = {.query = query};
    const int status =
        cs_index_scan(query->index, query->filter, CS_SHAPES_ONLY, add_page, &s, err);
    if (status == 0) {
        add_others(&s);
        CS_EACH (t, s.sites) {
            CS_ADD(sites->list, sum_of(query->defs, t));
            sites->time += t->totals.time;
        }
        if (sites->list.count)
            qsort_r(sites->list.at, sites->list.count, sizeof *sites->list.at, compare_sums,
                    &order);
    }
    cs_tallies_free(&s.sites);
    free(s.last_calls.at);
    return status;
}

void cs_sites_free(struct cs_sites *sites)
{
    free(sites->list.at);
    *sites = (struct cs_sites){0};
}
