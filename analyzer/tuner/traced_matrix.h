/* Reading a traced Alltoallv matrix. Each rank reads one row, so that none holds all of it. */
#ifndef CS_TUNER_ROWS_H
#define CS_TUNER_ROWS_H

#include "analyzer/query/index.h"
#include "analyzer/tuner/workload.h"

/* Where a matrix stands in the index. */
struct cs_rows_source {
    uint64_t part;
    struct cs_extent descriptions;
    uint64_t bytes; /* the sum of its cells */
};

/* Collective. Adds to the load's flows what member `pool_rank` sends, if there is such a member.
 * Only rank 0's `source` is used. */
int cs_rows_read(struct cs_index *index, const struct cs_team *team, struct cs_rows_source source,
                 uint32_t pool_rank, struct cs_load *load, struct cs_error *err);

#endif
