/* Timing the candidates for one case against each other. */
#ifndef CS_TUNER_BENCHMARK_H
#define CS_TUNER_BENCHMARK_H

#include "analyzer/tuner/rank_pool.h"
#include "analyzer/tuner/record.h"
#include "analyzer/tuner/test_call.h"

struct cs_benchmark {
    struct cs_subset *subset;
    struct cs_test_call *call;
    const struct cs_case *what;
    uint64_t run;
    uint64_t allowance_ns; /* what the benchmark should take; the least rounds are run regardless */
    uint64_t limit_ns;     /* after this, not even those */
    uint64_t timeout_ns;   /* the least time after which a call counts as hung */
    bool ordered;          /* also check with a non-commutative operation */
    bool timed;            /* else only check */
    struct cs_record *record; /* gets each failure at once, on the subset's rank 0 */
};

/* How far a benchmark has come. It outlasts one that is cut short. */
struct cs_course {
    uint64_t turns;               /* how often the candidate has changed */
    size_t suspect;               /* the last one, as its place in the list */
    uint64_t allowed_ns;          /* for one call */
    struct cs_measurements times; /* on the subset's rank 0 */
};

/* Collective over the subset, and only inside cs_guard_run(). Checks each candidate's results, then
 * times them in rounds, in changing order, and drops those that clearly lose. */
void cs_benchmark_run(const struct cs_benchmark *benchmark, struct cs_course *course);

/* Records why a candidate takes no further part. */
void cs_benchmark_fail(const struct cs_benchmark *benchmark, struct cs_candidate *candidate,
                       const char *reason);

#endif
