/* The workload of a traced application. */
#ifndef CS_TUNER_TRACED_H
#define CS_TUNER_TRACED_H

#include "analyzer/tuner/settings.h"
#include "analyzer/tuner/workload.h"

/* Whether a traced call is tuned, or why it is not. */
enum cs_treatment {
    CS_CALL_TUNED,
    CS_CALL_NO_RULES,   /* Rules do not apply to such a call. */
    CS_CALL_NOT_CHOSEN, /* The settings leave it out. */
    CS_CALL_TOO_WIDE,   /* Its communicator is larger than the pool. */
    CS_CALL_NO_COUNTS,  /* It is empty, or the trace lacks its counts. */
    CS_TREATMENTS
};

struct cs_traced_calls {
    uint64_t calls[CS_TREATMENTS];
    uint64_t time_ns[CS_TREATMENTS]; /* of an average rank */
};

/* Collective over the pool's world. Fills an empty workload with the trace's blocking collectives
 * that the settings choose and that fit into the pool. On rank 0, `counts` tells what became of all
 * calls. Fails if nothing is left to tune. */
int cs_traced_workload(const char *trace, const struct cs_tune_settings *settings,
                       const struct cs_rank_pool *pool, struct cs_workload *workload,
                       struct cs_traced_calls *counts, struct cs_error *err);

#endif
