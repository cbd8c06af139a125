/* Writes the records of windows and files. */
#include "formats/otf2/writer_state.h"

/* No request has this bit. */
#define UNREQUESTED ((uint64_t)1 << 62)

static uint64_t target_key(uint32_t window, uint32_t peer)
{
    return (uint64_t)window << 32 | peer;
}

/* Puts a value in front of the list with this key. Returns false when memory is out. */
static bool push(struct cs_open_transfers *open, uint64_t key, uint64_t value)
{
    uint64_t *first = cs_map_at(&open->lists, key, 0);
    if (!first || (!open->unused && !CS_PUSH(open->links, (struct cs_transfer_link){0})))
        return false;
    const uint64_t place = open->unused ? open->unused : open->links.count;
    open->unused = open->links.at[place - 1].next;
    open->links.at[place - 1] = (struct cs_transfer_link){value, *first};
    *first = place;
    return true;
}

/* Takes the first value off the list with this key. Returns false if there is none. */
static bool pop(struct cs_open_transfers *open, uint64_t key, uint64_t *value)
{
    uint64_t *first = cs_map_find(&open->lists, key);
    if (!first || !*first)
        return false;
    const uint64_t place = *first;
    struct cs_transfer_link *link = &open->links.at[place - 1];
    *value = link->value;
    *first = link->next;
    link->next = open->unused;
    open->unused = place;
    return true;
}

static bool add_open(struct cs_open_transfers *open, uint32_t window, uint32_t peer, uint64_t id)
{
    const uint64_t key = target_key(window, peer);
    return (cs_map_find(&open->lists, key) || push(open, target_key(window, CS_NONE), peer)) &&
           push(open, key, id);
}

static bool complete_target(struct cs_writer *w, uint64_t time, uint32_t window, uint32_t peer)
{
    for (uint64_t id; pop(&w->transfers, target_key(window, peer), &id);)
        if (OTF2_EvtWriter_RmaOpCompleteNonBlocking(w->events, NULL, time, window, id))
            return false;
    return true;
}

/* Completes the location's open transfers to one peer, or with CS_NONE to all. */
static bool complete(struct cs_writer *w, uint64_t time, uint32_t window, uint32_t peer)
{
    if (peer != CS_NONE)
        return complete_target(w, time, window, peer);
    struct cs_map *lists = &w->transfers.lists;
    for (uint64_t target; pop(&w->transfers, target_key(window, CS_NONE), &target);) {
        if (!complete_target(w, time, window, (uint32_t)target))
            return false;
        cs_map_remove(lists, cs_map_find(lists, target_key(window, (uint32_t)target)));
    }
    return true;
}

static bool write_transfer(struct cs_writer *w, const struct cs_call_event *event,
                           const struct cs_mark *mark, uint64_t time)
{
    const struct cs_message_mark *m = &mark->message;
    if (mark->kind == CS_MARK_FETCH) /* it is in the record of the mark before */
        return true;
    const uint64_t id = mark->request
                            ? mark->request
                            : UNREQUESTED | (w->location.id >> 32) << 48 | w->transfers.count++;
    if (!mark->request && !add_open(&w->transfers, m->tag, m->peer, id))
        return false;
    if (mark->kind != CS_MARK_ACCUMULATE)
        return !(mark->kind == CS_MARK_PUT ? OTF2_EvtWriter_RmaPut : OTF2_EvtWriter_RmaGet)(
            w->events, NULL, time, m->tag, m->peer, m->bytes, id);
    const bool fetches =
        mark + 1 < event->marks + event->mark_count && mark[1].kind == CS_MARK_FETCH;
    const OTF2_RmaAtomicType type = !fetches ? OTF2_RMA_ATOMIC_TYPE_ACCUMULATE
                                    : event->region == CS_OP_compare_and_swap
                                        ? OTF2_RMA_ATOMIC_TYPE_COMPARE_AND_SWAP
                                        : OTF2_RMA_ATOMIC_TYPE_FETCH_AND_ACCUMULATE;
    return !OTF2_EvtWriter_RmaAtomic(w->events, NULL, time, m->tag, m->peer, type, m->bytes,
                                     fetches ? mark[1].message.bytes : 0, id);
}

static bool write_epoch(struct cs_writer *w, const struct cs_call_event *event,
                        const struct cs_mark *mark, uint64_t time)
{
    OTF2_EvtWriter *const to = w->events;
    const uint32_t window = mark->epoch.window, peer = mark->epoch.peer;
    switch (mark->kind) {
    case CS_MARK_TRANSFER_DONE:
        return !OTF2_EvtWriter_RmaOpCompleteNonBlocking(to, NULL, time, window, mark->request);
    case CS_MARK_LOCK:
        return !OTF2_EvtWriter_RmaRequestLock(to, NULL, time, window, peer, 0, OTF2_LOCK_SHARED);
    case CS_MARK_LOCK_EXCLUSIVE:
        return !OTF2_EvtWriter_RmaRequestLock(to, NULL, time, window, peer, 0, OTF2_LOCK_EXCLUSIVE);
    case CS_MARK_UNLOCK:
        return complete(w, time, window, peer) &&
               !OTF2_EvtWriter_RmaReleaseLock(to, NULL, time, window, peer, 0);
    case CS_MARK_FLUSH:
        return complete(w, time, window, peer) &&
               !OTF2_EvtWriter_RmaSync(to, NULL, time, window, peer, OTF2_RMA_SYNC_TYPE_MEMORY);
    case CS_MARK_NOTIFY:
        return (event->region != CS_OP_win_complete || complete(w, time, window, peer)) &&
               !OTF2_EvtWriter_RmaSync(to, NULL, time, window, peer, OTF2_RMA_SYNC_TYPE_NOTIFY_OUT);
    default:
        return !OTF2_EvtWriter_RmaSync(to, NULL, time, window, peer, OTF2_RMA_SYNC_TYPE_NOTIFY_IN);
    }
}

