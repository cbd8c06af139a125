/* Starting, completing and freeing requests. Such a call is recorded only if it concerns a request
 * that is being recorded. */
#include "libtrace/fortran.h"
#include "libtrace/poll.h"
#include "libtrace/request.h"
#include "libtrace/site.h"

/* Copies the handles, which MPI is about to overwrite. False if none is being followed. */
static inline bool save_handles(struct cs_call *c)
{
    struct cs_thread *thread = c->thread;
    if (c->count <= 0 || !c->requests)
        return false;
    if (!CS_RESERVE(thread->handles, (size_t)c->count)) {
        cs_capture_give_up("out of memory");
        return false;
    }
    /* A polling loop has looked already, and looking in vain later does no harm. */
    bool followed = thread->loop.polls;
    for (int i = 0; i < c->count; i++) {
        thread->handles.at[i] = CS_HANDLE_AT(c, Request, c->requests, i);
        followed = followed || cs_request_exists(cs_request_key(thread->handles.at[i]));
    }
    return followed;
}

static struct cs_followed_request *saved_request(const struct cs_call *c, int i,
                                                 bool keep_persistent)
{
    return cs_request_take(c->thread, cs_request_key(c->thread->handles.at[i]), keep_persistent);
}

static void finish(struct cs_call *c, bool marked, uint64_t left)
{
    if (marked)
        cs_poll_or_call_record(c, left);
    else
        cs_journal_forget_entry(&c->thread->journal);
    if (marked && CS_UNLIKELY(cs_capture.settings.checksums))
        cs_journal_tool(&c->thread->journal, left, cs_ticks());
}

static void hash_before_start(const struct cs_call *c)
{
    const uint64_t start = cs_ticks();
    for (int i = 0; i < c->count; i++) {
        const struct cs_followed_request *request = saved_request(c, i, true);
        if (request && request->kind == CS_REQUEST_COLLECTIVE && request->collective.checked &&
            cs_number_is_wanted(request->collective.counter.next))
            cs_checked_before(request->collective.checked);
    }
    cs_journal_tool(&c->thread->journal, start, cs_ticks());
}

bool cs_start_before(struct cs_call *c)
{
    if (!cs_thread_claim(c))
        return false;
    if ((c->recorded = save_handles(c))) {
        if (CS_UNLIKELY(cs_capture.settings.checksums))
            hash_before_start(c);
        cs_call_enter(c, CS_NONE, 0);
    }
    return true;
}

static bool start(struct cs_call *c, struct cs_followed_request *request)
{
    if (request->kind == CS_REQUEST_COLLECTIVE) {
        request->collective.number = request->collective.counter.next++;
        if (cs_number_is_wanted(request->collective.number))
            cs_collective_start(c->thread, request);
    } else if (cs_call_is_wanted(c)) {
        cs_message_start(c->thread, request);
    }
    return request->active;
}

void cs_start_after(struct cs_call *c, int result)
{
    const uint64_t left = c->recorded ? cs_ticks() : 0;
    bool marked = false;
    for (int i = 0; c->recorded && result == MPI_SUCCESS && i < c->count; i++) {
        struct cs_followed_request *request = saved_request(c, i, true);
        if (request && request->persistent)
            marked = start(c, request) || marked;
    }
    if (c->recorded)
        finish(c, marked, left);
    c->thread->busy = false;
}

bool cs_complete_before(struct cs_call *c)
{
    if (!cs_thread_claim(c))
        return false;
    struct cs_thread *thread = c->thread;
    if (!(c->recorded = save_handles(c)))
        return true;
    if (c->op != CS_OP_request_free && cs_statuses_ignored(c)) {
        if (CS_RESERVE(thread->statuses, (size_t)c->count))
            c->statuses = thread->statuses.at;
        else
            cs_capture_give_up("out of memory");
    }
    cs_poll_or_call_enter(c);
    return true;
}

