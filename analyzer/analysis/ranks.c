#include "analyzer/analysis/ranks.h"

#include "analyzer/cli/need.h"

#include <math.h>

const unsigned cs_percents[CS_PERCENTILES] = {50, 90, 99};

_Static_assert(CS_BUCKETS % 2 == 0, "buckets are folded in pairs");

struct cs_rank_stats cs_rank_stats_create(uint32_t ranks)
{
    struct cs_rank_stats stats = {ranks, CS_NEW(struct cs_rank_totals, ranks), NULL};
    stats.buckets = cs_need(calloc(ranks + 1, sizeof *stats.buckets));
    return stats;
}

void cs_rank_stats_free(struct cs_rank_stats *stats)
{
    free(stats->totals);
    free(stats->buckets);
    *stats = (struct cs_rank_stats){0};
}

static uint64_t middle_of(size_t bucket)
{
    if (!bucket--)
        return 0;
    return (uint64_t)ldexp(1 + ((double)(bucket % 8) + 0.5) / 8, (int)(bucket / 8));
}

void cs_rank_stats_add(struct cs_rank_stats *stats, const struct cs_partners *partners,
                       const struct cs_member *members, const struct cs_instance *call)
{
    const bool entered = !(partners->flags & CS_NO_ENTRY);
    bool blamed = false;
    for (uint32_t i = 0; i < partners->size; i++) {
        const struct cs_member *member = &members[i];
        const struct cs_role_in_call *role = &partners->members[i];
        struct cs_rank_totals *sums = &stats->totals[role->rank];
        sums->sent += role->sent;
        sums->received += role->received;
        if (CS_UNLIKELY(!member->totals.calls))
            continue;
        cs_totals_add(&sums->totals, &member->totals);
        if (CS_UNLIKELY(!entered))
            continue;
        const uint64_t transfer = cs_transfer(&member->totals);
        uint32_t(*buckets)[CS_BUCKETS] = stats->buckets[role->rank];
        sums->lateness += member->lateness;
        buckets[CS_LATENESS][cs_bucket_of((float)(int64_t)member->lateness)]++;
        buckets[CS_WAIT][cs_bucket_of((float)(int64_t)member->totals.wait)]++;
        buckets[CS_TRANSFER][cs_bucket_of((float)(int64_t)transfer)]++;
        if (role->away && transfer) {
            sums->away += role->away;
            sums->moving += transfer;
            buckets[CS_BANDWIDTH]
                   [cs_bucket_of(1e9F * (float)(int64_t)role->away / (float)(int64_t)transfer)]++;
        }
        if (member->totals.wait) {
            const uint32_t culprit = partners->members[member->culprit].rank;
            stats->totals[culprit].caused += member->totals.wait;
            blamed = blamed || culprit == call->last;
        }
    }
    stats->totals[call->last].last += blamed;
}

void cs_rank_stats_fold(struct cs_rank_stats *stats, const struct cs_team *team)
{
    cs_team_fold(team, CS_FOLD_SUM, (uint64_t *)stats->totals,
                 stats->ranks * (sizeof *stats->totals / sizeof(uint64_t)));
    cs_team_fold(team, CS_FOLD_SUM, (uint64_t *)stats->buckets,
                 stats->ranks * (sizeof *stats->buckets / sizeof(uint64_t)));
}

void cs_find_percentiles(const uint64_t counts[CS_BUCKETS], uint64_t out[CS_PERCENTILES])
{
    uint64_t total = 0, below = 0;
    for (size_t i = 0; i < CS_BUCKETS; i++)
        total += counts[i];
    for (size_t p = 0, bucket = 0; p < CS_PERCENTILES; p++) {
        while (total && 100 * (below + counts[bucket]) < cs_percents[p] * total)
            below += counts[bucket++];
        out[p] = total ? middle_of(bucket) + 1 : 0;
    }
}

void cs_rank_stats_percentiles(const struct cs_rank_stats *stats, struct cs_percentiles *out)
{
    for (size_t measure = 0; measure < CS_MEASURES; measure++) {
        uint64_t all[CS_BUCKETS] = {0}, own[CS_BUCKETS];
        for (uint32_t rank = 0; rank < stats->ranks; rank++) {
            for (size_t i = 0; i < CS_BUCKETS; i++)
                all[i] += own[i] = stats->buckets[rank][measure][i];
            cs_find_percentiles(own, out[rank].of[measure]);
        }
        cs_find_percentiles(all, out[stats->ranks].of[measure]);
    }
}
