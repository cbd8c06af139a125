#include "formats/journal/replay.h"

#include "formats/journal/events.h"

/* A description, in the form that the marks of its calls have. */
struct slot {
    struct cs_collective_mark collective;
    uint32_t series; /* CS_NONE unless it is a collective that we know */
    bool blocking;
};

struct series {
    uint64_t next;
    const struct cs_ranges *whole; /* NULL: all */
};

struct player {
    struct cs_replay how;
    struct cs_stream_reader in;
    CS_ARRAY(struct slot) slots;
    CS_ARRAY(struct series) series;
    struct cs_map series_by_key;
    CS_ARRAY(struct cs_mark) marks;
    struct cs_call_event event;
    struct cs_mark own; /* of a blocking collective */
    uint64_t number;    /* from a NUMBER record, plus one; else 0 */
    uint8_t polling;    /* of the next call */
    uint64_t last_enter, last_leave, now;
    struct cs_error *err;
    int status;
};

static bool out_of_memory(struct player *p)
{
    p->status = cs_fail_memory(p->err);
    return false;
}

/* Every step returns false to stop: with p->status set on a failure, and else because the record
 * refers to something that the process's journal, copied at another moment, does not have. */
static bool make_slot(struct player *p, struct cs_head head, struct cs_cursor body,
                      struct slot *slot)
{
    head.site = head.site == CS_NONE ? CS_NONE : p->how.sites[head.site];
    head.comm = head.comm == CS_NONE ? CS_NONE : p->how.comms[head.comm];
    if (head.comm == CS_NONE) {
        head = cs_head_plain(head.op, head.site);
        body = cs_cursor_over(NULL, 0);
    }
    *slot = (struct slot){.collective = {.head = head, .follows = true}, .series = CS_NONE};
    if (p->how.writer)
        slot->collective.description = cs_writer_describe(p->how.writer, &head, body);
    if (head.comm == CS_NONE || !cs_op_is_collective(head.op))
        return true;
    const uint64_t *series = cs_map_at(
        &p->series_by_key, cs_series_key(head.comm, head.op, head.instance), p->series.count);
    if (!series)
        return out_of_memory(p);
    slot->series = (uint32_t)*series;
    slot->blocking = cs_op_is_blocking_collective(head.op);
    return *series < p->series.count ||
           CS_PUSH(p->series,
                   (struct series){0, p->how.whole_calls ? p->how.whole_calls(p->how.data, &head)
                                                         : NULL}) ||
           out_of_memory(p);
}

static bool add_description(struct player *p, struct cs_cursor in)
{
    struct cs_head head;
    struct slot slot;
    cs_head_get(&in, p->how.comm_count, p->how.site_count, &head);
    return !in.failed && p->slots.count < CS_SLOTS && make_slot(p, head, in, &slot) &&
           (CS_PUSH(p->slots, slot) || out_of_memory(p));
}

static inline void fill_mark(struct player *p, const struct slot *slot, struct cs_mark *mark)
{
    struct series *series = &p->series.at[slot->series];
    const uint64_t number = p->number ? p->number - 1 : series->next;
    mark->collective = slot->collective;
    mark->collective.plain = series->whole && !cs_ranges_have(series->whole, number);
    mark->collective.follows = !p->number;
    mark->collective.number = number;
    series->next = mark->kind == CS_MARK_COMPLETED ? series->next : number + 1;
}

static inline struct cs_mark *add_mark(struct player *p)
{
    return CS_RESERVE(p->marks, p->marks.count + 1) || out_of_memory(p)
               ? &p->marks.at[p->marks.count++]
               : NULL;
}

static inline bool add_collective(struct player *p, uint8_t kind, const struct slot *slot,
                                  uint64_t request)
{
    struct cs_mark *mark = slot->series == CS_NONE ? NULL : add_mark(p);
    if (mark) {
        mark->kind = kind;
        mark->request = request;
        fill_mark(p, slot, mark);
    }
    p->number = 0;
    return p->status == 0;
}

/* Counters of different cores may disagree by a few ticks, and OTF2 forbids going back. */
static inline uint64_t time_of(struct player *p, uint64_t ticks)
{
    const uint64_t time = cs_clock_apply(&p->how.clock, ticks);
    return p->now = (int64_t)time > (int64_t)p->now ? time : p->now;
}

static inline bool deliver(struct player *p, const struct cs_call_event *event)
{
    p->status = p->how.writer ? cs_writer_event(p->how.writer, event, p->err)
                              : p->how.handler(p->how.data, event, p->err);
    return p->status == 0;
}

