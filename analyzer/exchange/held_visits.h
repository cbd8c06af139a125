/* Opens a trace's calls so that no `recover` replaces its archive while they are read. */
#ifndef CS_HELD_VISITS_H
#define CS_HELD_VISITS_H

#include "analyzer/query/trace.h"
#include "analyzer/query/visits.h"

/* Collective; as cs_visits_open(). Either way, close the source and pass *hold to
 * cs_trace_let_go(). */
int cs_visits_open_held(const struct cs_team *team, const struct cs_args *args,
                        struct cs_visit_source *source, int *hold, struct cs_error *err);

#endif
