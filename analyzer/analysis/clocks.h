/* How far the times of different hosts can be compared. */
#ifndef CS_QUERY_CLOCKS_H
#define CS_QUERY_CLOCKS_H

#include "analyzer/query/index.h"
#include "analyzer/report/out.h"

/* By how many ns the rank's times may differ from rank 0's clock, or unknown. This is the measured
 * uncertainty, widened where the calls contradict it. */
struct cs_value cs_rank_clock_uncertainty(const struct cs_index *index, uint32_t rank);

/* The largest of those among the ranks that left a record, or unknown. */
struct cs_value cs_clock_uncertainty(const struct cs_index *index);

/* Writes the fields clock_uncertainty_s, clock_excess_s and clock_suspects, and says the same in
 * text unless the clocks agree exactly. */
void cs_clock_out(const struct cs_index *index, struct cs_out *out);

#endif
