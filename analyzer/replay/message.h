/* How the replay hands out the messages that it has matched. */
#ifndef CS_REPLAY_MESSAGE_H
#define CS_REPLAY_MESSAGE_H

#include "formats/model/description.h"

/* The send or the receive of a message. Times are in ns since the trace's start, as recorded. */
struct cs_message_side {
    bool recorded; /* if not, only `rank` is valid */
    uint32_t rank; /* a world rank; CS_NONE if the communicator has no such member */
    /* Of the call that started the send or posted the receive, with `start` as its entry. */
    uint32_t region, site;
    uint64_t start;
    /* The wait for the other side: for a late receiver at the send, and for a late sender at the
     * receive and its probe. A call that completes several requests waits for only one of them. */
    uint64_t wait;
    uint32_t wait_region, wait_site; /* of the call that waited; valid if `wait` is not 0 */
};

struct cs_replayed_message {
    uint32_t comm;
    uint64_t bytes;                  /* as sent, or as received if the send was not recorded */
    struct cs_message_side sides[2]; /* by enum cs_direction */
};

/* Gets each message once, and each end that has no other end, roughly in the order of time. It is
 * called on process 0 only, and `message` is valid only during the call. */
struct cs_message_sink {
    void (*handle)(void *data, const struct cs_replayed_message *message);
    void *data;
};

#endif
