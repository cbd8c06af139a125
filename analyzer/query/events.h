/* Reads the MPI calls of an archive that pass a filter, for the commands that list every call. */
#ifndef CS_EVENTS_H
#define CS_EVENTS_H

#include "analyzer/query/index.h"
#include "formats/otf2/reader.h"

struct cs_event_source {
    struct cs_defs defs;
    struct cs_path anchor;
    struct cs_reader *reader;
    struct cs_filter filter;
    const struct cs_descriptions *descriptions; /* of the location being read */
    bool passes; /* whether the event that is being handed over passes the filter */

    /* private */
    int hold;
    CS_ARRAY(struct cs_ranges) numbers; /* with a filter on patterns: the calls that pass */
    struct cs_map numbers_by_series;
    struct cs_map requests; /* those whose start passed */
    bool all;
    cs_event_handler *handler;
    void *data;
};

/* Collective. Finds and opens the trace, and keeps `recover` from replacing its archive until the
 * source is closed. The caller closes the source, also after a failure. */
int cs_events_open(const struct cs_team *team, const char *trace,
                   const struct cs_filter_texts *texts, struct cs_event_source *source,
                   struct cs_error *err);
void cs_events_close(struct cs_event_source *source);

/* Lets `recover` replace the archive before the source is closed. Read no events after this. */
void cs_events_let_go(struct cs_event_source *source);

/* Hands over the events of one of source->defs.locations that pass. A wait passes a filter on
 * operations, communicators, numbers or patterns if a request that it completes did. The tool's own
 * pauses pass unless such a filter is set. */
int cs_events_read(struct cs_event_source *source, const struct cs_location *location,
                   cs_event_handler *handler, void *data, struct cs_error *err);

/* The same, with the events that do not pass as well, unless the rank itself is filtered out. */
int cs_events_read_all(struct cs_event_source *source, const struct cs_location *location,
                       cs_event_handler *handler, void *data, struct cs_error *err);

#endif
