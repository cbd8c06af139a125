/* One-sided communication: windows, their synchronisation, and transfers. */
#include "libtrace/fortran.h"
#include "libtrace/handle.h"
#include "libtrace/poll.h"

bool cs_window_before(struct cs_call *c)
{
    return cs_handle_before(c);
}

/* Keeps the members of the call's group, as ranks of the window, for the end of the epoch. */
static void keep_peers(const struct cs_call *c, struct cs_epoch_peers *peers)
{
    MPI_Group all;
    int count = 0;
    peers->count = 0;
    if (PMPI_Group_size(c->group, &count) != MPI_SUCCESS || count <= 0)
        return;
    if (!CS_RESERVE(*peers, 2 * (size_t)count)) {
        cs_capture_give_up("out of memory");
        return;
    }
    if (PMPI_Win_get_group(c->window, &all) != MPI_SUCCESS)
        return;
    int *const members = peers->at + count;
    for (int i = 0; i < count; i++)
        members[i] = i;
    if (PMPI_Group_translate_ranks(c->group, count, members, all, peers->at) == MPI_SUCCESS)
        peers->count = (size_t)count;
    PMPI_Group_free(&all);
}

static void mark_peer(const struct cs_call *c, enum cs_mark_kind kind, int peer)
{
    if (c->recorded && peer >= 0) /* neither MPI_PROC_NULL nor MPI_UNDEFINED */
        cs_handle_mark(c, kind, 0, (uint32_t)peer, 0, 0);
}

static void mark_all(const struct cs_call *c, enum cs_mark_kind kind)
{
    if (c->recorded)
        cs_handle_mark(c, kind, 0, CS_NONE, 0, 0);
}

/* Marks a call of the synchronisation by groups: post, start, complete, wait or test. */
static void mark_group(const struct cs_call *c)
{
    const bool accesses = c->op == CS_OP_win_start || c->op == CS_OP_win_complete;
    const bool notifies = c->op == CS_OP_win_post || c->op == CS_OP_win_complete;
    struct cs_epoch_peers *peers =
        accesses ? &c->handle->opened.targets : &c->handle->opened.origins;
    if (c->op == CS_OP_win_post || c->op == CS_OP_win_start)
        keep_peers(c, peers);
    CS_EACH (peer, *peers)
        mark_peer(c, notifies ? CS_MARK_NOTIFY : CS_MARK_NOTIFIED, *peer);
}

static void mark_epoch(const struct cs_call *c)
{
    switch (c->op) {
    case CS_OP_win_lock:
        mark_peer(c, c->mode == MPI_LOCK_EXCLUSIVE ? CS_MARK_LOCK_EXCLUSIVE : CS_MARK_LOCK,
                  c->dest);
        break;
    case CS_OP_win_lock_all:
        mark_all(c, CS_MARK_LOCK);
        break;
    case CS_OP_win_unlock:
        mark_peer(c, CS_MARK_UNLOCK, c->dest);
        break;
    case CS_OP_win_unlock_all:
        mark_all(c, CS_MARK_UNLOCK);
        break;
    case CS_OP_win_flush:
    case CS_OP_win_flush_local:
        mark_peer(c, CS_MARK_FLUSH, c->dest);
        break;
    case CS_OP_win_flush_all:
    case CS_OP_win_flush_local_all:
        mark_all(c, CS_MARK_FLUSH);
        break;
    default:
        mark_group(c);
    }
}

void cs_window_after(struct cs_call *c, int result)
{
    const unsigned traits = cs_ops[c->op].traits;
    if (c->polls && result == MPI_SUCCESS && !*c->flag) {
        if (c->recorded)
            cs_poll_failed(c);
        c->thread->busy = false;
        return;
    }
    const uint64_t left = c->recorded ? cs_ticks() : 0;
    if (result == MPI_SUCCESS && traits & CS_OPENS)
        cs_handle_follow(c, "");
    else if (result == MPI_SUCCESS && c->handle && !(traits & CS_SYNCS))
        mark_epoch(c);
    cs_handle_after(c, result, left);
}

bool cs_transfer_before(struct cs_call *c)
{
    return cs_handle_before(c);
}

static uint64_t bytes_put(const struct cs_call *c)
{
    if (c->op == CS_OP_compare_and_swap)
        return 2 * cs_buffer_bytes(c, &c->send);
    /* With MPI_NO_OP, the origin's arguments need not be valid. */
    return cs_ops[c->op].traits & CS_ATOMIC && c->reduction == MPI_NO_OP
               ? 0
               : cs_buffer_bytes(c, &c->send);
}

static void mark_transfer(const struct cs_call *c)
{
    const unsigned traits = cs_ops[c->op].traits;
    const uint64_t id = traits & CS_NONBLOCKING ? cs_thread_request_id(c->thread) : 0;
    if (traits & CS_SENDS)
        cs_handle_mark(c, traits & CS_ATOMIC ? CS_MARK_ACCUMULATE : CS_MARK_PUT, id,
                       (uint32_t)c->dest, 0, bytes_put(c));
    if (traits & CS_RECEIVES)
        cs_handle_mark(c, traits & CS_ATOMIC ? CS_MARK_FETCH : CS_MARK_GET, id, (uint32_t)c->dest,
                       0, cs_buffer_bytes(c, &c->recv));
    if (traits & CS_NONBLOCKING)
        cs_handle_follow_request(c, CS_REQUEST_TRANSFER, id, 0);
}

void cs_transfer_after(struct cs_call *c, int result)
{
    const uint64_t left = c->recorded ? cs_ticks() : 0;
    if (c->recorded && result == MPI_SUCCESS && c->handle && c->dest >= 0)
        mark_transfer(c);
    cs_handle_after(c, result, left);
}
