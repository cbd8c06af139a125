/* Measuring a whole workload within a budget of time and memory. */
#ifndef CS_TUNER_MEASURE_H
#define CS_TUNER_MEASURE_H

#include "analyzer/tuner/rank_pool.h"
#include "analyzer/tuner/record.h"
#include "analyzer/tuner/workload.h"
#include "formats/rules/rules.h"

struct cs_measuring {
    struct cs_rank_pool *pool;
    uint64_t budget_ns, timeout_ns, memory;
    const char *skip; /* algorithms to leave out, as NAME or OP:NAME; may be NULL */

    /* With these, the one candidate is the loaded file. Cases that no rule covers are only checked,
     * as are all once the budget is spent, and `ordered` adds a non-commutative operation to the
     * checks. */
    const struct cs_rules *rules;
    bool ordered;

    /* Results, on rank 0. */
    struct cs_record record; /* cases that it holds already are not measured again */
    size_t measured, out_of_time, out_of_memory; /* numbers of cases */
    size_t ruled; /* of those measured, the ones that selected a rule's algorithm */
};

/* Collective over the world. All ranks pass the same cases, none with more ranks than pool_size.
 * Reorders them: the most time-consuming of a trace first, else the smallest. */
void cs_measure_run(struct cs_measuring *measure, struct cs_workload *workload);

/* A hash of the cases, the algorithms and the placement: what a run shares with one it continues.
 */
uint64_t cs_measure_plan(const struct cs_measuring *measure, const struct cs_workload *workload);

/* Whether `item`, NAME or OP:NAME, names this algorithm. */
bool cs_measure_names(const char *item, enum cs_tuned op, const struct cs_choice *choice);

#endif
