#include "analyzer/analysis/blame.h"

#include "analyzer/analysis/tally.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/collective/ranks.h"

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

static int sum_ranks(const struct cs_query *query, struct cs_blame *blame, struct cs_error *err)
{
    struct cs_index *index = query->index;
    uint64_t chosen = 0, all = 0;
    if (query->filter->narrows && (cs_count_calls(index, query->filter, &chosen, err) < 0 ||
                                   cs_count_calls(index, &(struct cs_filter){0}, &all, err) < 0))
        return -1;
    if (chosen == all) { /* the index has the sums over all calls */
        blame->ranks = index->head->ranks.at;
        blame->percentiles = index->head->percentiles.at;
        return 0;
    }
    const uint32_t ranks = (uint32_t)query->defs->ranks.count;
    struct recount recount = {index, cs_rank_stats_create(ranks)};
    const int status =
        cs_index_scan(index, query->filter, CS_WITH_CALLS, recount_page, &recount, err);
    blame->ranks = blame->own_ranks = recount.stats.totals;
    blame->percentiles = blame->own_percentiles = CS_NEW(struct cs_percentiles, ranks + 1);
    cs_rank_stats_percentiles(&recount.stats, blame->own_percentiles);
    recount.stats.totals = NULL;
    cs_rank_stats_free(&recount.stats);
    return status;
}

static int compare_blame(const void *a, const void *b, void *totals)
{
    const uint32_t x = *(const uint32_t *)a, y = *(const uint32_t *)b;
    const struct cs_rank_totals *ranks = totals;
    return ranks[x].caused != ranks[y].caused ? CS_ORDER(ranks[y].caused, ranks[x].caused)
                                              : CS_ORDER(x, y);
}

/* One of several must cause half of the waiting, and one of two three quarters. */
static bool dominates(uint64_t part, uint64_t all, size_t candidates)
{
    return candidates > 1 && (double)part >= (candidates > 2 ? 0.5 : 0.75) * (double)all;
}

static void find_culprit(const struct cs_defs *defs, struct cs_blame *blame)
{
    uint64_t *hosts = CS_NEW(uint64_t, defs->hosts.count), lasts = 0;
    for (uint32_t rank = 0; rank < defs->ranks.count; rank++) {
        const uint64_t caused = blame->ranks[rank].caused;
        const uint32_t host = defs->ranks.at[rank].host;
        blame->wait += caused;
        lasts += blame->ranks[rank].last;
        hosts[host] += caused;
        if (caused > blame->by_rank) {
            blame->by_rank = caused;
            blame->rank = rank;
        }
        if (hosts[host] > blame->by_host) {
            blame->by_host = hosts[host];
            blame->host = host;
        }
    }
    free(hosts);
    /* One long delay does not make a rank the usual culprit. */
    const bool often = blame->ranks[blame->rank].last * defs->ranks.count >= lasts;
    if (!blame->wait)
        blame->culprit = CS_BLAME_NONE;
    else if (often && dominates(blame->by_rank, blame->wait, defs->ranks.count))
        blame->culprit = CS_BLAME_RANK;
    else if (dominates(blame->by_host, blame->wait, defs->hosts.count) &&
             blame->by_host > blame->by_rank + blame->by_rank / 4)
        blame->culprit = CS_BLAME_HOST;
    else
        blame->culprit = CS_BLAME_CHANGING;
}

int cs_blame_analyze(const struct cs_query *query, struct cs_blame *blame, struct cs_error *err)
{
    *blame = (struct cs_blame){0};
    if (sum_ranks(query, blame, err) < 0)
        return -1;
    const size_t ranks = query->defs->ranks.count;
    blame->order = CS_NEW(uint32_t, ranks);
    for (uint32_t i = 0; i < ranks; i++)
        blame->order[i] = i;
    qsort_r(blame->order, ranks, sizeof *blame->order, compare_blame, (void *)blame->ranks);
    find_culprit(query->defs, blame);
    return 0;
}

void cs_blame_free(struct cs_blame *blame)
{
    free(blame->order);
    free(blame->own_ranks);
    free(blame->own_percentiles);
    *blame = (struct cs_blame){0};
}
