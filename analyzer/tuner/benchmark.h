/* Checking and timing the candidates for one case against each other. */
#ifndef CS_TUNER_BENCHMARK_H
#define CS_TUNER_BENCHMARK_H

#include "analyzer/tuner/log.h"
#include "analyzer/tuner/rank_pool.h"
#include "analyzer/tuner/workload.h"

struct cs_benchmark {
    struct cs_subset *subset;
    const struct cs_load *load;
    uint64_t run;               /* the id that each measurement gets */
    uint64_t memory;            /* the most bytes of buffers on a rank */
    uint64_t allowance_ns;      /* After this time, only the least number of rounds is completed. */
    uint64_t limit_ns;          /* After this time, no further round starts. */
    uint64_t timeout_ns;        /* No call counts as hung before this time. */
    bool ordered;               /* Reductions are also checked with a non-commutative operation. */
    bool timed;                 /* Otherwise the candidates are only checked. */
    bool resumable;             /* The record has a file from which another job can continue. */
    struct cs_tune_log *record; /* It gets the times and failures, on the subset's rank 0. */
};

/* Collective over the subset. Checks each candidate's results, then times the candidates in rounds,
 * in changing order, and drops those that are clearly slower. Returns false, having run nothing, if
 * the buffers do not fit. A candidate that hangs or crashes ends the job, and the record's file
 * then names it. */
bool cs_benchmark_run(const struct cs_benchmark *benchmark);

/* Records why a candidate takes no further part. All members call this alike. */
void cs_benchmark_fail(const struct cs_benchmark *benchmark, struct cs_candidate *candidate,
                       const char *reason);

#endif
