#include "analyzer/collective/ranks.h"

#include "analyzer/base/xalloc.h"

#include <math.h>

const unsigned cs_percents[CS_PERCENTILES] = {50, 90, 99};

enum {
    ROWS = CS_MEASURES * CS_BUCKETS,
    NO_SAMPLE = ROWS, /* a row that is never read */
    BATCH = 32,
    LINE_RANKS = 16, /* how many counts fit in a cache line */
};

struct cs_rank_stats cs_rank_stats_create(uint32_t ranks)
{
    /* An odd number of cache lines, or else all of a rank's counts would compete for one set. */
    const size_t stride = (((size_t)ranks / LINE_RANKS + 1) | 1) * LINE_RANKS;
    return (struct cs_rank_stats){.ranks = ranks,
                                  .totals = CS_NEW(struct cs_rank_totals, ranks),
                                  .counts = CS_NEW(uint32_t, (ROWS + 1) * stride + LINE_RANKS),
                                  .stride = stride,
                                  .waiting = CS_NEW(struct cs_histogram_rows, BATCH * stride),
                                  .waiting_counts = CS_NEW(uint8_t, ranks)};
}

void cs_rank_stats_free(struct cs_rank_stats *stats)
{
    free(stats->totals);
    free(stats->counts);
    free(stats->waiting);
    free(stats->waiting_counts);
    *stats = (struct cs_rank_stats){0};
}

static void count_waiting(struct cs_rank_stats *stats, uint32_t rank)
{
    const size_t stride = stats->stride, count = stats->waiting_counts[rank];
    uint32_t *const counts = stats->counts + rank;
    for (size_t i = 0; i < count; i++) {
        const struct cs_histogram_rows samples = stats->waiting[i * stride + rank];
#pragma GCC unroll 4
        for (size_t measure = 0; measure < CS_MEASURES; measure++) {
            uint32_t *const counter = &counts[samples.rows[measure] * stride];
            __builtin_prefetch(counter + LINE_RANKS); /* the next ranks are much like this one */
            if (CS_UNLIKELY(!(*counter)++))
                stats->used[samples.rows[measure]] = true;
        }
    }
    stats->waiting_counts[rank] = 0;
}

static void count_all_waiting(struct cs_rank_stats *stats)
{
    for (uint32_t rank = 0; rank < stats->ranks; rank++)
        count_waiting(stats, rank);
}

static inline uint16_t row_of(enum cs_measure measure, float value)
{
    return (uint16_t)((size_t)measure * CS_BUCKETS + cs_bucket_of(value));
}

static inline void add_samples(struct cs_rank_stats *stats, const struct cs_role_in_call *role,
                               const struct cs_member *member, uint64_t transfer)
{
    const size_t place = stats->waiting_counts[role->rank];
    uint16_t *rows = stats->waiting[place * stats->stride + role->rank].rows;
    rows[CS_LATENESS] = row_of(CS_LATENESS, (float)(int64_t)member->lateness);
    rows[CS_WAIT] = row_of(CS_WAIT, (float)(int64_t)member->totals.wait);
    rows[CS_TRANSFER] = row_of(CS_TRANSFER, (float)(int64_t)transfer);
    rows[CS_BANDWIDTH] =
        role->away && transfer
            ? row_of(CS_BANDWIDTH, 1e9F * (float)(int64_t)role->away / (float)(int64_t)transfer)
            : NO_SAMPLE;
    if (CS_UNLIKELY((stats->waiting_counts[role->rank] = (uint8_t)(place + 1)) == BATCH))
        count_waiting(stats, role->rank);
}

static uint64_t middle_of(size_t bucket)
{
    if (!bucket--)
        return 0;
    return (uint64_t)ldexp(1 + ((double)(bucket % 8) + 0.5) / 8, (int)(bucket / 8));
}

void cs_rank_stats_add(struct cs_rank_stats *stats, const struct cs_partners *partners,
                       const struct cs_member *members, const struct cs_indexed_call *call)
{
    const bool entered = !(partners->flags & CS_NO_ENTRY);
    const uint32_t last = call->last;
    uint64_t caused_by_last = 0;
    for (uint32_t i = 0, size = partners->size; i < size; i++) {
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
        add_samples(stats, role, member, transfer);
        if (role->away && transfer) {
            sums->away += role->away;
            sums->moving += transfer;
        }
        if (member->totals.wait) {
            const uint32_t culprit = partners->members[member->culprit].rank;
            if (CS_LIKELY(culprit == last))
                caused_by_last += member->totals.wait;
            else
                stats->totals[culprit].caused += member->totals.wait;
        }
    }
    stats->totals[last].caused += caused_by_last;
    stats->totals[last].last += caused_by_last > 0;
}

void cs_rank_stats_fold(struct cs_rank_stats *stats, const struct cs_team *team)
{
    count_all_waiting(stats);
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
        if (row > first)
            cs_team_fold(team, CS_FOLD_SUM, (uint64_t *)&stats->counts[first * stats->stride],
                         (row - first) * stats->stride / 2);
        first = row + 1;
    }
}

/* counts[i] is of bucket buckets[i], or of bucket i without that list. */
static void find_percentiles(const uint64_t *counts, const uint16_t *buckets, size_t count,
                             uint64_t out[CS_PERCENTILES])
{
    uint64_t total = 0, below = 0;
    for (size_t i = 0; i < count; i++)
        total += counts[i];
    for (size_t p = 0, i = 0; p < CS_PERCENTILES; p++) {
        while (total && 100 * (below + counts[i]) < cs_percents[p] * total)
            below += counts[i++];
        out[p] = total ? middle_of(buckets ? buckets[i] : i) + 1 : 0;
    }
}

void cs_find_percentiles(const uint64_t counts[CS_BUCKETS], uint64_t out[CS_PERCENTILES])
{
    find_percentiles(counts, NULL, CS_BUCKETS, out);
}

void cs_rank_stats_percentiles(struct cs_rank_stats *stats, struct cs_percentiles *out)
{
    count_all_waiting(stats);
    for (size_t measure = 0; measure < CS_MEASURES; measure++) {
        const uint32_t *counts = &stats->counts[measure * CS_BUCKETS * stats->stride];
        uint64_t all[CS_BUCKETS] = {0}, own[CS_BUCKETS];
        uint16_t buckets[CS_BUCKETS];
        size_t used = 0;
        for (size_t bucket = 0; bucket < CS_BUCKETS; bucket++)
            if (stats->used[measure * CS_BUCKETS + bucket])
                buckets[used++] = (uint16_t)bucket;
        for (uint32_t rank = 0; rank < stats->ranks; rank++) {
            for (size_t i = 0; i < used; i++)
                all[i] += own[i] = counts[buckets[i] * stats->stride + rank];
            find_percentiles(own, buckets, used, out[rank].of[measure]);
        }
        find_percentiles(all, buckets, used, out[stats->ranks].of[measure]);
    }
}
