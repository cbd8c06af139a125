/* An event is one MPI call on one thread, as archives are read and written. */
#ifndef CS_EVENT_H
#define CS_EVENT_H

#include "formats/model/description.h"

/* What happened inside the call. Those up to CS_MARK_IRECV_POSTED count as at its start. */
enum cs_mark_kind {
    CS_MARK_STARTED, /* a nonblocking or persistent collective */
    CS_MARK_SEND,
    CS_MARK_ISEND,
    CS_MARK_IRECV_POSTED,
    CS_MARK_COLLECTIVE, /* the call is a blocking collective */
    CS_MARK_COMPLETED,  /* the collective that was started with this request */
    CS_MARK_RECV,
    CS_MARK_IRECV,
    CS_MARK_ISEND_DONE,
    CS_MARK_CANCELLED,
    CS_MARK_KINDS,
};

struct cs_mark {
    uint8_t kind;
    bool plain;   /* without OTF2's collective records: it has none for this operation, or the
                   * call is not recorded on all members */
    bool follows; /* `number` is 0 for the location's first call of the series, else one more than
                   * in its last: the archive need not store it */
    /* Of a collective; CS_NONE in a foreign archive. A completion has one only if it is
     * CS_CHECKSUMMED, and that then replaces the start's. */
    uint32_t description;
    uint32_t tag;
    uint64_t request, number;
    /* A message uses comm, root for the peer's rank in it, and sent for its size. A start in a
     * foreign archive and a plain completion have only a request, and comm is CS_NONE. */
    struct cs_head head;
};

/* Events that are no MPI call. */
#define CS_REGION_TOOL (UINT32_MAX - 1) /* collscope was busy, such as writing its journal */
#define CS_REGION_SEAM (UINT32_MAX - 2) /* between two merged chunks */

struct cs_call_event {
    uint64_t enter, leave; /* ns */
    uint32_t region;       /* index in cs_defs.regions: the operation, in our own archives */
    uint32_t description;  /* CS_NONE only in a foreign archive, or for no MPI call */
    uint32_t caller;       /* the enclosing region in a foreign archive, or CS_NONE */
    bool unfinished;       /* the rank never came back; `leave` equals `enter` */
    size_t mark_count;
    const struct cs_mark *marks; /* those at the start first; a blocking collective has just one */
};

/* Takes the events of one location in order. A failure stops the reading. */
typedef int cs_event_handler(void *data, const struct cs_call_event *event, struct cs_error *err);

#endif
