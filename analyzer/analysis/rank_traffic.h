/* The bytes between each pair of world ranks, summed over collectives, messages and transfers. */
#ifndef CS_ANALYSIS_RANK_TRAFFIC_H
#define CS_ANALYSIS_RANK_TRAFFIC_H

#include "analyzer/analysis/matrix_sum.h"
#include "analyzer/query/index.h"

struct cs_rank_traffic {
    struct cs_matrix_sum sum; /* A filter on ranks keeps only what those ranks send. */
    uint64_t uncounted;       /* the calls that lack per-peer counts */
};

/* Fills `result`. The caller frees it with cs_rank_traffic_free(), also after a failure. */
int cs_rank_traffic_analyze(const struct cs_query *query, struct cs_rank_traffic *result,
                            struct cs_error *err);
void cs_rank_traffic_free(struct cs_rank_traffic *result);

#endif
