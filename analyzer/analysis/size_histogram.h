/* Messages and their bytes by size, from the powers of two that the index stores. Unlike
 * analysis/bins.h, it decodes no matrix, so a filter on ranks only chooses the calls and messages.
 */
#ifndef CS_ANALYSIS_SIZE_HISTOGRAM_H
#define CS_ANALYSIS_SIZE_HISTOGRAM_H

#include "analyzer/query/index.h"

enum cs_size_group {
    CS_SIZES_OF_PAIRS,    /* the cells of matrices */
    CS_SIZES_OF_MESSAGES, /* those, and point-to-point messages and one-sided transfers */
    CS_SIZES_OF_ALL,      /* those, and the inputs of reductions */
    CS_SIZE_GROUPS
};

/* Bin 0 has the empty messages, and bin i those from 2^(i-1) to below 2^i bytes. */
struct cs_size_histogram {
    double counts[CS_SIZE_GROUPS][CS_BINS], bytes[CS_SIZE_GROUPS][CS_BINS];
    uint32_t used_bins; /* All later bins are empty. */
};

/* Fills `result`, which owns no memory. */
int cs_size_histogram_analyze(const struct cs_query *query, struct cs_size_histogram *result,
                              struct cs_error *err);

#endif
