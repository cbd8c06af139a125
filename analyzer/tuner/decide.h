/* From results to rules. */
#ifndef CS_TUNER_DECIDE_H
#define CS_TUNER_DECIDE_H

#include "analyzer/tuner/results.h"
#include "analyzer/tuner/safety.h"

/* Sets each point's chosen entry, and fills the empty `rules`. A rule ends at the next power of
 * two above what was measured, in ranks and, where it may depend on it, in size. */
void cs_decide(struct cs_results *results, struct cs_promises promises, struct cs_rules *rules);

/* The time that the chosen entry should save a rank of the traced application; negative where a
 * rule that spans several cases loses in this one. */
double cs_saving_ns(const struct cs_case_result *point);

#endif
