#include "analyzer/trace/match.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/hash.h"
#include "formats/model/peers.h"

/* Refusals are remembered to save asking again, but only while the table is this small. */
enum { MOST_REMEMBERED = 1 << 12 };

struct cs_channel_count {
    struct cs_channel channel;
    uint64_t ends;
};

/* An end that has no number yet. */
struct recorded_end {
    struct cs_message_mark message;
    uint64_t enter, leave, label;
};

struct cs_held_receive {
    enum { OPEN, COMPLETED, CANCELLED } state;
    uint64_t request;        /* while it is open */
    struct recorded_end end; /* once it has completed */
};

int cs_channel_compare(const struct cs_channel *a, const struct cs_channel *b)
{
    if (a->comm != b->comm)
        return CS_ORDER(a->comm, b->comm);
    if (a->sender != b->sender)
        return CS_ORDER(a->sender, b->sender);
    return a->receiver != b->receiver ? CS_ORDER(a->receiver, b->receiver)
                                      : CS_ORDER(a->tag, b->tag);
}

uint64_t cs_message_id(const struct cs_message_end *end)
{
    const struct cs_channel *channel = &end->channel;
    const uint64_t ranks = cs_hash_number((uint64_t)channel->sender << 32 | channel->receiver, 0);
    return cs_hash_number((uint64_t)channel->comm << 32 | channel->tag, ranks) + end->number;
}

/* Returns the index of the new channel, or CS_NONE if it is not wanted. */
static uint32_t add_channel(struct cs_matcher *m, const struct cs_message_mark *message,
                            uint32_t tag, enum cs_direction direction)
{
    const uint32_t peer = cs_peer_rank(m->defs, m->rank, message);
    const struct cs_channel channel = {.comm = message->comm,
                                       .sender = direction == CS_SEND ? m->rank : peer,
                                       .receiver = direction == CS_SEND ? peer : m->rank,
                                       .tag = tag};
    if (m->accept && !m->accept(m->data, &channel, direction))
        return CS_NONE;
    CS_ADD(m->channels, (struct cs_channel_count){channel, 0});
    return (uint32_t)m->channels.count - 1;
}

static inline uint32_t find_channel(struct cs_matcher *m, const struct cs_message_mark *message,
                                    enum cs_direction direction)
{
    const uint32_t tag = m->rule == CS_MATCH_POSTED ? message->tag : 0;
    const uint64_t untagged =
        (uint64_t)message->comm << 32 | (uint64_t)message->peer << 1 | direction;
    const uint64_t key = tag ? cs_hash_number(untagged, cs_hash_number(tag, 0)) : untagged;
    const uint64_t *known = cs_map_find(&m->channel_indexes, key);
    if (CS_LIKELY(known))
        return (uint32_t)*known;
    const uint32_t index = add_channel(m, message, tag, direction);
    if (index != CS_NONE || m->channel_indexes.count < MOST_REMEMBERED)
        cs_xalloc(cs_map_add(&m->channel_indexes, key, index));
    return index;
}

static inline void number_end(struct cs_matcher *m, const struct recorded_end *end,
                              enum cs_direction direction)
{
    const uint32_t index = find_channel(m, &end->message, direction);
    if (index == CS_NONE)
        return;
    struct cs_channel_count *count = &m->channels.at[index];
    m->handle(m->data, &(struct cs_message_end){.channel = count->channel,
                                                .number = count->ends++,
                                                .direction = direction,
                                                .channel_index = index,
                                                .bytes = end->message.bytes,
                                                .enter = end->enter,
                                                .leave = end->leave,
                                                .label = end->label});
}

static void post_receive(struct cs_matcher *m, uint64_t request)
{
    uint64_t *place = cs_xalloc(cs_map_at(&m->held_by_request, request, 0));
    *place = m->removed + m->held.count;
    CS_ADD(m->held, (struct cs_held_receive){.state = OPEN, .request = request});
}

/* Puts the receive in the place that it got when it was posted, or else last. */
static void finish_receive(struct cs_matcher *m, const struct cs_mark *mark,
                           struct cs_held_receive receive)
{
    const uint64_t *place =
        mark->kind == CS_MARK_RECV ? NULL : cs_map_find(&m->held_by_request, mark->request);
    if (place) {
        m->held.at[*place - m->removed] = receive;
        cs_map_remove(&m->held_by_request, place);
    } else {
        CS_ADD(m->held, receive);
    }
}

static inline void add_message(struct cs_matcher *m, const struct cs_mark *mark,
                               const struct recorded_end *end)
{
    if (cs_mark_receives(mark) && m->rule == CS_MATCH_POSTED)
        finish_receive(m, mark, (struct cs_held_receive){.state = COMPLETED, .end = *end});
    else
        number_end(m, end, cs_mark_sends(mark) ? CS_SEND : CS_RECV);
}

void cs_matcher_add(struct cs_matcher *m, uint32_t rank, const struct cs_call_event *event,
                    uint64_t label)
{
    m->rank = rank;
    for (size_t i = 0; i < event->mark_count; i++) {
        const struct cs_mark *mark = &event->marks[i];
        if (cs_mark_has_message(mark))
            add_message(m, mark,
                        &(struct recorded_end){mark->message, event->enter, event->leave, label});
        else if (m->rule == CS_MATCH_POSTED && mark->kind == CS_MARK_IRECV_POSTED)
            post_receive(m, mark->request);
        else if (m->rule == CS_MATCH_POSTED && mark->kind == CS_MARK_CANCELLED)
            finish_receive(m, mark, (struct cs_held_receive){.state = CANCELLED});
    }
}

/* A later receive may have taken over the request's number, and must then keep it. */
static void forget_place(struct cs_matcher *m, size_t place)
{
    const uint64_t *known = cs_map_find(&m->held_by_request, m->held.at[place].request);
    if (known && *known == m->removed + place)
        cs_map_remove(&m->held_by_request, known);
}

/* Numbers the held receives up to the first open one, or further if more than `most` would stay. */
static void release_receives(struct cs_matcher *m, size_t most)
{
    for (; m->first_held < m->held.count; m->first_held++) {
        const struct cs_held_receive *receive = &m->held.at[m->first_held];
        if (receive->state == OPEN && m->held.count - m->first_held <= most)
            break;
        if (receive->state == OPEN)
            forget_place(m, m->first_held);
        if (receive->state == COMPLETED)
            number_end(m, &receive->end, CS_RECV);
    }
    if (m->first_held && 2 * m->first_held >= m->held.count) {
        m->held.count -= m->first_held;
        memmove(m->held.at, m->held.at + m->first_held, m->held.count * sizeof *m->held.at);
        m->removed += m->first_held;
        m->first_held = 0;
    }
}

void cs_matcher_flush(struct cs_matcher *m)
{
    release_receives(m, CS_MOST_HELD_RECEIVES);
}

void cs_matcher_end_rank(struct cs_matcher *m)
{
    release_receives(m, 0);
    m->channels.count = 0;
    cs_map_clear(&m->channel_indexes);
}

void cs_matcher_free(struct cs_matcher *m)
{
    free(m->channels.at);
    free(m->held.at);
    cs_map_free(&m->channel_indexes);
    cs_map_free(&m->held_by_request);
}
