/* When each rank waited, in collectives and for messages: the time of the calls is cut into equal
 * slices, and each gets the share of it that the rank spent waiting. */
#ifndef CS_ANALYSIS_WAIT_MAP_H
#define CS_ANALYSIS_WAIT_MAP_H

#include "analyzer/query/index.h"

enum { CS_WAIT_SLICES = 250 };

struct cs_wait_map {
    uint64_t from,
        to;        /* ns since the trace's start; `from` is not below `to` without entry times */
    float *shares; /* [rank * CS_WAIT_SLICES + slice]; the threads of a rank add up */
};

/* Fills `result`. The caller frees it with cs_wait_map_free(), also after a failure. */
int cs_wait_map_analyze(const struct cs_query *query, struct cs_wait_map *result,
                        struct cs_error *err);
void cs_wait_map_free(struct cs_wait_map *result);

#endif