/* `status` is the place of the request's status, or -1. True if a mark was added. */
static bool complete(const struct cs_call *c, int i, int status)
{
    const bool freed = c->op == CS_OP_request_free;
    struct cs_followed_request *request = saved_request(c, i, !freed);
    if (!request)
        return false;
    /* What a freed receive gets, nobody learns. */
    const bool marked =
        request->active &&
        !(freed && (request->kind == CS_REQUEST_RECV || request->kind == CS_REQUEST_COLLECTIVE));
    MPI_Status copy;
    const MPI_Status *given =
        !marked || request->kind == CS_REQUEST_COLLECTIVE || status < 0 || cs_statuses_ignored(c)
            ? NULL
            : cs_status_at(c, (size_t)status, &copy);
    if (request->kind == CS_REQUEST_IDUP)
        cs_communicator_attach(request->idup.communicator, request->idup.handle);
    else if (request->kind == CS_REQUEST_COLLECTIVE && marked)
        cs_collective_complete(c->thread, request);
    else if (request->kind == CS_REQUEST_COLLECTIVE && request->active)
        cs_capture_note_gaps();
    else if (marked && request->kind == CS_REQUEST_TRANSFER)
        cs_journal_handle(&c->thread->journal, CS_MARK_TRANSFER_DONE, request->id,
                          request->access.handle, CS_NONE, 0, 0);
    else if (marked && request->kind == CS_REQUEST_FILE)
        cs_file_complete(c->thread, request->id, request->access, given);
    else if (marked)
        cs_message_complete(c->thread, request, given);
    request->active = false;
    if (freed || !request->persistent)
        cs_request_recycle(c->thread, request);
    return marked;
}

static bool is_gone(const struct cs_call *c, int i)
{
    return c->thread->handles.at[i] != MPI_REQUEST_NULL &&
           CS_HANDLE_AT(c, Request, c->requests, i) == MPI_REQUEST_NULL;
}

/* Fortran counts from 1, but not in the mpi_f08 of MPICH 4.0. */
static int first_index(const struct cs_call *c)
{
#if defined MPICH_NUMVERSION && MPICH_NUMVERSION >= 40000000 && MPICH_NUMVERSION < 40100000
    return c->binding == CS_FORTRAN;
#else
    return c->binding != CS_C;
#endif
}

static bool complete_all(const struct cs_call *c, int result)
{
    bool marked = false;
    if (result != MPI_SUCCESS) { /* only the handles can be trusted */
        for (int i = 0; i < c->count; i++)
            marked = (is_gone(c, i) && complete(c, i, -1)) || marked;
    } else if (!c->indices) {
        for (int i = 0; i < c->count; i++)
            marked = complete(c, i, c->op == CS_OP_request_free ? -1 : i) || marked;
    } else {
        for (int k = 0; k < (c->done ? *c->done : 1); k++) {
            const int i = c->indices[k] - first_index(c);
            marked = (i >= 0 && i < c->count && complete(c, i, k)) || marked;
        }
    }
    return marked;
}

static bool has_only_null_requests(const struct cs_call *c)
{
    for (int i = 0; i < c->count; i++)
        if (c->thread->handles.at[i] != MPI_REQUEST_NULL)
            return false;
    return true;
}

static __attribute__((noinline)) void record_completion(struct cs_call *c, int result)
{
    /* Many loops go on testing the requests that have ended, which always succeeds. */
    if (c->polls && has_only_null_requests(c)) {
        cs_poll_failed(c);
        return;
    }
    const uint64_t left = cs_ticks();
    const bool marked = complete_all(c, result);
    if (marked || !c->polls)
        finish(c, marked, left);
    else if (c->thread->loop.polls)
        cs_poll_failed(c);
}

void cs_complete_after(struct cs_call *c, int result)
{
    if (c->recorded && c->polls && result == MPI_SUCCESS && !*(c->flag ? c->flag : c->done))
        cs_poll_failed(c);
    else if (c->recorded)
        record_completion(c, result);
    c->thread->busy = false;
}
