/* Opens a trace's calls so that no `recover` replaces its archive while they are read. */
#ifndef CS_HELD_EVENTS_H
#define CS_HELD_EVENTS_H

#include "analyzer/trace/events.h"
#include "analyzer/trace/find.h"

/* Collective; as cs_events_open(). Either way, close the source and pass *hold to
 * cs_trace_let_go(). */
int cs_events_open_held(const struct cs_team *team, const char *trace,
                        const struct cs_filter_texts *texts, struct cs_event_source *source,
                        int *hold, struct cs_error *err);

#endif
