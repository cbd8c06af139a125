#include "libtrace/handle.h"

#include "libtrace/fortran.h"
#include "libtrace/poll.h"
#include "libtrace/site.h"

/* Guarded by the lock of the process's journal. */
static uint32_t handle_count;

static bool is_file(const struct cs_call *c)
{
    return cs_ops[c->op].role == CS_ROLE_FILE;
}

/* MPICH's handles of different types may be equal, so each type has keys of its own. */
static uint64_t key_of(const struct cs_call *c)
{
    return is_file(c) ? (uintptr_t)c->file ^ (uint64_t)1 << 60
                      : (uintptr_t)c->window ^ (uint64_t)1 << 61;
}

static void read_handle(struct cs_call *c)
{
    if (is_file(c))
        c->file = CS_HANDLE_AT(c, File, c->made, 0);
    else
        c->window = CS_HANDLE_AT(c, Win, c->made, 0);
}

static void find(struct cs_call *c, unsigned traits)
{
    if (traits & CS_CLOSES && !c->made)
        return;
    if (traits & CS_CLOSES)
        read_handle(c);
    /* Once MPI has freed it, another thread may get the same handle. */
    c->handle = cs_request_take(c->thread, key_of(c), !(traits & CS_CLOSES));
    if (c->handle && traits & CS_SYNCS)
        c->number = c->handle->opened.syncs++;
}

bool cs_handle_before(struct cs_call *c)
{
    const unsigned traits = cs_ops[c->op].traits;
    if (!cs_thread_claim(c))
        return false;
    c->handle = NULL;
    if (traits & CS_OPENS) {
        c->communicator = cs_communicator(c->thread, c->comm);
        c->number = c->communicator ? c->communicator->handles++ : 0;
    } else {
        find(c, traits);
    }
    if ((c->recorded = cs_call_is_wanted(c)))
        cs_poll_or_call_enter(c);
    return true;
}

void cs_handle_follow(struct cs_call *c, const char *name)
{
    if (!c->communicator || c->communicator->id == CS_NONE)
        return;
    read_handle(c);
    struct cs_followed_request *stale = cs_request_take(c->thread, key_of(c), false);
    if (stale) /* it was freed past our wrappers */
        cs_request_recycle(c->thread, stale);
    struct cs_stream *facts = cs_facts_lock();
    if (!facts)
        return;
    cs_tell_handle(facts,
                   &(struct cs_handle_fact){c->communicator->id, c->number, is_file(c), name});
    const uint32_t id = handle_count++;
    cs_facts_unlock();
    struct cs_followed_request *handle = cs_request_create(c, CS_REQUEST_HANDLE);
    if (!handle)
        return;
    handle->persistent = true;
    handle->id = id;
    handle->opened = (struct cs_opened){.syncs = 1};
    c->number = 0;
    c->handle = cs_request_follow_as(c->thread, handle, key_of(c)) ? handle : NULL;
}

void cs_handle_after(struct cs_call *c, int result, uint64_t left)
{
    const unsigned traits = cs_ops[c->op].traits;
    if (c->recorded && c->handle && result == MPI_SUCCESS && traits & CS_SYNCS &&
        !(traits & CS_NONBLOCKING))
        cs_handle_mark(c, CS_MARK_SYNC, 0, CS_NONE, 0, c->number);
    if (c->recorded)
        cs_poll_or_call_record(c, left);
    if (c->handle && traits & CS_CLOSES && result == MPI_SUCCESS)
        cs_request_recycle(c->thread, c->handle);
    else if (c->handle && traits & CS_CLOSES)
        cs_request_follow_as(c->thread, c->handle, key_of(c));
    c->thread->busy = false;
}

void cs_handle_follow_request(const struct cs_call *c, enum cs_request_kind kind, uint64_t id,
                              uint64_t bytes)
{
    struct cs_followed_request *request = cs_request_create(c, kind);
    if (!request)
        return;
    request->id = id;
    request->active = true;
    request->access = (struct cs_access){(uint32_t)c->handle->id, bytes};
    cs_request_follow(c, request);
}
