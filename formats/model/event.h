/* The model of events, as archives are read and written. An event is one MPI call on one thread.
 * Its marks say what the call did: which collectives, messages and transfers it started or
 * completed. */
#ifndef CS_EVENT_H
#define CS_EVENT_H

#include "formats/model/defs.h"
#include "formats/model/description.h"

/* The kinds, with the member of struct cs_mark that each one fills. Journals store these numbers,
 * so a new kind goes at the end. */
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
    CS_MARK_PROBED,       /* message: the one that a probe found, and that a later call receives */
    CS_MARK_SYNC,         /* sync: a collective call on a window or a file */

    /* One-sided transfers, which only the origin records. `request` is 0 unless the call makes one.
     * An atomic call that returns the target's data has an ACCUMULATE and then a FETCH. */
    CS_MARK_PUT,           /* message: to the peer */
    CS_MARK_ACCUMULATE,    /* message: to the peer */
    CS_MARK_GET,           /* message: from the peer */
    CS_MARK_FETCH,         /* message: from the peer */
    CS_MARK_TRANSFER_DONE, /* epoch, without a peer: the transfer with this request ends */

    CS_MARK_LOCK,           /* epoch */
    CS_MARK_LOCK_EXCLUSIVE, /* epoch */
    CS_MARK_UNLOCK,         /* epoch */
    CS_MARK_FLUSH,          /* epoch */
    CS_MARK_NOTIFY,         /* epoch: one for each peer of MPI_Win_post and MPI_Win_complete */
    CS_MARK_NOTIFIED,       /* epoch: one for each peer of MPI_Win_start and MPI_Win_wait */

    /* A blocking read or write has both. Any other ends in a later call, with the same request. */
    CS_MARK_IO_BEGIN,    /* io: the bytes asked for */
    CS_MARK_IO_END,      /* io: the bytes moved */
    CS_MARK_FILE_OPENED, /* io: the flags say whether it may be read and written */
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

/* MPI matches partitioned messages only with each other, so their tags have this bit set. */
#define CS_PARTITIONED_TAG 0x80000000U

/* One end of a point-to-point message, or a one-sided transfer. */
struct cs_message_mark {
    uint32_t comm; /* an index in cs_defs.comms */
    uint32_t peer; /* the other end's rank in the communicator, or in its remote group */
    uint32_t tag;  /* of a transfer: its window, as an index in cs_defs.handles */
    uint64_t bytes;
};

/* One rank's part in making, fencing or freeing a window, or in a blocking collective call on a
 * file. The members' marks of one call are equal. MPI need not make them wait for each other. */
struct cs_sync_mark {
    uint32_t comm;   /* on which the window or file was made */
    uint32_t series; /* the window or file, as an index in cs_defs.handles */
    uint64_t number; /* of the call within the series; it rises, and may skip */
};

/* A step in the synchronisation of a window with one peer. */
struct cs_epoch_mark {
    uint32_t comm;
    uint32_t peer;   /* a rank of the communicator, or CS_NONE for all */
    uint32_t window; /* an index in cs_defs.handles */
};

enum cs_io_flag {
    CS_IO_WRITES = 1,
    CS_IO_COLLECTIVE = 2,
    CS_IO_NONBLOCKING = 4, /* also a split collective */
    CS_IO_READS = 8,
    CS_IO_FLAGS = 16,
};

/* A read or a write. */
struct cs_io_mark {
    uint32_t comm;
    uint32_t flags; /* of enum cs_io_flag; 0 at the end of the operation */
    uint32_t file;  /* an index in cs_defs.handles */
    uint64_t bytes;
};

