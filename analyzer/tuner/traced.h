/* The workload of a traced application. */
#ifndef CS_TUNER_TRACED_H
#define CS_TUNER_TRACED_H

#include "analyzer/cli/out.h"
#include "analyzer/tuner/settings.h"
#include "analyzer/tuner/workload.h"

/* Collective over the pool's world. Fills an empty workload with the trace's blocking collectives
 * that the settings choose and the pool has pool_size for, and reports what it leaves out.
 * Fails if nothing is left. */
int cs_traced_workload(const char *trace, const struct cs_tune_settings *settings,
                       const struct cs_rank_pool *pool, struct cs_workload *workload,
                       struct cs_out *out, struct cs_error *err);

#endif
