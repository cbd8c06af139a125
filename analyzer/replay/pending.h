/* The messages and collectives that are under way in a sweep, by their ids. */
#ifndef CS_PENDING_H
#define CS_PENDING_H

#include "analyzer/base/xalloc.h"
#include "analyzer/replay/joins.h"
#include "analyzer/replay/message.h"
#include "formats/model/defs.h"

struct cs_pending_message {
    uint64_t id;
    bool matched;
    bool posted[2], settled[2]; /* by direction; a settled side has no more steps */
    struct cs_post posts[2];
    struct cs_replayed_message facts;
};

struct cs_pending_call {
    uint64_t id;
    uint32_t comm;
    uint32_t entered, left; /* members */
    bool whole;             /* all members recorded it */
    struct cs_joins joins;
};

/* Set `defs`, and zero the rest. Indexes stay valid until they are removed, pointers only until the
 * next is added. */
struct cs_pending {
    const struct cs_defs *defs;
    CS_ARRAY(struct cs_pending_message) messages;
    CS_ARRAY(struct cs_pending_call) calls;

    /* private */
    struct cs_map messages_by_id, calls_by_id;
    CS_ARRAY(uint32_t) free_messages, free_calls;
    struct cs_map members; /* by group and rank */
};

void cs_pending_free(struct cs_pending *pending);

/* Returns the index of the message, which is added if it is new. */
static inline uint32_t cs_pending_message(struct cs_pending *pending, uint64_t id, bool matched)
{
    uint64_t *index = cs_xalloc(cs_map_at(&pending->messages_by_id, id, CS_NONE));
    if (*index != CS_NONE)
        return (uint32_t)*index;
    if (pending->free_messages.count) {
        *index = pending->free_messages.at[--pending->free_messages.count];
    } else {
        cs_xalloc_check(CS_RESERVE(pending->messages, pending->messages.count + 1));
        *index = pending->messages.count++;
    }
    struct cs_pending_message *message = &pending->messages.at[*index];
    message->id = id;
    message->matched = matched;
    for (enum cs_direction d = CS_SEND; d <= CS_RECV; d++) {
        message->posted[d] = message->settled[d] = false;
        message->facts.sides[d] = (struct cs_message_side){0};
    }
    return (uint32_t)*index;
}

/* Sets the message's id to 0. */
static inline void cs_pending_remove_message(struct cs_pending *pending, uint32_t index)
{
    struct cs_pending_message *message = &pending->messages.at[index];
    cs_map_remove(&pending->messages_by_id, cs_map_find(&pending->messages_by_id, message->id));
    message->id = 0;
    CS_ADD(pending->free_messages, index);
}

/* Returns the index of the call, or CS_NONE. */
static inline uint32_t cs_pending_find_call(const struct cs_pending *pending, uint64_t id)
{
    const uint64_t *index = cs_map_find(&pending->calls_by_id, id);
    return index ? (uint32_t)*index : CS_NONE;
}

/* Adds a call that nobody has entered yet. A `comm` of CS_NONE stands for all ranks. */
uint32_t cs_pending_add_call(struct cs_pending *pending, uint64_t id, uint32_t comm);

/* Sets the call's id to 0. */
void cs_pending_remove_call(struct cs_pending *pending, uint32_t index);

/* Returns the rank's place in the communicator, or CS_NONE. */
uint32_t cs_pending_member(struct cs_pending *pending, uint32_t comm, uint32_t rank);

#endif