struct cs_mark {
    uint8_t kind;     /* an enum cs_mark_kind, which says which member of the union is valid */
    uint64_t request; /* ties a start to its completion within one rank */
    union {
        struct cs_collective_mark collective;
        struct cs_message_mark message;
        struct cs_sync_mark sync;
        struct cs_epoch_mark epoch;
        struct cs_io_mark io;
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

/* True for a one-sided transfer whose data go to the peer. */
static inline bool cs_mark_puts(const struct cs_mark *mark)
{
    return mark->kind == CS_MARK_PUT || mark->kind == CS_MARK_ACCUMULATE;
}

/* True for a one-sided transfer whose data come from the peer. */
static inline bool cs_mark_gets(const struct cs_mark *mark)
{
    return mark->kind == CS_MARK_GET || mark->kind == CS_MARK_FETCH;
}

static inline bool cs_mark_has_transfer(const struct cs_mark *mark)
{
    return cs_mark_puts(mark) || cs_mark_gets(mark);
}

static inline bool cs_mark_has_epoch(const struct cs_mark *mark)
{
    return mark->kind >= CS_MARK_TRANSFER_DONE && mark->kind <= CS_MARK_NOTIFIED;
}

static inline bool cs_mark_has_io(const struct cs_mark *mark)
{
    return mark->kind == CS_MARK_IO_BEGIN || mark->kind == CS_MARK_IO_END;
}

/* True if the mark happens when its call is entered, and false if when it is left. */
static inline bool cs_mark_is_at_entry(const struct cs_mark *mark)
{
    return mark->kind <= CS_MARK_IRECV_POSTED || cs_mark_has_transfer(mark) ||
           mark->kind == CS_MARK_IO_BEGIN;
}

/* Returns the mark's communicator, or CS_NONE if the mark has only a request. */
static inline uint32_t cs_mark_comm(const struct cs_mark *mark)
{
    if (cs_mark_has_collective(mark))
        return mark->collective.head.comm;
    /* All the other members of the union start with the communicator. */
    return cs_mark_has_message(mark) || mark->kind >= CS_MARK_PROBED ? mark->message.comm : CS_NONE;
}

/* For a mark that is no collective's: returns whether it moves data, and if so sets their amount
 * and direction. A write counts as sent and a read as received, with the bytes that were asked for.
 */
bool cs_mark_bytes(const struct cs_mark *mark, enum cs_direction *direction, uint64_t *bytes);

/* The regions of events that are no MPI call. */
#define CS_REGION_TOOL (UINT32_MAX - 1) /* collscope was busy, such as writing its journal */
#define CS_REGION_SEAM (UINT32_MAX - 2) /* the time between two merged chunks */

/* A polling loop is one event, from the first test or probe that failed to the one that succeeded,
 * or else to the last that failed. This says how much of the event was spent inside MPI. */
enum cs_polling {
    CS_POLL_NONE,     /* the event is a single call */
    CS_POLL_SPINNING, /* all of it: the rank did nothing but wait */
    CS_POLL_WORKING,  /* little of it: the program computed between the polls */
    CS_POLL_UNKNOWN,
    CS_POLLINGS,
};

struct cs_call_event {
    uint64_t enter, leave; /* ns */
    uint32_t region;       /* index in cs_defs.regions: the operation, in our own archives */
    uint32_t description;  /* CS_NONE only in a foreign archive, or for no MPI call */
    uint32_t caller;       /* the enclosing region in a foreign archive, or CS_NONE */
    bool unfinished;       /* the call never returned; `leave` equals `enter` */
    uint8_t polling;       /* an enum cs_polling */
    size_t mark_count;
    const struct cs_mark *marks; /* those at the start first; a blocking collective has just one */
};

/* Returns what a region's calls do. Other tools' regions are told by name. It is CS_KIND_OTHER for
 * starts, waits and tests, whose requests decide, and for CS_REGION_TOOL and CS_REGION_SEAM. */
enum cs_kind cs_region_kind(const struct cs_defs *defs, uint32_t region);

/* Does the same for an event, but tells a start, wait or test by its marks. If those are of several
 * kinds, the first in enum cs_kind holds. */
enum cs_kind cs_event_kind(const struct cs_defs *defs, const struct cs_call_event *event);

/* Takes the events of one location in order. An event and its marks are valid only during the
 * call. Returning -1, with `err` set, stops the reading. */
typedef int cs_event_handler(void *data, const struct cs_call_event *event, struct cs_error *err);

#endif
