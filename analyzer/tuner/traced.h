/* The workload of a traced application. */
#ifndef CS_TUNER_TRACED_H
#define CS_TUNER_TRACED_H

#include "analyzer/analysis/tuning.h"
#include "analyzer/tuner/settings.h"
#include "analyzer/tuner/workload.h"

/* Collective over the pool's world. Fills an empty workload with the trace's blocking collectives
 * that the settings choose and that fit into the pool. On rank 0, `counts` tells what became of all
 * calls. Fails if nothing is left to tune. */
int cs_traced_workload(const char *trace, const struct cs_tune_settings *settings,
                       const struct cs_rank_pool *pool, struct cs_workload *workload,
                       struct cs_traced_calls *counts, struct cs_error *err);

#endif
