#include "analyzer/replay/steps.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/replay/needs.h"
#include "analyzer/trace/match.h"
#include "formats/base/hash.h"

/* The series of collective calls on windows and files have this in place of an operation. */
enum { SYNC_OP = 0xff };

enum request_kind { SENDING, RECEIVING, COLLECTING, REQUEST_KINDS };

/* An operation whose steps are not all complete yet. */
struct operation {
    struct cs_step_address start, end;
    struct cs_step_key key;
    struct cs_message_mark message;
    uint64_t posted;    /* how many receives the rank had posted before */
    uint32_t needs;     /* of a collective, in cs_step_maker.needs */
    uint32_t next;      /* in the list of free ones, or in the ring of a channel's probes */
    bool takes_message; /* a probe after which no other can find the same message */
};

/* What is known of a collective from its description. */
struct needs {
    size_t offset, size; /* in cs_step_maker.need_bytes */
    uint32_t series;     /* in cs_step_maker.series; CS_NONE if the rank is alone in it */
};

struct tally {
    uint64_t hash, count;
    enum cs_tally_kind kind;
};

struct cs_step_maker {
    const struct cs_defs *defs;
    uint32_t rank;
    struct cs_matcher messages;
    /* Another tool's archive tells what a nonblocking collective is only when it completes. It is
     * numbered in the order of the starts, just as a receive is. */
    struct cs_matcher collectives;
    CS_ARRAY(struct operation) operations;
    uint32_t first_free;
    struct cs_map requests; /* the operation, by request and kind */
    struct cs_map probes;   /* by channel: the last of the ring of probes that have no key yet */
    uint64_t posted;
    struct cs_step_key sent; /* of the send that the matcher has just numbered */
    CS_ARRAY(struct tally) channels, series;
    struct cs_map series_by_key;
    CS_ARRAY(struct needs) needs; /* by description, for one thread after the other */
    CS_ARRAY(size_t) first_needs; /* by thread */
    struct cs_buf need_bytes, scratch;
    struct cs_spans spans;
};

static uint32_t add_operation(struct cs_step_maker *m, struct cs_step_address start)
{
    uint32_t index = m->first_free;
    if (index == CS_NONE) {
        cs_xalloc_check(CS_RESERVE(m->operations, m->operations.count + 1));
        index = (uint32_t)m->operations.count++;
    } else {
        m->first_free = m->operations.at[index].next;
    }
    m->operations.at[index].start = start;
    m->operations.at[index].posted = m->posted;
    return index;
}

static void drop_operation(struct cs_step_maker *m, uint32_t index)
{
    m->operations.at[index].next = m->first_free;
    m->first_free = index;
}

static struct operation *open_request(struct cs_step_maker *m, const struct cs_mark *mark,
                                      enum request_kind kind, struct cs_step_address start)
{
    uint64_t *known =
        cs_xalloc(cs_map_at(&m->requests, mark->request * REQUEST_KINDS + kind, CS_NONE));
    if (*known != CS_NONE) /* the program freed the earlier one */
        drop_operation(m, (uint32_t)*known);
    *known = add_operation(m, start);
    return &m->operations.at[*known];
}

/* Returns the operation, which the caller must drop, or CS_NONE if its start was not recorded. */
static uint32_t close_request(struct cs_step_maker *m, const struct cs_mark *mark,
                              enum request_kind kind)
{
    const uint64_t *known = cs_map_find(&m->requests, mark->request * REQUEST_KINDS + kind);
    if (!known)
        return CS_NONE;
    const uint32_t index = (uint32_t)*known;
    cs_map_remove(&m->requests, known);
    return index;
}

static void match(struct cs_step_maker *m, struct cs_matcher *matcher, const struct cs_mark *mark,
                  uint64_t label)
{
    cs_matcher_add(matcher, m->rank, &(struct cs_call_event){.mark_count = 1, .marks = mark},
                   label);
}

static void set_key(struct cs_step_address step, struct cs_step_key key)
{
    cs_script_patch(step, 1, &key, sizeof key);
}

static uint64_t channel_key(const struct cs_message_mark *message)
{
    return cs_hash_number((uint64_t)message->comm << 32 | message->peer, message->tag);
}

