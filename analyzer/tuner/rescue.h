/* Running a race to its end, although candidates hang or crash. */
#ifndef CS_TUNER_RESCUE_H
#define CS_TUNER_RESCUE_H

#include "analyzer/tuner/race.h"

/* Collective over the ring. Races the load, and records the results. When a rank hangs or crashes,
 * the candidate fails and the race starts over without it. If the ranks cannot even agree on that,
 * this ends the job. False if the load needs more than `memory` bytes of buffers. */
bool cs_rescue_race(const struct cs_race *race, const struct cs_load *load, uint64_t memory);

#endif
