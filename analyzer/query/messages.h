/* Reads the point-to-point messages and one-sided transfers of an index under a filter.
 * doc/definitions.md says which of them pass. */
#ifndef CS_QUERY_MESSAGES_H
#define CS_QUERY_MESSAGES_H

#include "analyzer/query/index.h"

/* Messages that share a key. */
struct cs_message_batch {
    const struct cs_message_key *key;
    struct cs_message_sums sums;
    /* These are unmatched receives of a pair of ranks that also has unmatched sends. They may be
     * the other ends of those, and so must stay out of counts and traffic. */
    bool repeated;
    const struct cs_message_record
        *record; /* NULL unless the batch is one message with its times */
};

typedef void cs_message_visitor(void *data, const struct cs_message_batch *batch);

/* Visits all that pass, in no particular order; with CS_WITH_CALLS, one by one with their records.
 * A filter on ranks passes a message if it has either end. A batch is valid only during its visit.
 * Returns 0, or -1 if reading failed. */
int cs_scan_messages(const struct cs_query *query, enum cs_depth depth, cs_message_visitor *visitor,
                     void *data, struct cs_error *err);

/* Whether the trace tells of point-to-point messages: it has some, or it would have had any. */
bool cs_messages_recorded(const struct cs_index *index);

#endif