/* A probe finds the message of the next receive that is posted on its channel. */
static void add_probe(struct cs_step_maker *m, struct cs_script_writer *script,
                      const struct cs_mark *mark, uint32_t op)
{
    const uint32_t index =
        add_operation(m, cs_script_add_step(script, CS_STEP_PROBED, (struct cs_step_key){0}));
    struct operation *probe = &m->operations.at[index];
    uint64_t *last = cs_xalloc(cs_map_at(&m->probes, channel_key(&mark->message), index));
    probe->takes_message = op == CS_OP_mprobe || op == CS_OP_improbe;
    probe->next = index;
    probe->next = m->operations.at[*last].next;
    m->operations.at[*last].next = index;
    *last = index;
}

static void number_probes(struct cs_step_maker *m, const struct operation *receive,
                          struct cs_step_key key)
{
    const uint64_t *last = cs_map_find(&m->probes, channel_key(&receive->message));
    for (bool more = last; more;) {
        const uint32_t first = m->operations.at[*last].next;
        const struct operation *probe = &m->operations.at[first];
        if (probe->posted > receive->posted)
            break;
        set_key(probe->start, key);
        more = first != *last && !probe->takes_message;
        m->operations.at[*last].next = probe->next;
        if (first == *last)
            cs_map_remove(&m->probes, last);
        drop_operation(m, first);
    }
}

static void number_message(void *data, const struct cs_message_end *end)
{
    struct cs_step_maker *m = data;
    if (end->channel_index == m->channels.count)
        CS_ADD(m->channels, (struct tally){.hash = cs_message_id(end) - end->number,
                                           .kind = end->direction == CS_SEND ? CS_TALLY_SENDS
                                                                             : CS_TALLY_RECEIVES});
    struct tally *channel = &m->channels.at[end->channel_index];
    const struct cs_step_key key = {channel->hash + end->number, (uint32_t)end->number};
    channel->count++;
    if (end->direction == CS_SEND) {
        m->sent = key;
        return;
    }
    const struct operation *receive = &m->operations.at[end->label];
    set_key(receive->start, key);
    set_key(receive->end, key);
    if (m->probes.count)
        number_probes(m, receive, key);
    drop_operation(m, (uint32_t)end->label);
}

static void put_message(struct cs_script_writer *script, const struct cs_message_mark *message)
{
    cs_put(&script->bytes, message->comm);
    cs_put(&script->bytes, message->peer);
    cs_put(&script->bytes, message->bytes);
}

static void start_send(struct cs_step_maker *m, struct cs_script_writer *script,
                       const struct cs_mark *mark)
{
    match(m, &m->messages, mark, 0);
    const struct cs_step_address step = cs_script_add_step(script, CS_STEP_SEND, m->sent);
    put_message(script, &mark->message);
    open_request(m, mark, SENDING, step)->key = m->sent;
}

static void complete_send(struct cs_step_maker *m, struct cs_script_writer *script,
                          const struct cs_mark *mark)
{
    const uint32_t index = close_request(m, mark, SENDING);
    if (index == CS_NONE)
        return;
    cs_script_patch(m->operations.at[index].start, 0, &(uint8_t){CS_STEP_OPEN_SEND}, 1);
    cs_script_add_step(script, CS_STEP_SENT, m->operations.at[index].key);
    drop_operation(m, index);
}

static void post_receive(struct cs_step_maker *m, struct cs_script_writer *script,
                         const struct cs_mark *mark)
{
    open_request(m, mark, RECEIVING,
                 cs_script_add_step(script, CS_STEP_POST, (struct cs_step_key){0}));
    m->posted++;
    if (mark->kind == CS_MARK_IRECV_POSTED)
        match(m, &m->messages, mark, 0);
}

static void complete_receive(struct cs_step_maker *m, struct cs_script_writer *script,
                             const struct cs_mark *mark)
{
    uint32_t index = close_request(m, mark, RECEIVING);
    if (index == CS_NONE)
        index = add_operation(m, (struct cs_step_address){0});
    struct operation *receive = &m->operations.at[index];
    receive->end = cs_script_add_step(script, CS_STEP_RECEIVED, (struct cs_step_key){0});
    receive->message = mark->message;
    put_message(script, &mark->message);
    match(m, &m->messages, mark, index);
}

static void cancel(struct cs_step_maker *m, const struct cs_mark *mark)
{
    for (enum request_kind kind = SENDING; kind <= RECEIVING; kind++) {
        const uint32_t index = close_request(m, mark, kind);
        if (index != CS_NONE)
            drop_operation(m, index);
    }
    match(m, &m->messages, mark, 0);
}

