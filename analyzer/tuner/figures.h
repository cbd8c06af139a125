/* Arranging the tuner's results as latency plots. */
#ifndef CS_TUNER_FIGURES_H
#define CS_TUNER_FIGURES_H

#include "analyzer/analysis/tune_results.h"

/* Writes FOLDER/OP-RANKS.png for each collective and communicator size, and makes the folder. */
int cs_figures_write(const struct cs_results *results, const char *folder, struct cs_error *err);

#endif
