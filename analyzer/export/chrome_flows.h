/* Draws point-to-point messages as arrows, which the Trace Event format calls flows. */
#ifndef CS_CHROME_FLOWS_H
#define CS_CHROME_FLOWS_H

#include "analyzer/query/filter.h"
#include "analyzer/trace/match.h"
#include "formats/chrome/events.h"

/* It must not move after cs_flows_start(). */
struct cs_flows {
    const struct cs_filter *filter;
    struct cs_chrome *chrome;
    struct cs_matcher matcher;
};

/* Converts an event's time to the file's. A foreign archive may have events before the start that
 * it states; those get time 0. */
static inline uint64_t cs_chrome_time(const struct cs_defs *defs, uint64_t time)
{
    return CS_MAX(time, defs->start) - defs->start;
}

/* The arguments must outlive the flows. Only messages with a peer that passes `filter` are drawn.
 */
void cs_flows_start(struct cs_flows *flows, const struct cs_defs *defs,
                    const struct cs_filter *filter, struct cs_chrome *chrome);

/* Takes every event of the rank that is chrome->process, in order, after its slice was written.
 * Only events that are `shown` get arrows, but the others are needed for matching. */
void cs_flows_add(struct cs_flows *flows, const struct cs_call_event *event, bool shown);

/* Draws the rank's remaining arrows. */
void cs_flows_end_rank(struct cs_flows *flows);

void cs_flows_free(struct cs_flows *flows);

#endif