/* Returns CS_NONE if the communicator has nobody to wait for. */
static uint32_t find_series(struct cs_step_maker *m, uint32_t comm, uint32_t op, uint32_t instance)
{
    if (comm != CS_NONE && cs_comm_size(m->defs, &m->defs->comms.at[comm]) < 2)
        return CS_NONE;
    const uint64_t key = cs_series_key(comm, op, instance);
    const uint64_t index =
        *(uint64_t *)cs_xalloc(cs_map_at(&m->series_by_key, key, m->series.count));
    if (index == m->series.count)
        CS_ADD(m->series, (struct tally){.hash = cs_hash_number(key, 0), .kind = CS_TALLY_SERIES});
    return (uint32_t)index;
}

static struct cs_step_key count_call(struct cs_step_maker *m, uint32_t index, uint64_t number)
{
    if (index == CS_NONE)
        return (struct cs_step_key){0};
    struct tally *series = &m->series.at[index];
    series->count = CS_MAX(series->count, number + 1);
    return (struct cs_step_key){series->hash + number, (uint32_t)number};
}

static struct cs_step_address add_join(struct cs_script_writer *script, enum cs_step_kind kind,
                                       struct cs_step_key key, uint32_t comm)
{
    const struct cs_step_address step = cs_script_add_step(script, kind, key);
    cs_put_bytes(&script->bytes, &comm, sizeof comm);
    cs_xalloc_check(!script->bytes.failed); /* it may be overwritten */
    return step;
}

static struct cs_step_address add_leave(struct cs_script_writer *script, struct cs_step_key key,
                                        const uint8_t *needs, size_t size)
{
    const struct cs_step_address step = cs_script_add_step(script, CS_STEP_LEAVE, key);
    cs_put_blob(&script->bytes, needs, size);
    return step;
}

/* A blocking call has no request, and is kept under one that no program has. */
static const struct cs_mark *as_request(const struct cs_mark *mark, size_t place,
                                        struct cs_mark *copy)
{
    *copy = *mark;
    copy->request = UINT64_MAX / REQUEST_KINDS - 1 - place;
    return copy;
}

static struct cs_step_key join_described(struct cs_step_maker *m, struct cs_script_writer *script,
                                         const struct cs_collective_mark *call, size_t needs)
{
    const bool partial = call->plain && cs_ops[call->head.op].flow != CS_FLOW_NEIGHBORS;
    const struct cs_step_key key = count_call(m, m->needs.at[needs].series, call->number);
    add_join(script, partial ? CS_STEP_JOIN_SOME : CS_STEP_JOIN, key, call->head.comm);
    return key;
}

static void leave_described(struct cs_step_maker *m, struct cs_script_writer *script,
                            struct cs_step_key key, size_t index)
{
    const struct needs *needs = &m->needs.at[index];
    add_leave(script, key, m->need_bytes.at + needs->offset, needs->size);
}

static struct cs_step_address leave_foreign(struct cs_step_maker *m,
                                            struct cs_script_writer *script, struct cs_step_key key,
                                            const struct cs_head *head)
{
    m->scratch.count = 0;
    cs_needs_put(&m->scratch, m->defs, m->rank, head, cs_cursor_over(NULL, 0), &m->spans);
    return add_leave(script, key, m->scratch.at, m->scratch.count);
}

static void add_blocking(struct cs_step_maker *m, struct cs_script_writer *script, uint32_t thread,
                         const struct cs_collective_mark *call, bool returns)
{
    if (call->description != CS_NONE) {
        const size_t needs = m->first_needs.at[thread] + call->description;
        const struct cs_step_key key = join_described(m, script, call, needs);
        if (returns)
            leave_described(m, script, key, needs);
    } else if (call->head.comm != CS_NONE) {
        const struct cs_step_key key =
            count_call(m, find_series(m, call->head.comm, call->head.op, 0), call->number);
        add_join(script, CS_STEP_JOIN, key, call->head.comm);
        if (returns)
            leave_foreign(m, script, key, &call->head);
    }
}

