/* Each rank's sums and percentiles over a set of calls. */
#ifndef CS_RANKS_H
#define CS_RANKS_H

#include "analyzer/collective/waits.h"
#include "formats/runtime/team.h"

extern const unsigned cs_percents[CS_PERCENTILES];

/* Samples are counted in buckets an eighth of a power of two wide, from 1 to 2^42. A percentile is
 * the middle of its bucket, and so is within 6.25% of the true one. */
enum { CS_BUCKETS = 1 + 42 * 8 };

/* A float's exponent and top three bits are the bucket; values below 1 share bucket 0. */
static inline size_t cs_bucket_of(float value)
{
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    const int32_t bucket = (bits >> 20) - (127 << 3) + 1;
    return (size_t)CS_MIN(CS_MAX(bucket, 0), CS_BUCKETS - 1);
}

/* Finds the nearest-rank percentiles of a histogram, in the form that cs_percentiles holds. */
void cs_find_percentiles(const uint64_t counts[CS_BUCKETS], uint64_t out[CS_PERCENTILES]);

struct cs_rank_stats {
    uint32_t ranks;
    struct cs_rank_totals *totals;
    /* A row per measure and bucket, with a count per rank. Ranks are alike, so few rows are used,
     * and the others never take memory or cache. */
    uint32_t *counts;
    size_t stride;
    bool used[CS_MEASURES * CS_BUCKETS + 1];

    /* Samples wait here, by place and rank, until a rank has a batch. Counted one call at a time,
     * nearly each of them would miss the cache. */
    struct cs_histogram_rows {
        uint16_t rows[CS_MEASURES];
    } * waiting;
    uint8_t *waiting_counts; /* by rank */
};

/* Returns empty statistics, which the caller releases with cs_rank_stats_free(). */
struct cs_rank_stats cs_rank_stats_create(uint32_t ranks);
void cs_rank_stats_free(struct cs_rank_stats *stats);

/* Adds a call that cs_find_waits() has been through. */
void cs_rank_stats_add(struct cs_rank_stats *stats, const struct cs_partners *partners,
                       const struct cs_member *members, const struct cs_indexed_call *call);

/* Collective. Adds up the statistics of the team's processes, for all of them. */
void cs_rank_stats_fold(struct cs_rank_stats *stats, const struct cs_team *team);

/* Fills one element of `out` per rank, and one more for all ranks together. */
void cs_rank_stats_percentiles(struct cs_rank_stats *stats, struct cs_percentiles *out);

/* Returns bytes per second, or NaN if there are no bytes or no time. */
static inline double cs_bandwidth(uint64_t bytes, uint64_t ns)
{
    return bytes && ns ? 1e9 * (double)bytes / (double)ns : __builtin_nan("");
}

#endif
