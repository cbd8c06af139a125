/* Running a benchmark to its end, although candidates hang or crash. */
#ifndef CS_TUNER_RESCUE_H
#define CS_TUNER_RESCUE_H

#include "analyzer/tuner/benchmark.h"

/* Collective over the subset. Races the load, and records the results. When a rank hangs or
 * crashes, the candidate fails and the benchmark starts over without it. If the ranks cannot even
 * agree on that, this ends the job. False if the load needs more than `memory` bytes of buffers. */
bool cs_rescue_benchmark(const struct cs_benchmark *benchmark, const struct cs_load *load,
                         uint64_t memory);

#endif