static inline bool play_call_event(struct player *p, const struct slot *slot, uint64_t enter,
                                   uint64_t leave)
{
    struct cs_call_event *event = &p->event;
    if (slot->blocking)
        fill_mark(p, slot, &p->own);
    event->marks = slot->blocking ? &p->own : p->marks.at;
    event->mark_count = slot->blocking ? 1 : p->marks.count;
    event->region = slot->collective.head.op;
    event->description = slot->collective.description;
    event->polling = p->polling;
    p->polling = CS_POLL_NONE;
    event->enter = time_of(p, enter);
    event->leave = time_of(p, leave);
    p->last_enter = enter;
    p->last_leave = leave;
    p->number = p->marks.count = 0;
    return deliver(p, event);
}

static bool play_tool(struct player *p, uint64_t start, uint64_t end)
{
    struct cs_call_event event = {
        time_of(p, start), 0, CS_REGION_TOOL, CS_NONE, CS_NONE, false, CS_POLL_NONE, 0, NULL};
    event.leave = time_of(p, end);
    return deliver(p, &event);
}

static inline uint64_t amount_of(const struct player *p, const uint64_t *words)
{
    return (p->number ? p->number - 1 : 0) << 32 | (uint32_t)words[1];
}

static bool add_handle_mark(struct player *p, uint32_t kind, uint64_t request,
                            const uint64_t *words)
{
    if (kind >= CS_MARK_KINDS || words[0] >> 32 >= p->how.handle_count)
        return false;
    const struct cs_replay_handle handle = p->how.handles[words[0] >> 32];
    const uint32_t peer = (uint32_t)words[0], flags = (uint32_t)(words[1] >> 32) % CS_IO_FLAGS;
    const uint64_t amount = amount_of(p, words);
    struct cs_mark *mark = handle.comm == CS_NONE ? NULL : add_mark(p);
    p->number = 0;
    if (!mark)
        return p->status == 0;
    mark->kind = (uint8_t)kind;
    mark->request = request;
    if (kind == CS_MARK_SYNC)
        mark->sync = (struct cs_sync_mark){handle.comm, handle.index, amount};
    else if (cs_mark_has_transfer(mark))
        mark->message = (struct cs_message_mark){handle.comm, peer, handle.index, amount};
    else if (cs_mark_has_epoch(mark))
        mark->epoch = (struct cs_epoch_mark){handle.comm, peer, handle.index};
    else
        mark->io = (struct cs_io_mark){handle.comm, flags, handle.index, amount};
    return peer != CS_NONE || !cs_mark_has_transfer(mark);
}

/* `words` is NULL for a mark that has only a request. */
static inline bool add_message(struct player *p, uint32_t kind, uint64_t request,
                               const uint64_t *words)
{
    if (kind > (words ? CS_MARK_PROBED : CS_MARK_CANCELLED) || kind == CS_MARK_STARTED ||
        kind == CS_MARK_COLLECTIVE || kind == CS_MARK_COMPLETED ||
        (words && words[0] >> 32 >= p->how.comm_count))
        return false;
    const uint32_t comm = words ? p->how.comms[words[0] >> 32] : 0;
    struct cs_mark *mark = comm == CS_NONE ? NULL : add_mark(p);
    if (mark) {
        mark->kind = (uint8_t)kind;
        mark->request = request;
        mark->message.comm = comm;
        mark->message.peer = words ? (uint32_t)words[0] : 0;
        mark->message.tag = words ? (uint32_t)(words[1] >> 32) : 0;
        mark->message.bytes = words ? amount_of(p, words) : 0;
    }
    p->number = 0;
    return p->status == 0;
}

static inline enum cs_record kind_of(uint64_t word)
{
    return word & ((1U << CS_KIND_BITS) - 1);
}

static inline uint32_t index_of(uint64_t word)
{
    return word >> CS_KIND_BITS & (CS_SLOTS - 1);
}

static inline struct cs_interval short_call_ticks(uint64_t word, uint64_t last_leave)
{
    const uint64_t rest = word >> CS_REST_SHIFT;
    const uint64_t enter = last_leave + (rest & ((1U << CS_GAP_BITS) - 1));
    return (struct cs_interval){enter, enter + (rest >> CS_GAP_BITS)};
}

/* Plays the short call at hand, and those right after it that have the same description. When
 * blocking collectives only get written, and all members have them, their numbers do not matter. */
static inline bool play_short_calls(struct player *p)
{
    enum { MOST = 64 };
    const uint64_t *at = p->in.at++, first = *at;
    if (index_of(first) >= p->slots.count)
        return false;
    struct slot *slot = &p->slots.at[index_of(first)];
    struct cs_interval ticks = short_call_ticks(first, p->last_leave), times[MOST];
    if (!slot->blocking || p->number || !p->how.writer || p->how.whole_calls)
        return play_call_event(p, slot, ticks.enter, ticks.leave);
    const size_t most = CS_MIN((size_t)(p->in.end - at), MOST);
    size_t count = 0;
    ticks.leave = p->last_leave;
    do {
        ticks = short_call_ticks(at[count], ticks.leave);
        times[count].enter = time_of(p, ticks.enter);
        times[count].leave = time_of(p, ticks.leave);
    } while (++count < most && !((at[count] ^ first) & ((1U << CS_REST_SHIFT) - 1)));
    p->in.at = at + count;
    p->last_enter = ticks.enter;
    p->last_leave = ticks.leave;
    p->marks.count = 0;
    return (p->status =
                cs_writer_repeats(p->how.writer, &slot->collective, times, count, p->err)) == 0;
}

