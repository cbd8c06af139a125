/* Measuring a whole workload within a budget of time and memory. */
#ifndef CS_TUNER_MEASURE_H
#define CS_TUNER_MEASURE_H

#include "analyzer/analysis/tuning.h"
#include "analyzer/tuner/log.h"
#include "analyzer/tuner/rank_pool.h"
#include "analyzer/tuner/workload.h"
#include "formats/rules/rules.h"

struct cs_measuring {
    struct cs_rank_pool *pool;
    uint64_t budget_ns, timeout_ns, memory;
    const char *skip; /* algorithms to leave out, as NAME or OP:NAME; may be NULL */

    /* If `rules` is set, the only candidate besides the built-in choice is the loaded file. Cases
     * that no rule covers are only checked, as are all once the budget is spent. `ordered` adds a
     * non-commutative operation to the checks. */
    const struct cs_rules *rules;
    bool ordered;

    /* The results are on rank 0. Cases that the record holds already are not measured again. */
    struct cs_tune_log record;
    struct cs_coverage coverage;
};

/* Collective over the world. All ranks pass the same cases, none with more ranks than the pool.
 * The workload is reordered: a trace's most time-consuming cases go first, or else the smallest. */
void cs_measure_run(struct cs_measuring *measure, struct cs_workload *workload);

/* Returns a hash of the cases, the algorithms and the placement. A run continues an unfinished one
 * only if their hashes are equal. */
uint64_t cs_measure_plan(const struct cs_measuring *measure, const struct cs_workload *workload);

/* Tells whether `item`, which is NAME or OP:NAME, names this algorithm. */
bool cs_measure_names(const char *item, enum cs_tuned op, const struct cs_choice *choice);

#endif
