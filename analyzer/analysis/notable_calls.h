/* Chooses the calls of a run that are most worth a closer look. */
#ifndef CS_ANALYSIS_NOTABLE_CALLS_H
#define CS_ANALYSIS_NOTABLE_CALLS_H

#include "analyzer/collective/ids.h"
#include "analyzer/query/index.h"

/* The ids of the calls, the most important first. free(at) releases them. */
struct cs_notable_calls {
    struct cs_name *at;
    size_t count, room;
};

/* Takes in turn from the worst calls by waiting, by time and by bytes, and from the longest call of
 * each pattern. The caller frees `result`, also after a failure. */
int cs_notable_calls_analyze(const struct cs_query *query, struct cs_notable_calls *result,
                             struct cs_error *err);

#endif
