/* Timing the candidates for one case against each other. */
#ifndef CS_TUNER_RACE_H
#define CS_TUNER_RACE_H

#include "analyzer/tuner/arena.h"
#include "analyzer/tuner/exercise.h"

struct cs_race {
    struct cs_ring *ring;
    struct cs_exercise *exercise;
    const struct cs_case *what;
    uint64_t run;
    uint64_t allowance_ns;      /* what the race should take; the least rounds are run regardless */
    uint64_t limit_ns;          /* after this, not even those */
    bool ordered;               /* also check with a non-commutative operation */
    bool timed;                 /* else only check */
    struct cs_samples *samples; /* gets the results, on the ring's rank 0 */
};

/* Collective over the ring. Checks each candidate's results, then times them in rounds, in
 * changing order, and drops those that clearly lose. */
void cs_race_run(const struct cs_race *race);

/* Records why a candidate takes no further part. */
void cs_race_fail(const struct cs_race *race, struct cs_entrant *entrant, const char *reason);

#endif
