#include "analyzer/trace/held_events.h"

int cs_events_open_held(const struct cs_team *team, const char *trace,
                        const struct cs_filter_texts *texts, struct cs_event_source *source,
                        int *hold, struct cs_error *err)
{
    struct cs_path anchor;
    *source = (struct cs_event_source){0};
    *hold = -1;
    if (cs_trace_find(team, trace, &anchor, err) < 0)
        return -1;
    *hold = cs_trace_hold(team, anchor.text);
    /* Finding a running job's trace again would recover it again, and wait for our own hold. */
    return cs_events_open(team, anchor.text, texts, source, err);
}
