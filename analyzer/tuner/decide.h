/* Deciding on rules from the results of measurements. */
#ifndef CS_TUNER_DECIDE_H
#define CS_TUNER_DECIDE_H

#include "analyzer/tuner/results.h"
#include "analyzer/tuner/safety.h"

/* Release `rules` with cs_rules_free(). */
struct cs_decision {
    struct cs_rules rules;
    size_t rule_count;               /* the rules that replace the built-in choice */
    size_t withheld[CS_TUNED_COUNT]; /* the rules that --valid-types would add */
    double traced_ns; /* what a rank of the traced application spent in the cases; else 0 */
    double saving_ns; /* how much of that the rules should save */
};

/* Makes rules that are safe under the promises, and sets each case's chosen algorithm. A rule ends
 * at the next power of two above what was measured, in ranks and, where it may depend on the size,
 * in size. */
struct cs_decision cs_decide(struct cs_results *results, struct cs_promises promises);

#endif
