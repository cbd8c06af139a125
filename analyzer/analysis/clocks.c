#include "analyzer/analysis/clocks.h"

#include "analyzer/analysis/tally.h"
#include "analyzer/base/xalloc.h"

/* An exit that is too early shows only the part of the error that exceeds the data's travel time,
 * and only at the moment of a call. So the bound grows by more than the excess. */
enum { EXCESS_FACTOR = 2 };

int64_t cs_rank_clock_uncertainty(const struct cs_index *index, uint32_t rank)
{
    const int64_t measured = index->defs->ranks.at[rank].number[CS_RANK_CLOCK_ERROR];
    if (measured == CS_UNKNOWN)
        return CS_UNKNOWN;
    return (int64_t)((uint64_t)measured + EXCESS_FACTOR * index->head->ranks.at[rank].clock_excess);
}

int64_t cs_clock_uncertainty(const struct cs_index *index)
{
    int64_t most = 0;
    for (uint32_t rank = 0; rank < index->defs->ranks.count; rank++) {
        if (!cs_rank_is_recorded(index->defs, rank))
            continue;
        const int64_t own = cs_rank_clock_uncertainty(index, rank);
        if (own == CS_UNKNOWN)
            return CS_UNKNOWN;
        most = CS_MAX(most, own);
    }
    return most;
}

void cs_clocks_analyze(const struct cs_index *index, struct cs_clocks *clocks)
{
    const struct cs_defs *defs = index->defs;
    *clocks = (struct cs_clocks){.uncertainty = cs_clock_uncertainty(index)};
    bool *listed = CS_NEW(bool, defs->hosts.count);
    for (size_t rank = 0; rank < defs->ranks.count; rank++) {
        const uint32_t host = defs->ranks.at[rank].host;
        const uint64_t excess = index->head->ranks.at[rank].clock_excess;
        if (!excess || listed[host])
            continue;
        listed[host] = true;
        clocks->excess = CS_MAX(clocks->excess, excess);
        CS_ADD(clocks->suspects, host);
    }
    free(listed);
}

void cs_clocks_free(struct cs_clocks *clocks)
{
    free(clocks->suspects.at);
    *clocks = (struct cs_clocks){0};
}
