#include "analyzer/analysis/timing.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/collective/ranks.h"

struct sampling {
    struct cs_timing *timing;
    uint64_t buckets[CS_MEASURES][CS_BUCKETS];
};

static int add_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct sampling *s = data;
    CS_EACH (shape, page->shapes)
        if (shape->totals.calls)
            cs_tally_add(&s->timing->all, page, shape);
    CS_EACH (call, page->calls) {
        const struct cs_matrix_summary *facts = &page->shapes.at[call->shape].facts;
        const uint64_t transfer = cs_transfer(&call->totals);
        if (facts->flags & CS_UNPLACED)
            continue;
        s->buckets[CS_LATENESS][cs_bucket_of((float)call->lateness)]++;
        s->buckets[CS_WAIT][cs_bucket_of((float)call->totals.wait)]++;
        s->buckets[CS_TRANSFER][cs_bucket_of((float)transfer)]++;
        if (cs_timed_bytes(page->entry->op, facts->away) && transfer)
            s->buckets[CS_BANDWIDTH][cs_bucket_of((float)cs_bandwidth(facts->away, transfer))]++;
    }
    return cs_listing_add(&s->timing->worst, page, err);
}

static int compare_hosts(const void *a, const void *b)
{
    const struct cs_host_timing *x = a, *y = b;
    return x->caused != y->caused ? CS_ORDER(y->caused, x->caused) : CS_ORDER(x->host, y->host);
}

static void sum_hosts(const struct cs_defs *defs, struct cs_timing *timing)
{
    struct cs_host_timing *hosts = CS_NEW(struct cs_host_timing, defs->hosts.count);
    for (uint32_t rank = 0; rank < defs->ranks.count; rank++) {
        struct cs_host_timing *host = &hosts[defs->ranks.at[rank].host];
        host->host = defs->ranks.at[rank].host;
        host->ranks++;
        if (cs_rank_is_recorded(defs, rank)) {
            host->recorded = true;
            host->caused += timing->blame.ranks[rank].caused;
            host->wait += timing->blame.ranks[rank].totals.wait;
        }
    }
    for (size_t i = 0; i < defs->hosts.count; i++)
        if (hosts[i].ranks)
            CS_ADD(timing->hosts, hosts[i]);
    free(hosts);
    CS_SORT(timing->hosts, compare_hosts);
}

int cs_timing_analyze(const struct cs_query *query, uint64_t worst_calls, struct cs_timing *timing,
                      struct cs_error *err)
{
    *timing = (struct cs_timing){.worst = {.sort = CS_BY_WAIT, .most = worst_calls}};
    struct sampling sampling = {.timing = timing};
    if (cs_index_scan(query->index, query->filter, CS_WITH_CALLS, add_page, &sampling, err) < 0 ||
        cs_blame_analyze(query, &timing->blame, err) < 0)
        return -1;
    for (size_t measure = 0; measure < CS_MEASURES; measure++)
        cs_find_percentiles(sampling.buckets[measure], timing->of_calls.of[measure]);
    cs_listing_trim(&timing->worst);
    cs_clocks_analyze(query->index, &timing->clocks);
    sum_hosts(query->defs, timing);
    return 0;
}

void cs_timing_free(struct cs_timing *timing)
{
    cs_blame_free(&timing->blame);
    cs_clocks_free(&timing->clocks);
    cs_listing_free(&timing->worst);
    free(timing->hosts.at);
    *timing = (struct cs_timing){0};
}
