/* The model of events, as archives are read and written. An event is one MPI call on one thread.
 * Its marks say what the call did: which collectives and messages it started or completed. */
#ifndef CS_EVENT_H
#define CS_EVENT_H

#include "formats/model/description.h"

/* The kinds, with the member of struct cs_mark that each one fills. Those up to
 * CS_MARK_IRECV_POSTED happen when the call is entered, and the others when it is left. Journals
 * store these numbers, so a new kind goes at the end. */
enum cs_mark_kind {
    CS_MARK_STARTED,      /* collective: a nonblocking or persistent one starts */
    CS_MARK_SEND,         /* message */
    CS_MARK_ISEND,        /* message */
    CS_MARK_IRECV_POSTED, /* neither: only the completion tells the sender, tag and size */
    CS_MARK_COLLECTIVE,   /* collective: the call is a blocking one */
    CS_MARK_COMPLETED,    /* collective: the one that was started with this request ends */
    CS_MARK_RECV,         /* message */
    CS_MARK_IRECV,        /* message: the receive that was posted with this request ends */
    CS_MARK_ISEND_DONE,   /* neither */
    CS_MARK_CANCELLED,    /* neither */
    CS_MARK_KINDS,
};

/* One rank's part in one collective call. */
struct cs_collective_mark {
    /* A start in a foreign archive and a plain completion are known only by their request. Their
     * head.comm is CS_NONE. */
    struct cs_head head;
    uint64_t number; /* of the call within its series; see cs_series_key() */
    /* This is CS_NONE in a foreign archive. A completion has a description only if it is
     * CS_CHECKSUMMED, and that one then replaces the start's. */
    uint32_t description;
    /* The call has none of OTF2's collective records, because OTF2 has none for the operation, or
     * because some member did not record the call. */
    bool plain;
    /* The archive need not store `number`: it is 0 in the location's first call of the series, or
     * else one more than in the previous call. */
    bool follows;
};

/* One end of a point-to-point message. */
struct cs_message_mark {
    uint32_t comm; /* an index in cs_defs.comms */
    uint32_t peer; /* the other end's rank in the communicator, or in its remote group */
    uint32_t tag;
    uint64_t bytes;
};

struct cs_mark {
    uint8_t kind;     /* an enum cs_mark_kind, which says which member of the union is valid */
    uint64_t request; /* ties a start to its completion within one rank */
    union {
        struct cs_collective_mark collective;
        struct cs_message_mark message;
    };
};

/* True for a blocking collective and for the start of any other. Each call has one such mark on
 * each member, and that mark has the call's number. */
static inline bool cs_mark_begins_collective(const struct cs_mark *mark)
{
    return mark->kind == CS_MARK_COLLECTIVE || mark->kind == CS_MARK_STARTED;
}

static inline bool cs_mark_has_collective(const struct cs_mark *mark)
{
    return cs_mark_begins_collective(mark) || mark->kind == CS_MARK_COMPLETED;
}

static inline bool cs_mark_sends(const struct cs_mark *mark)
{
    return mark->kind == CS_MARK_SEND || mark->kind == CS_MARK_ISEND;
}

static inline bool cs_mark_receives(const struct cs_mark *mark)
{
    return mark->kind == CS_MARK_RECV || mark->kind == CS_MARK_IRECV;
}

static inline bool cs_mark_has_message(const struct cs_mark *mark)
{
    return cs_mark_sends(mark) || cs_mark_receives(mark);
}

/* Returns the mark's communicator, or CS_NONE if the mark has only a request. */
static inline uint32_t cs_mark_comm(const struct cs_mark *mark)
{
    if (cs_mark_has_collective(mark))
        return mark->collective.head.comm;
    return cs_mark_has_message(mark) ? mark->message.comm : CS_NONE;
}

/* The regions of events that are no MPI call. */
#define CS_REGION_TOOL (UINT32_MAX - 1) /* collscope was busy, such as writing its journal */
#define CS_REGION_SEAM (UINT32_MAX - 2) /* the time between two merged chunks */

struct cs_call_event {
    uint64_t enter, leave; /* ns */
    uint32_t region;       /* index in cs_defs.regions: the operation, in our own archives */
    uint32_t description;  /* CS_NONE only in a foreign archive, or for no MPI call */
    uint32_t caller;       /* the enclosing region in a foreign archive, or CS_NONE */
    bool unfinished;       /* the call never returned; `leave` equals `enter` */
    size_t mark_count;
    const struct cs_mark *marks; /* those at the start first; a blocking collective has just one */
};

/* Takes the events of one location in order. An event and its marks are valid only during the
 * call. Returning -1, with `err` set, stops the reading. */
typedef int cs_event_handler(void *data, const struct cs_call_event *event, struct cs_error *err);

#endif