static void start_collective(struct cs_step_maker *m, struct cs_script_writer *script,
                             uint32_t thread, const struct cs_mark *mark)
{
    if (mark->collective.description == CS_NONE) {
        open_request(m, mark, COLLECTING,
                     add_join(script, CS_STEP_JOIN, (struct cs_step_key){0}, 0))
            ->needs = CS_NONE;
        match(m, &m->collectives,
              &(struct cs_mark){.kind = CS_MARK_IRECV_POSTED, .request = mark->request}, 0);
        return;
    }
    const size_t needs = m->first_needs.at[thread] + mark->collective.description;
    struct operation *call = open_request(m, mark, COLLECTING, (struct cs_step_address){0});
    call->key = join_described(m, script, &mark->collective, needs);
    call->needs = (uint32_t)needs;
}

static void complete_collective(struct cs_step_maker *m, struct cs_script_writer *script,
                                const struct cs_mark *mark)
{
    const uint32_t index = close_request(m, mark, COLLECTING);
    if (index == CS_NONE)
        return;
    struct operation *call = &m->operations.at[index];
    const struct cs_head *head = &mark->collective.head;
    if (call->needs == CS_NONE && head->comm != CS_NONE) {
        call->end = leave_foreign(m, script, (struct cs_step_key){0}, head);
        match(m, &m->collectives,
              &(struct cs_mark){.kind = CS_MARK_IRECV,
                                .request = mark->request,
                                .message = {.comm = head->comm, .tag = head->op}},
              index);
        cs_matcher_flush(&m->collectives);
        return;
    }
    if (call->needs != CS_NONE)
        leave_described(m, script, call->key, call->needs);
    drop_operation(m, index);
}

static void number_collective(void *data, const struct cs_message_end *end)
{
    struct cs_step_maker *m = data;
    const struct operation *call = &m->operations.at[end->label];
    const struct cs_step_key key =
        count_call(m, find_series(m, end->channel.comm, end->channel.tag, 0), end->number);
    set_key(call->start, key);
    cs_script_patch(call->start, 1 + sizeof key, &end->channel.comm, sizeof end->channel.comm);
    set_key(call->end, key);
    drop_operation(m, (uint32_t)end->label);
}

static struct cs_step_key sync_key(struct cs_step_maker *m, const struct cs_sync_mark *sync)
{
    return count_call(m, find_series(m, sync->comm, SYNC_OP, sync->series), sync->number);
}

static void leave_together(struct cs_step_maker *m, struct cs_script_writer *script,
                           struct cs_step_key key)
{
    m->scratch.count = 0;
    cs_needs_put_together(&m->scratch);
    add_leave(script, key, m->scratch.at, m->scratch.count);
}

static void add_entry_steps(struct cs_step_maker *m, struct cs_script_writer *script,
                            uint32_t thread, const struct cs_call_event *event)
{
    struct cs_mark copy;
    for (size_t i = 0; i < event->mark_count; i++) {
        const struct cs_mark *mark = &event->marks[i];
        if (mark->kind == CS_MARK_ISEND)
            start_send(m, script, mark);
        else if (mark->kind == CS_MARK_IRECV_POSTED)
            post_receive(m, script, mark);
        else if (mark->kind == CS_MARK_SEND)
            start_send(m, script, as_request(mark, i, &copy));
        else if (mark->kind == CS_MARK_RECV && !event->unfinished)
            post_receive(m, script, as_request(mark, i, &copy));
        else if (mark->kind == CS_MARK_STARTED)
            start_collective(m, script, thread, mark);
        else if (mark->kind == CS_MARK_SYNC && mark->sync.comm != CS_NONE)
            add_join(script, CS_STEP_JOIN, sync_key(m, &mark->sync), mark->sync.comm);
    }
}

static void add_exit_steps(struct cs_step_maker *m, struct cs_script_writer *script,
                           const struct cs_call_event *event)
{
    struct cs_mark copy;
    for (size_t i = 0; i < event->mark_count; i++) {
        const struct cs_mark *mark = &event->marks[i];
        if (mark->kind == CS_MARK_ISEND_DONE)
            complete_send(m, script, mark);
        else if (mark->kind == CS_MARK_IRECV)
            complete_receive(m, script, mark);
        else if (mark->kind == CS_MARK_SEND)
            complete_send(m, script, as_request(mark, i, &copy));
        else if (mark->kind == CS_MARK_RECV)
            complete_receive(m, script, as_request(mark, i, &copy));
        else if (mark->kind == CS_MARK_COMPLETED)
            complete_collective(m, script, mark);
        else if (mark->kind == CS_MARK_PROBED)
            add_probe(m, script, mark, m->defs->regions.at[event->region].op);
        else if (mark->kind == CS_MARK_CANCELLED)
            cancel(m, mark);
        else if (mark->kind == CS_MARK_SYNC && mark->sync.comm != CS_NONE)
            leave_together(m, script, sync_key(m, &mark->sync));
    }
    cs_matcher_flush(&m->messages);
}

