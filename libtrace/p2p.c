/* Point-to-point calls. */
#include "libtrace/fortran.h"
#include "libtrace/poll.h"
#include "libtrace/request.h"
#include "libtrace/site.h"

static bool receives_message(const struct cs_call *c)
{
    return c->made && cs_ops[c->op].traits & CS_RECEIVES;
}

/* Forgets a probed message. Returns its communicator's number, or CS_NONE. */
static uint32_t take_message(struct cs_thread *thread, MPI_Message message)
{
    struct cs_followed_request *probed = cs_request_take(thread, cs_message_key(message), false);
    const uint32_t comm = probed ? probed->message.comm : CS_NONE;
    if (probed)
        cs_request_recycle(thread, probed);
    return comm;
}

/* The communicator's number in this process, or CS_NONE. It waits in c->number for the call. */
static uint32_t find_comm(struct cs_call *c)
{
    if (CS_LIKELY(!receives_message(c))) {
        const struct cs_communicator *communicator = cs_communicator(c->thread, c->comm);
        return communicator ? communicator->id : CS_NONE;
    }
    c->source = MPI_ANY_SOURCE;
    return take_message(c->thread, CS_HANDLE_AT(c, Message, c->made, 0));
}

bool cs_p2p_before(struct cs_call *c)
{
    if (!cs_thread_claim(c))
        return false;
    c->number = find_comm(c);
    c->recorded = cs_call_is_wanted(c);
    if (c->recorded)
        cs_call_enter(c, CS_NONE, 0);
    const bool blocking = !(cs_ops[c->op].traits & (CS_NONBLOCKING | CS_PERSISTENT));
    if (blocking && cs_ops[c->op].traits & CS_RECEIVES && cs_statuses_ignored(c))
        c->statuses = &c->thread->status;
    return true;
}

static void mark_received(struct cs_thread *thread, enum cs_mark_kind kind, uint64_t request,
                          uint32_t comm, const MPI_Status *status)
{
    if (status->MPI_SOURCE < 0) /* MPI_PROC_NULL */
        return;
    cs_journal_message(&thread->journal, kind, request, comm, status->MPI_SOURCE, status->MPI_TAG,
                       cs_status_bytes(status));
}

static void mark_request(struct cs_thread *thread, enum cs_mark_kind kind, uint64_t request)
{
    cs_stream_put(&thread->journal.stream, cs_record_word(CS_RECORD_REQUEST, kind, request));
}

void cs_message_start(struct cs_thread *thread, struct cs_followed_request *request)
{
    const struct cs_message *m = &request->message;
    request->id = cs_thread_request_id(thread);
    request->active = true;
    if (request->kind == CS_REQUEST_RECV)
        mark_request(thread, CS_MARK_IRECV_POSTED, request->id);
    else if (!(request->message.unready = m->partitions))
        cs_journal_message(&thread->journal, CS_MARK_ISEND, request->id, m->comm, m->peer, m->tag,
                           m->bytes);
}

void cs_message_complete(struct cs_thread *thread, const struct cs_followed_request *request,
                         const MPI_Status *status)
{
    const struct cs_message *m = &request->message;
    int cancelled = !status && request->kind == CS_REQUEST_RECV;
    if (status && !m->guessed)
        PMPI_Test_cancelled(status, &cancelled);
    if (cancelled)
        mark_request(thread, CS_MARK_CANCELLED, request->id);
    else if (request->kind == CS_REQUEST_SEND)
        mark_request(thread, CS_MARK_ISEND_DONE, request->id);
    else if (m->guessed)
        cs_journal_message(&thread->journal, CS_MARK_IRECV, request->id, m->comm, m->peer, m->tag,
                           m->bytes);
    else if (status)
        mark_received(thread, CS_MARK_IRECV, request->id, m->comm, status);
}

static void follow(const struct cs_call *c, enum cs_request_kind kind, struct cs_message message)
{
    struct cs_followed_request *request = cs_request_create(c, kind);
    if (!request)
        return;
    request->message = message;
    if (!request->persistent)
        cs_message_start(c->thread, request);
    cs_request_follow(c, request);
}

