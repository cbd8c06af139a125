/* Deciding on rules from the results of measurements. */
#ifndef CS_TUNER_DECIDE_H
#define CS_TUNER_DECIDE_H

#include "analyzer/analysis/tuning.h"
#include "analyzer/tuner/safety.h"

/* Makes rules that are safe under the promises, and sets `chosen` and `needs` in the results. A
 * rule ends at the next power of two above what was measured, in ranks and, where it may depend on
 * the size, in size. */
struct cs_decision cs_decide(struct cs_results *results, struct cs_promises promises);

#endif