static inline bool play_record(struct player *p, const uint64_t *words)
{
    const uint32_t index = index_of(words[0]);
    const uint64_t rest = words[0] >> CS_REST_SHIFT;
    struct slot *slot = index < p->slots.count ? &p->slots.at[index] : NULL;
    switch (kind_of(words[0])) {
    case CS_RECORD_CALL:
        return slot && play_call_event(p, slot, words[1], words[2]);
    case CS_RECORD_NUMBER:
        p->number = rest + 1;
        return true;
    case CS_RECORD_STARTED:
        return slot && add_collective(p, CS_MARK_STARTED, slot, rest);
    case CS_RECORD_COMPLETED:
        p->number = words[1] + 1;
        return slot && add_collective(p, CS_MARK_COMPLETED, slot, rest);
    case CS_RECORD_REQUEST:
        if (index != CS_POLLING_NOTE)
            return add_message(p, index, rest, NULL);
        p->polling = (uint8_t)rest;
        return rest < CS_POLLINGS;
    case CS_RECORD_MESSAGE:
        return index < CS_MARK_SYNC ? add_message(p, index, rest, words + 1)
                                    : add_handle_mark(p, index, rest, words + 1);
    case CS_RECORD_DESCRIPTION:
        return add_description(p, cs_cursor_over(words + 1, rest));
    case CS_RECORD_FORGET:
        p->slots.count = 0;
        return true;
    case CS_RECORD_TOOL:
        return play_tool(p, words[1], words[2]);
    default:
        return kind_of(words[0]) >= CS_RECORD_RESERVED;
    }
}

static inline size_t record_words(uint64_t first)
{
    static const uint8_t further[1 << CS_KIND_BITS] = {[CS_RECORD_CALL] = 2,
                                                       [CS_RECORD_COMPLETED] = 1,
                                                       [CS_RECORD_MESSAGE] = 2,
                                                       [CS_RECORD_TOOL] = 2};
    const enum cs_record kind = kind_of(first);
    const bool sized = kind == CS_RECORD_DESCRIPTION || kind >= CS_RECORD_RESERVED;
    return 1 + (sized ? ((first >> CS_REST_SHIFT) + 7) / 8 : further[kind]);
}

/* Plays the call that the thread never returned from. */
static void play_open_call(struct player *p, const struct cs_open_call *call)
{
    const uint32_t comm = (uint32_t)(call->comm_and_site >> 32),
                   site = (uint32_t)call->comm_and_site;
    if (!call->ticks || call->ticks == p->last_enter || call->op >= CS_OPS ||
        (comm != CS_NONE && comm >= p->how.comm_count) ||
        (site != CS_NONE && site >= p->how.site_count))
        return;
    struct cs_head head = cs_head_plain((uint32_t)call->op, site);
    head.comm = cs_op_is_blocking_collective(head.op) ? comm : CS_NONE;
    head.flags = CS_NO_COUNTS;
    struct slot slot;
    p->marks.count = 0;
    p->polling = CS_POLL_NONE;
    p->event.unfinished = true;
    p->number = call->number + 1;
    if (make_slot(p, head, cs_cursor_over(NULL, 0), &slot))
        play_call_event(p, &slot, call->ticks, call->ticks);
}

int cs_replay_thread(const struct cs_replay *replay, struct cs_journals *journals, uint32_t rank,
                     uint32_t thread, bool *damaged, struct cs_error *err)
{
    struct player state = {.how = *replay,
                           .event.caller = CS_NONE,
                           .own.kind = CS_MARK_COLLECTIVE,
                           .err = err},
                  *p = &state;
    if (cs_journals_open(journals, rank, thread + 1, &p->in, err) < 0)
        return -1;
    bool going = true;
    while (going && cs_stream_need(&p->in, 1)) {
        if (CS_LIKELY(kind_of(p->in.at[0]) == CS_RECORD_SHORT_CALL)) {
            going = play_short_calls(p);
            continue;
        }
        const size_t words = record_words(p->in.at[0]);
        if (!cs_stream_need(&p->in, words))
            break;
        p->in.at += words;
        going = play_record(p, p->in.at - words);
    }
    if (p->in.starved)
        out_of_memory(p);
    else if (going)
        play_open_call(p, &p->in.entry);
    *damaged = *damaged || !going || p->in.damaged;
    cs_stream_reader_close(&p->in);
    cs_map_free(&p->series_by_key);
    free(p->slots.at);
    free(p->series.at);
    free(p->marks.at);
    return p->status;
}
