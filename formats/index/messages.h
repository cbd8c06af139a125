/* How the index stores point-to-point messages and one-sided transfers. A page has its groups,
 * which are the sums of messages that differ only in time and exact size, and then each message.
 * Most reports read only the groups. Times are in ns since the trace's start. */
#ifndef CS_INDEX_MESSAGES_H
#define CS_INDEX_MESSAGES_H

#include "formats/model/defs.h"
#include "formats/model/description.h"

/* An MPI function at a call site. The region is CS_NONE if there is no such call. */
struct cs_message_call {
    uint32_t region, site;
};

/* What the messages of a group share. The arrays are by enum cs_direction. It has no padding. */
struct cs_message_key {
    uint32_t comm;
    uint16_t bin;                      /* from cs_bin_of() */
    uint16_t one_sided;                /* 1 for a transfer, which has only its origin's call */
    uint32_t ranks[2];                 /* world ranks */
    struct cs_message_call calls[2];   /* that started the send and posted the receive */
    struct cs_message_call waiters[2]; /* that waited for a late receiver and a late sender */
};

static inline bool cs_message_has_end(const struct cs_message_key *key, enum cs_direction end)
{
    return key->calls[end].region != CS_NONE;
}

/* True for a point-to-point message of which the trace has only this end. */
static inline bool cs_message_has_only(const struct cs_message_key *key, enum cs_direction end)
{
    return !key->one_sided && !cs_message_has_end(key, !end);
}

struct cs_message_sums {
    uint64_t count, bytes;
    uint64_t
        waits[2]; /* of the sender for a late receiver, and of the receiver for a late sender */
};

static inline void cs_message_sums_add(struct cs_message_sums *sum,
                                       const struct cs_message_sums *more)
{
    sum->count += more->count;
    sum->bytes += more->bytes;
    sum->waits[CS_SEND] += more->waits[CS_SEND];
    sum->waits[CS_RECV] += more->waits[CS_RECV];
}

struct cs_message_group {
    struct cs_message_key key;
    struct cs_message_sums sums;
};

/* Reading fails the cursor on a reference that `defs` does not have. */
void cs_message_group_put(struct cs_buf *buf, const struct cs_message_group *group);
struct cs_message_group cs_message_group_get(struct cs_cursor *in, const struct cs_defs *defs);

/* One message. */
struct cs_message_record {
    uint32_t group; /* in its page */
    uint64_t bytes;
    uint64_t sent;   /* the start of the send, or else of the one call that the trace has */
    uint64_t posted; /* the posting of the receive; stored only if the sender waited for it */
    uint64_t waits[2];
};

/* `before` is the `sent` of the page's previous message, or 0. */
static inline void cs_message_record_put(struct cs_buf *buf, const struct cs_message_record *record,
                                         uint64_t before)
{
    uint8_t *to = cs_buf_room(buf, 6 * CS_NUMBER_MAX);
    if (!to)
        return;
    const bool late_receiver = record->waits[CS_SEND];
    to = cs_number_store(to, (uint64_t)record->group << 1 | late_receiver);
    to = cs_number_store(to, cs_zigzag((int64_t)(record->sent - before)));
    to = cs_number_store(to, record->bytes);
    to = cs_number_store(to, record->waits[CS_RECV]);
    if (late_receiver) {
        to = cs_number_store(to, record->waits[CS_SEND]);
        to = cs_number_store(to, cs_zigzag((int64_t)(record->posted - record->sent)));
    }
    buf->count = (size_t)(to - buf->at);
}

/* Reads the next message into *record, which must hold the one before it, or zeros. */
void cs_message_record_get(struct cs_cursor *in, size_t groups, struct cs_message_record *record);

#endif