void cs_step_maker_add(struct cs_step_maker *m, struct cs_script_writer *script, uint32_t thread,
                       const struct cs_call_event *event)
{
    if (event->mark_count == 1 && event->marks->kind == CS_MARK_COLLECTIVE) {
        add_blocking(m, script, thread, &event->marks->collective, !event->unfinished);
        return;
    }
    add_entry_steps(m, script, thread, event);
    const uint8_t kind = event->mark_count == 1 ? event->marks->kind : CS_MARK_KINDS;
    if (!event->unfinished && kind != CS_MARK_ISEND && kind != CS_MARK_IRECV_POSTED)
        add_exit_steps(m, script, event);
}

void cs_step_maker_finalize(struct cs_step_maker *m, struct cs_script_writer *script, bool returns)
{
    const uint32_t series = find_series(m, CS_NONE, CS_OP_finalize, 0);
    const struct cs_step_key key = count_call(m, series, m->series.at[series].count);
    add_join(script, CS_STEP_JOIN, key, CS_NONE);
    if (returns)
        leave_together(m, script, key);
}

void cs_step_maker_describe(struct cs_step_maker *m, const struct cs_descriptions *descriptions)
{
    CS_ADD(m->first_needs, m->needs.count);
    CS_EACH (description, *descriptions) {
        const struct cs_head *head = &description->head;
        struct needs needs = {.offset = m->need_bytes.count, .series = CS_NONE};
        if (description->series != CS_NONE && cs_op_is_collective(head->op)) {
            needs.series = find_series(m, head->comm, head->op, head->instance);
            cs_needs_put(&m->need_bytes, m->defs, m->rank, head, description->body, &m->spans);
        }
        needs.size = m->need_bytes.count - needs.offset;
        CS_ADD(m->needs, needs);
    }
    cs_xalloc_check(!m->need_bytes.failed);
}

void cs_step_maker_begin_rank(struct cs_step_maker *m, uint32_t rank)
{
    m->rank = rank;
    m->first_free = CS_NONE;
    m->operations.count = m->channels.count = m->series.count = 0;
    m->needs.count = m->first_needs.count = m->need_bytes.count = 0;
    cs_map_clear(&m->requests);
    cs_map_clear(&m->probes);
    cs_map_clear(&m->series_by_key);
}

static void put_tally(struct cs_buf *buf, const struct tally *tally)
{
    cs_put_bytes(buf, &tally->hash, sizeof tally->hash);
    cs_put(buf, tally->kind);
    cs_put(buf, tally->count);
}

void cs_step_maker_end_rank(struct cs_step_maker *m, struct cs_buf *tallies)
{
    cs_matcher_end_rank(&m->messages);
    cs_matcher_end_rank(&m->collectives);
    cs_xalloc_check(!m->scratch.failed);
    CS_EACH (tally, m->channels)
        put_tally(tallies, tally);
    CS_EACH (tally, m->series)
        put_tally(tallies, tally);
}

struct cs_step_maker *cs_step_maker_create(const struct cs_defs *defs)
{
    struct cs_step_maker *m = CS_NEW(struct cs_step_maker, 0);
    m->defs = defs;
    m->messages = (struct cs_matcher){.defs = defs, .handle = number_message, .data = m};
    m->collectives = (struct cs_matcher){.defs = defs, .handle = number_collective, .data = m};
    return m;
}

void cs_step_maker_free(struct cs_step_maker *m)
{
    cs_matcher_free(&m->messages);
    cs_matcher_free(&m->collectives);
    cs_map_free(&m->requests);
    cs_map_free(&m->probes);
    cs_map_free(&m->series_by_key);
    cs_buf_free(&m->need_bytes);
    cs_buf_free(&m->scratch);
    free(m->operations.at);
    free(m->channels.at);
    free(m->series.at);
    free(m->needs.at);
    free(m->first_needs.at);
    free(m->spans.at);
    free(m);
}
