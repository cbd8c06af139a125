/* How far the times of different hosts can be compared. */
#ifndef CS_ANALYSIS_CLOCKS_H
#define CS_ANALYSIS_CLOCKS_H

#include "analyzer/query/index.h"

/* Returns by how many ns the rank's times may differ from rank 0's clock, or CS_UNKNOWN. This is
 * the measured uncertainty, widened where the calls contradict it. */
int64_t cs_rank_clock_uncertainty(const struct cs_index *index, uint32_t rank);

/* Returns the largest of those among the ranks that left a record, or CS_UNKNOWN. */
int64_t cs_clock_uncertainty(const struct cs_index *index);

struct cs_clocks {
    int64_t uncertainty;         /* as cs_clock_uncertainty() returns it */
    uint64_t excess;             /* the largest cs_rank_totals.clock_excess of any host */
    CS_ARRAY(uint32_t) suspects; /* the hosts whose clocks the calls contradict */
};

/* Reads only the index's head, and so cannot fail. The caller frees the result. */
void cs_clocks_analyze(const struct cs_index *index, struct cs_clocks *clocks);
void cs_clocks_free(struct cs_clocks *clocks);

#endif
