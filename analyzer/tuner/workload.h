/* What to tune: the calls of a traced application, or a sweep over sizes. */
#ifndef CS_TUNER_WORKLOAD_H
#define CS_TUNER_WORKLOAD_H

#include "analyzer/tuner/safety.h"
#include "formats/rules/measurements.h"
#include "formats/runtime/team.h"

struct cs_load_cell {
    uint32_t from, to;
    uint64_t bytes;
};

/* A case, with all that is needed to run it. */
struct cs_load {
    struct cs_case what;
    CS_ARRAY(struct cs_load_cell) flows; /* with what.matrix: the cells that are not 0 */
};

/* A zeroed one is empty. */
struct cs_workload {
    CS_ARRAY(struct cs_load) loads;
    struct cs_promises known; /* what its trace shows the application to keep */
};

void cs_workload_free(struct cs_workload *workload);

/* Adds a case with equal blocks. A reduction's bytes are rounded up to whole elements. */
void cs_workload_add(struct cs_workload *workload, struct cs_case what);

/* Sorts the cases, and keeps one of those that are the same. */
void cs_workload_tidy(struct cs_workload *workload);

/* Collective. Gives rank 0's cases to all, without their flows. */
int cs_workload_share(struct cs_workload *workload, const struct cs_team *team,
                      struct cs_error *err);

/* Collective. Moves each flow from the rank that has it to its sender and its receiver. So a rank
 * gets the row and column numbered `pool_rank`, which is CS_NONE on a rank outside the pool. */
int cs_workload_route(struct cs_workload *workload, const struct cs_team *team, uint32_t pool_rank,
                      struct cs_error *err);

#endif
