/* Collectives: blocking, nonblocking and persistent. */
#include "libtrace/call_cache.h"

bool cs_collective_before(struct cs_call *c)
{
    if (!cs_thread_claim(c))
        return false;
    c->communicator = cs_communicator(c->thread, c->comm);
    c->counter = c->communicator ? cs_counter(c->communicator, c->op) : NULL;
    c->checked = NULL;
    c->slot = CS_NONE;
    c->recorded = false;
    if (CS_UNLIKELY(!c->counter))
        return true;
    c->number = c->counter->next++;
    /* A persistent request is described now, whenever it will be started. */
    const bool persistent = cs_ops[c->op].traits & CS_PERSISTENT;
    if (!(c->recorded = persistent || cs_number_is_wanted(c->number)))
        return true;
    if (CS_UNLIKELY(cs_capture.settings.checksums) && c->communicator->id != CS_NONE) {
        const uint64_t start = cs_ticks();
        if ((c->checked = cs_checked_create(c)) && !persistent)
            cs_checked_before(c->checked);
        cs_journal_tool(&c->thread->journal, start, cs_ticks());
    }
    cs_call_enter(c, c->communicator->id, c->number);
    return true;
}

/* Whether the call took place, after an error. One that was refused for its arguments never reached
 * the other members, so it gives its number back. */
static bool took_place(struct cs_call *c, int result)
{
    int class = MPI_ERR_OTHER;
    PMPI_Error_class(result, &class);
    if (class == MPI_ERR_TRUNCATE)
        return true;
    if (class == MPI_ERR_ARG || class == MPI_ERR_BUFFER || class == MPI_ERR_COUNT ||
        class == MPI_ERR_TYPE || class == MPI_ERR_ROOT || class == MPI_ERR_OP ||
        class == MPI_ERR_TOPOLOGY || class == MPI_ERR_COMM)
        c->counter->next--;
    cs_capture_note_gaps();
    return false;
}

static void encode(const struct cs_layout *layout, const struct cs_head *head, struct cs_buf *bytes)
{
    bytes->count = 0;
    cs_head_put(bytes, head);
    cs_body_put(bytes, &layout->sides[CS_SEND], &layout->sides[CS_RECV]);
}

static __attribute__((noinline)) uint32_t describe(struct cs_call *c)
{
    struct cs_layout layout;
    if (!cs_layout_of(c, &layout))
        return CS_NONE;
    const struct cs_digest digest = cs_layout_digest(c, &layout);
    if ((c->slot = cs_thread_find(c->thread, digest)) != CS_NONE) {
        cs_call_cache_keep(c, &layout); /* worth it only once the call has repeated */
        return c->slot;
    }
    const struct cs_head head = cs_layout_head(c, &layout);
    encode(&layout, &head, &c->thread->scratch);
    return cs_thread_slot(c->thread, digest, &head, &c->thread->scratch);
}

static void mark_started(struct cs_thread *thread, struct cs_followed_request *request,
                         struct cs_counter *counter, uint32_t slot)
{
    struct cs_collective *collective = &request->collective;
    collective->described =
        (struct cs_described){thread->known[slot].head, thread->index, thread->era, slot};
    request->id = cs_thread_request_id(thread);
    request->active = true;
    cs_counter_journal(counter, thread, collective->number);
    cs_stream_put(&thread->journal.stream, cs_record_word(CS_RECORD_STARTED, slot, request->id));
}

static struct cs_followed_request *make_request(struct cs_call *c)
{
    struct cs_followed_request *request = cs_request_create(c, CS_REQUEST_COLLECTIVE);
    if (request) {
        request->collective.checked = c->checked;
        request->collective.number = c->number;
        c->checked = NULL;
    }
    return request;
}

/* Members may start their persistent requests in different orders, so each is a series. */
static __attribute__((noinline)) void follow_persistent(struct cs_call *c)
{
    struct cs_layout layout;
    struct cs_followed_request *request = cs_layout_of(c, &layout) ? make_request(c) : NULL;
    if (!request)
        return;
    struct cs_collective *collective = &request->collective;
    collective->described.head = cs_layout_head(c, &layout);
    collective->described.head.instance = (uint32_t)c->number;
    collective->counter = (struct cs_counter){0};
    collective->bytes = (struct cs_buf){0};
    encode(&layout, &collective->described.head, &collective->bytes);
    collective->digest = cs_digest(collective->bytes.at, collective->bytes.count);
    cs_request_follow(c, request);
}

/* Adds what a reader needs besides the call itself. Returns its description, or CS_NONE. */
static inline uint32_t mark(struct cs_call *c)
{
    const unsigned traits = cs_ops[c->op].traits;
    if (CS_UNLIKELY(traits & CS_PERSISTENT)) {
        follow_persistent(c);
        return CS_NONE;
    }
    uint32_t slot = c->slot;
    if (CS_UNLIKELY(slot == CS_NONE) && (slot = describe(c)) == CS_NONE)
        return CS_NONE;
    if (traits & CS_NONBLOCKING) {
        struct cs_followed_request *request = make_request(c);
        if (request) {
            mark_started(c->thread, request, c->counter, slot);
            cs_request_follow(c, request);
        }
        return slot;
    }
    if (CS_UNLIKELY(c->checked))
        slot = cs_checked_after(c->checked, c->thread, c->thread->known[slot].head);
    cs_counter_journal(c->counter, c->thread, c->number);
    return slot;
}

static __attribute__((noinline)) void record(struct cs_call *c, int result)
{
    const uint64_t left = cs_ticks();
    const bool known = (CS_LIKELY(result == MPI_SUCCESS) || took_place(c, result)) &&
                       c->communicator->id != CS_NONE;
    const uint32_t slot = known ? mark(c) : CS_NONE;
    cs_thread_record(c, CS_LIKELY(slot != CS_NONE) ? slot : cs_thread_plain_slot(c), left);
    if (CS_UNLIKELY(c->checked)) {
        cs_checked_free(c->checked);
        cs_journal_tool(&c->thread->journal, left, cs_ticks());
    }
}

void cs_collective_after(struct cs_call *c, int result)
{
    if (CS_LIKELY(c->recorded))
        record(c, result);
    else if (result != MPI_SUCCESS && c->counter)
        took_place(c, result);
    c->thread->busy = false;
}

void cs_collective_after_repeat(struct cs_call *c)
{
    const uint64_t left = cs_ticks();
    cs_counter_journal(c->counter, c->thread, c->number);
    cs_thread_record(c, c->slot, left);
    c->thread->busy = false;
}

void cs_collective_start(struct cs_thread *thread, struct cs_followed_request *request)
{
    struct cs_collective *collective = &request->collective;
    mark_started(thread, request, &collective->counter,
                 cs_thread_slot(thread, collective->digest, &collective->described.head,
                                &collective->bytes));
}

void cs_collective_complete(struct cs_thread *thread, struct cs_followed_request *request)
{
    const struct cs_collective *collective = &request->collective;
    const struct cs_described *described = &collective->described;
    uint32_t slot = described->slot;
    if (CS_UNLIKELY(collective->checked)) {
        slot = cs_checked_after(collective->checked, thread, described->head);
    } else if (CS_UNLIKELY(described->thread != thread->index || described->era != thread->era)) {
        /* This journal does not have the description, and a completion needs only its head. */
        struct cs_head head = described->head;
        head.flags |= CS_NO_COUNTS;
        slot = cs_thread_head_slot(thread, NULL, &head);
    }
    cs_stream_put(&thread->journal.stream, cs_record_word(CS_RECORD_COMPLETED, slot, request->id));
    cs_stream_put(&thread->journal.stream, collective->number);
}
