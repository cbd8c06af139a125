/* Arrows for point-to-point messages. MPI gives the k-th message of a sender, communicator and tag
 * to the k-th receive posted that gets such a message. So both ends find the same id by counting.
 */
#ifndef CS_CHROME_FLOWS_H
#define CS_CHROME_FLOWS_H

#include "analyzer/trace/events.h"
#include "formats/chrome/events.h"

struct cs_receive {
    uint64_t request, channel, time, thread;
    bool done, matched, shown;
};

/* Start it with its first two members. */
struct cs_flows {
    const struct cs_event_source *source;
    struct cs_chrome *chrome; /* its process is the rank at hand */

    /* private */
    struct cs_map counts[2];             /* by direction and channel */
    CS_ARRAY(struct cs_receive) waiting; /* in the order of posting, from `next` on */
    size_t next;
    uint64_t dropped;     /* from the front of `waiting` */
    struct cs_map posted; /* places in `waiting`, counting the dropped, by request */
};

/* Takes every event of a rank in order, and draws the ends of those that are `shown`. Times are
 * those of the event's slice. */
void cs_flows_add(struct cs_flows *flows, const struct cs_call_event *event, bool shown,
                  uint64_t start, uint64_t end);
void cs_flows_end_rank(struct cs_flows *flows);
void cs_flows_free(struct cs_flows *flows);

#endif
