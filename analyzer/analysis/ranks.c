#include "analyzer/analysis/ranks.h"

#include "analyzer/cli/need.h"

#include <math.h>

const unsigned cs_percents[CS_PERCENTILES] = {50, 90, 99};

enum { ROWS = CS_MEASURES * CS_BUCKETS };

struct cs_rank_stats cs_rank_stats_create(uint32_t ranks)
{
    /* An odd number of cache lines, or else all of a rank's counts would compete for one set. */
    const size_t stride = (((size_t)ranks / 16 + 1) | 1) * 16;
    return (struct cs_rank_stats){.ranks = ranks,
                                  .totals = CS_NEW(struct cs_rank_totals, ranks),
                                  .counts = CS_NEW(uint32_t, ROWS * stride),
                                  .stride = stride};
}

void cs_rank_stats_free(struct cs_rank_stats *stats)
{
    free(stats->totals);
    free(stats->counts);
    *stats = (struct cs_rank_stats){0};
}

static inline void count(struct cs_rank_stats *stats, uint32_t rank, enum cs_measure measure,
                         float value)
{
    const size_t row = (size_t)measure * CS_BUCKETS + cs_bucket_of(value);
    stats->counts[row * stats->stride + rank]++;
    if (CS_UNLIKELY(!stats->used[row]))
        stats->used[row] = true;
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
        sums->lateness += member->lateness;
        count(stats, role->rank, CS_LATENESS, (float)(int64_t)member->lateness);
        count(stats, role->rank, CS_WAIT, (float)(int64_t)member->totals.wait);
        count(stats, role->rank, CS_TRANSFER, (float)(int64_t)transfer);
        if (role->away && transfer) {
            sums->away += role->away;
            sums->moving += transfer;
            count(stats, role->rank, CS_BANDWIDTH,
                  1e9F * (float)(int64_t)role->away / (float)(int64_t)transfer);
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
    uint64_t used[ROWS];
    for (size_t row = 0; row < ROWS; row++)
        used[row] = stats->used[row];
    cs_team_fold(team, CS_FOLD_MAX, used, ROWS);
    for (size_t row = 0, first = 0; row <= ROWS; row++) {
        if (row < ROWS && (stats->used[row] = used[row]))
            continue;
        /* Counts go in pairs, which is right while no rank has 2^32 calls in one bucket. */
        cs_team_fold(team, CS_FOLD_SUM, (uint64_t *)&stats->counts[first * stats->stride],
                     (row - first) * stats->stride / 2);
        first = row + 1;
    }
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
        uint64_t all[CS_BUCKETS] = {0}, own[CS_BUCKETS] = {0};
        for (uint32_t rank = 0; rank < stats->ranks; rank++) {
            for (size_t i = 0, row = measure * CS_BUCKETS; i < CS_BUCKETS; i++, row++)
                if (stats->used[row])
                    all[i] += own[i] = stats->counts[row * stats->stride + rank];
            cs_find_percentiles(own, out[rank].of[measure]);
        }
        cs_find_percentiles(all, out[stats->ranks].of[measure]);
    }
}
