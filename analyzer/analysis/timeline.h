/* Every recorded MPI call of all ranks, handed out one by one in time order. */
#ifndef CS_ANALYSIS_TIMELINE_H
#define CS_ANALYSIS_TIMELINE_H

#include "analyzer/query/events.h"

/* One rank's call. Times are in ns, and `start` counts from the trace's start. */
struct cs_timeline_call {
    uint32_t rank, thread, region;
    uint32_t site;  /* or CS_NONE */
    uint32_t peer;  /* the world rank of the peer or root; CS_NONE if it has none, or several */
    uint64_t flags; /* those of CS_UNPLACED that apply; with any of them, `start` is unknown */
    bool finished;  /* otherwise `duration` is unknown */
    uint64_t start, duration;
    bool bytes_known[2]; /* by direction */
    uint64_t bytes[2];   /* by direction, summed over the call's messages */
    bool collective;     /* it begins exactly one collective, which the last two name */
    struct cs_page_entry series;
    uint64_t number;
};

struct cs_timeline;

/* Reads all calls of the source that pass its filter into a scratch file. Afterwards only the
 * source's definitions are needed, and they must outlive the timeline. Returns NULL on failure. */
struct cs_timeline *cs_timeline_analyze(struct cs_event_source *source, struct cs_error *err);

/* Accepts NULL. */
void cs_timeline_free(struct cs_timeline *timeline);

/* Returns how many calls the timeline has in all. */
uint64_t cs_timeline_count(const struct cs_timeline *timeline);

/* Sets *call to the next call. Returns 1, or 0 after the last call, or -1 on failure. */
int cs_timeline_next(struct cs_timeline *timeline, struct cs_timeline_call *call,
                     struct cs_error *err);

#endif