static void mark_transfers(const struct cs_call *c, uint32_t comm)
{
    const unsigned traits = cs_ops[c->op].traits;
    const bool blocking = !(traits & (CS_NONBLOCKING | CS_PERSISTENT));
    const bool both = traits & CS_SENDS && traits & CS_RECEIVES;
    if (traits & CS_SENDS && c->dest != MPI_PROC_NULL) {
        const struct cs_message sent = {
            comm, c->dest, c->send_tag, cs_buffer_bytes(c, &c->send), false, 0, 0};
        if (blocking || both)
            cs_journal_message(&c->thread->journal, CS_MARK_SEND, 0, comm, sent.peer, sent.tag,
                               sent.bytes);
        else
            follow(c, CS_REQUEST_SEND, sent);
    }
    if (!(traits & CS_RECEIVES) || c->source == MPI_PROC_NULL)
        return;
    MPI_Status copy;
    if (blocking)
        mark_received(c->thread, CS_MARK_RECV, 0, comm, cs_status_at(c, 0, &copy));
    else if (!both)
        follow(c, CS_REQUEST_RECV, (struct cs_message){.comm = comm});
    else if (c->source >= 0 && c->recv_tag >= 0) /* MPICH leaves MPI_Isendrecv's status unset */
        follow(c, CS_REQUEST_RECV,
               (struct cs_message){comm, c->source, c->recv_tag, cs_buffer_bytes(c, &c->recv), true,
                                   0, 0});
}

static void follow_partitioned(const struct cs_call *c, uint32_t comm)
{
    const bool sends = cs_ops[c->op].traits & CS_SENDS;
    const struct cs_message message = {
        .comm = comm,
        .peer = sends ? c->dest : c->source,
        .tag = (int)((uint32_t)(sends ? c->send_tag : c->recv_tag) | CS_PARTITIONED_TAG),
        .bytes = (uint64_t)c->count * cs_buffer_bytes(c, &c->send),
        .guessed = true,
        .partitions = c->count};
    if (message.peer >= 0)
        follow(c, sends ? CS_REQUEST_SEND : CS_REQUEST_RECV, message);
}

static void follow_message(const struct cs_call *c, uint32_t comm)
{
    MPI_Message message = CS_HANDLE_AT(c, Message, c->made, 0);
    if (message == MPI_MESSAGE_NO_PROC)
        return;
    /* The handle's last message is still there if --ops left out the call that received it. */
    take_message(c->thread, message);
    struct cs_followed_request *probed = cs_request_create(c, CS_REQUEST_MESSAGE);
    if (probed) {
        probed->message.comm = comm;
        cs_request_follow(c, probed);
    }
}

void cs_p2p_after(struct cs_call *c, int result)
{
    const uint32_t comm = (uint32_t)c->number;
    const unsigned traits = cs_ops[c->op].traits;
    const uint64_t left = c->recorded ? cs_ticks() : 0;
    if (result == MPI_SUCCESS && comm != CS_NONE) {
        if (CS_UNLIKELY(traits & CS_PARTITIONED))
            follow_partitioned(c, comm);
        else if (c->recorded || traits & CS_PERSISTENT)
            mark_transfers(c, comm);
    }
    if (c->recorded)
        cs_thread_record(c, cs_thread_plain_slot(c), left);
    c->thread->busy = false;
}

bool cs_probe_before(struct cs_call *c)
{
    if (!cs_thread_claim(c))
        return false;
    if (!(c->recorded = cs_call_is_wanted(c)))
        return true;
    if (cs_statuses_ignored(c))
        c->statuses = &c->thread->status;
    cs_poll_or_call_enter(c);
    return true;
}

static __attribute__((noinline)) void record_probe(struct cs_call *c, int result)
{
    const uint64_t left = c->recorded ? cs_ticks() : 0;
    const uint32_t comm = result == MPI_SUCCESS ? find_comm(c) : CS_NONE;
    MPI_Status copy;
    if (comm != CS_NONE && c->made)
        follow_message(c, comm);
    if (comm != CS_NONE && c->recorded)
        mark_received(c->thread, CS_MARK_PROBED, 0, comm, cs_status_at(c, 0, &copy));
    if (c->recorded)
        cs_poll_or_call_record(c, left);
}

void cs_probe_after(struct cs_call *c, int result)
{
    if (!c->polls || result != MPI_SUCCESS || *c->flag)
        record_probe(c, result);
    else if (c->recorded)
        cs_poll_failed(c);
    c->thread->busy = false;
}
