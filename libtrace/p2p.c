/* Point-to-point calls. */
#include "libtrace/fortran.h"
#include "libtrace/request.h"
#include "libtrace/site.h"

static bool receives_message(const struct cs_call *c)
{
    return c->made && cs_ops[c->op].traits & CS_RECEIVES;
}

/* Forgets a probed message. Returns its communicator's number, or CS_NONE. */
static uint32_t take_message(struct cs_thread *thread, MPI_Message message)
{
    struct cs_request *probed = cs_request_take(thread, cs_message_key(message), false);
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
    if (c->op == CS_OP_improbe)
        c->entered = cs_thread_poll_ticks(c->thread);
    else if (c->recorded)
        cs_call_enter(c, CS_NONE, 0);
    const bool blocking = !(cs_ops[c->op].traits & (CS_NONBLOCKING | CS_PERSISTENT));
    if (blocking && cs_ops[c->op].traits & CS_RECEIVES && cs_statuses_ignored(c))
        c->statuses = &c->thread->status;
    return true;
}

static void mark_received(struct cs_thread *thread, enum cs_mark_kind kind, uint64_t request,
                          uint32_t comm, const MPI_Status *status)
{
    MPI_Count bytes = 0;
    if (status->MPI_SOURCE < 0) /* MPI_PROC_NULL */
        return;
    PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    cs_journal_message(&thread->journal, kind, request, comm, status->MPI_SOURCE, status->MPI_TAG,
                       (uint64_t)CS_MAX(bytes, 0));
}

static void mark_request(struct cs_thread *thread, enum cs_mark_kind kind, uint64_t request)
{
    cs_stream_put(&thread->journal.stream, cs_record_word(CS_RECORD_REQUEST, kind, request));
}

void cs_message_start(struct cs_thread *thread, struct cs_request *request)
{
    const struct cs_message *m = &request->message;
    request->id = cs_thread_request_id(thread);
    request->active = true;
    if (request->kind == CS_REQUEST_RECV)
        mark_request(thread, CS_MARK_IRECV_POSTED, request->id);
    else
        cs_journal_message(&thread->journal, CS_MARK_ISEND, request->id, m->comm, m->peer, m->tag,
                           m->bytes);
}

void cs_message_complete(struct cs_thread *thread, const struct cs_request *request,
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

static uint64_t bytes_of(const struct cs_call *c, const struct cs_buffer *buffer)
{
    return buffer->count ? (uint64_t)buffer->count * (uint64_t)cs_type_size(c->thread, buffer->type)
                         : 0;
}

static void follow(const struct cs_call *c, enum cs_request_kind kind, struct cs_message message)
{
    struct cs_request *request = cs_request_create(c, kind);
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
        const struct cs_message sent = {comm, c->dest, c->send_tag, bytes_of(c, &c->send), false};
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
               (struct cs_message){comm, c->source, c->recv_tag, bytes_of(c, &c->recv), true});
}

static void follow_message(const struct cs_call *c, uint32_t comm)
{
    MPI_Message message = CS_HANDLE_AT(c, Message, c->made, 0);
    if (message == MPI_MESSAGE_NO_PROC)
        return;
    /* The handle's last message is still there if --ops left out the call that received it. */
    take_message(c->thread, message);
    struct cs_request *probed = cs_request_create(c, CS_REQUEST_MESSAGE);
    if (probed) {
        probed->message.comm = comm;
        cs_request_follow(c, probed);
    }
}

void cs_p2p_after(struct cs_call *c, int result)
{
    const uint32_t comm = (uint32_t)c->number;
    const bool idle = c->op == CS_OP_improbe && (result != MPI_SUCCESS || !*c->flag);
    const uint64_t left = c->recorded && !idle ? cs_ticks() : 0;
    if (result == MPI_SUCCESS && comm != CS_NONE && !idle) {
        if (c->made && !receives_message(c))
            follow_message(c, comm);
        else if (c->recorded || cs_ops[c->op].traits & CS_PERSISTENT)
            mark_transfers(c, comm);
    }
    if (left) {
        c->site = c->op == CS_OP_improbe ? cs_site(c) : c->site;
        cs_thread_record(c, cs_thread_plain_slot(c), left);
    }
    c->thread->busy = false;
}