static bool write_window_sync(struct cs_writer *w, unsigned traits, uint32_t window, uint64_t begin,
                              uint64_t end)
{
    OTF2_EvtWriter *const to = w->events;
    const OTF2_CollectiveOp op = traits & CS_OPENS    ? OTF2_COLLECTIVE_OP_CREATE_HANDLE
                                 : traits & CS_CLOSES ? OTF2_COLLECTIVE_OP_DESTROY_HANDLE
                                                      : OTF2_COLLECTIVE_OP_BARRIER;
    const OTF2_RmaSyncLevel level =
        OTF2_RMA_SYNC_LEVEL_PROCESS |
        (op == OTF2_COLLECTIVE_OP_BARRIER ? OTF2_RMA_SYNC_LEVEL_MEMORY : 0);
    return !OTF2_EvtWriter_RmaCollectiveBegin(to, NULL, begin) &&
           complete(w, end, window, CS_NONE) &&
           !(traits & CS_OPENS && OTF2_EvtWriter_RmaWinCreate(to, NULL, end, window)) &&
           !(traits & CS_CLOSES && OTF2_EvtWriter_RmaWinDestroy(to, NULL, end, window)) &&
           !OTF2_EvtWriter_RmaCollectiveEnd(to, NULL, end, op, level, window,
                                            OTF2_COLLECTIVE_ROOT_NONE, 0, 0);
}

static bool write_file_sync(struct cs_writer *w, uint32_t op, uint32_t file, uint64_t begin,
                            uint64_t end)
{
    if (op == CS_OP_file_close)
        return !OTF2_EvtWriter_IoDestroyHandle(w->events, NULL, end, file);
    return op != CS_OP_file_sync ||
           (!OTF2_EvtWriter_IoOperationBegin(w->events, NULL, begin, file,
                                             OTF2_IO_OPERATION_MODE_FLUSH,
                                             OTF2_IO_OPERATION_FLAG_COLLECTIVE, 0, UNREQUESTED) &&
            !OTF2_EvtWriter_IoOperationComplete(w->events, NULL, end, file, 0, UNREQUESTED));
}

/* OTF2's records have no numbers, and many collective calls on files have no record at all. */
static bool write_sync(struct cs_writer *w, const struct cs_call_event *event,
                       const struct cs_sync_mark *sync, uint64_t begin)
{
    const struct cs_op_info *op = &cs_ops[event->region];
    if (op->role == CS_ROLE_FILE
            ? !write_file_sync(w, event->region, sync->series - w->windows, begin, event->leave)
            : !write_window_sync(w, op->traits, sync->series, begin, event->leave))
        return false;
    OTF2_AttributeList_AddUint32(w->attributes, CS_ATTRIBUTE_HANDLE, sync->series);
    return !OTF2_EvtWriter_ParameterUnsignedInt(w->events, w->attributes, event->leave,
                                                CS_PARAMETER_SYNC, sync->number);
}

static bool write_io(struct cs_writer *w, const struct cs_mark *mark, uint64_t time)
{
    OTF2_EvtWriter *const to = w->events;
    const uint32_t file = mark->io.file - w->windows, flags = mark->io.flags;
    if (mark->kind == CS_MARK_IO_END)
        return !OTF2_EvtWriter_IoOperationComplete(to, NULL, time, file, mark->io.bytes,
                                                   mark->request);
    if (mark->kind == CS_MARK_FILE_OPENED)
        return !OTF2_EvtWriter_IoCreateHandle(
            to, NULL, time, file,
            !(flags & CS_IO_WRITES) ? OTF2_IO_ACCESS_MODE_READ_ONLY
            : flags & CS_IO_READS   ? OTF2_IO_ACCESS_MODE_READ_WRITE
                                    : OTF2_IO_ACCESS_MODE_WRITE_ONLY,
            OTF2_IO_CREATION_FLAG_NONE, OTF2_IO_STATUS_FLAG_NONE);
    return !OTF2_EvtWriter_IoOperationBegin(
               to, NULL, time, file,
               flags & CS_IO_WRITES ? OTF2_IO_OPERATION_MODE_WRITE : OTF2_IO_OPERATION_MODE_READ,
               (flags & CS_IO_COLLECTIVE ? OTF2_IO_OPERATION_FLAG_COLLECTIVE : 0) |
                   (flags & CS_IO_NONBLOCKING ? OTF2_IO_OPERATION_FLAG_NON_BLOCKING : 0),
               mark->io.bytes, mark->request) &&
           !(flags & CS_IO_NONBLOCKING &&
             OTF2_EvtWriter_IoOperationIssued(to, NULL, time, file, mark->request));
}

bool cs_writer_handle_mark(struct cs_writer *w, const struct cs_call_event *event,
                           const struct cs_mark *mark, uint64_t earliest)
{
    const uint64_t time = cs_mark_is_at_entry(mark) ? earliest : event->leave;
    if (mark->kind == CS_MARK_SYNC)
        return write_sync(w, event, &mark->sync, earliest);
    if (cs_mark_has_transfer(mark))
        return write_transfer(w, event, mark, time);
    return cs_mark_has_epoch(mark) ? write_epoch(w, event, mark, time) : write_io(w, mark, time);
}
