/* The tuner's pictures: latency against message size, with a line for each algorithm. */
#ifndef CS_PLOTS_LATENCY_H
#define CS_PLOTS_LATENCY_H

#include "analyzer/tuner/results.h"

/* Writes FOLDER/OP-RANKS.png for each collective and communicator size. */
int cs_plot_latencies(const struct cs_results *results, const char *folder, struct cs_error *err);

#endif
