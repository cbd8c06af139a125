/* Turns the records of windows and files into marks. */
#include "formats/otf2/reader_state.h"

/* A record at hand, and the window or file that it names. */
struct record {
    struct cs_reader *r;
    uint64_t position, time;
    uint32_t handle, comm; /* indexes; CS_NONE if the record is passed over */
};

/* Other tools also record the I/O and the windows of other paradigms, and MPI's own. */
static struct record find(struct cs_reader *r, uint64_t position, uint64_t time,
                          enum cs_table table, uint32_t ref)
{
    const uint64_t *found = cs_map_find(&r->tables[table], ref);
    if (!found && !r->defs->foreign)
        cs_reader_fault(r, position, "%s %" PRIu32 " is not defined",
                        table == CS_WINDOWS ? "window" : "file", ref);
    if (!found || (r->defs->foreign && !r->call_depth))
        return (struct record){r, position, time, CS_NONE, CS_NONE};
    return (struct record){r, position, time, (uint32_t)(*found >> 32),
                           cs_reader_comm(r, (uint32_t)*found)};
}

static OTF2_CallbackCode outcome(const struct cs_reader *r)
{
    return r->stopped ? OTF2_CALLBACK_INTERRUPT : OTF2_CALLBACK_SUCCESS;
}

/* Returns NULL if the record is passed over, and after a fault. */
static struct cs_mark *add(const struct record *record, uint8_t kind, uint64_t request)
{
    return record->comm == CS_NONE || record->r->stopped
               ? NULL
               : cs_reader_mark(record->r, record->position, record->time, kind, request);
}

/* Returns the operation of the open call, or NULL. */
static const struct cs_op_info *open_op(const struct cs_reader *r)
{
    const uint16_t op = r->call_depth ? r->defs->regions.at[r->event.region].op : CS_OPS;
    return op < CS_OPS ? &cs_ops[op] : NULL;
}

/* Makes *peer a rank of the window's communicator. Returns false if there is no such rank. */
static bool find_peer(const struct record *record, uint32_t *peer)
{
    struct cs_reader *r = record->r;
    const uint32_t named = *peer;
    if (record->comm == CS_NONE)
        return false;
    *peer = cs_reader_member(r, record->comm, named);
    if (*peer < cs_comm_size(r->defs, &r->defs->comms.at[record->comm]))
        return true;
    if (!r->defs->foreign) /* other tools also record calls to MPI_PROC_NULL */
        cs_reader_fault(r, record->position, "the window has no rank %" PRIu32, named);
    return false;
}

/* Another tool's collective calls are numbered by their order on the window or file. */
static OTF2_CallbackCode count_sync(const struct record *record)
{
    struct cs_reader *r = record->r;
    struct cs_mark *mark = r->defs->foreign ? add(record, CS_MARK_SYNC, 0) : NULL;
    if (!mark)
        return outcome(r);
    const uint32_t series =
        cs_reader_series(r, &(struct cs_head){.op = CS_OP_win_fence, .comm = record->handle});
    if (series == CS_NONE)
        return cs_reader_fault(r, record->position, "out of memory");
    mark->sync = (struct cs_sync_mark){record->comm, record->handle, r->next_numbers.at[series]++};
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_window_sync(EVENT, CS_UNUSED OTF2_CollectiveOp op,
                                        CS_UNUSED OTF2_RmaSyncLevel level, OTF2_RmaWinRef window,
                                        CS_UNUSED uint32_t root, CS_UNUSED uint64_t sent,
                                        CS_UNUSED uint64_t received)
{
    const struct record record = find(data, position, time, CS_WINDOWS, window);
    return count_sync(&record);
}

static OTF2_CallbackCode add_transfer(struct record record, uint8_t kind, uint32_t peer,
                                      uint64_t bytes, uint64_t id)
{
    const struct cs_op_info *op = open_op(record.r);
    const uint64_t request = op && op->traits & CS_NONBLOCKING ? id : 0;
    struct cs_mark *mark = find_peer(&record, &peer) ? add(&record, kind, request) : NULL;
    if (mark)
        mark->message = (struct cs_message_mark){record.comm, peer, record.handle, bytes};
    return outcome(record.r);
}

static OTF2_CallbackCode on_put(EVENT, OTF2_RmaWinRef window, uint32_t peer, uint64_t bytes,
                                uint64_t id)
{
    return add_transfer(find(data, position, time, CS_WINDOWS, window), CS_MARK_PUT, peer, bytes,
                        id);
}

static OTF2_CallbackCode on_get(EVENT, OTF2_RmaWinRef window, uint32_t peer, uint64_t bytes,
                                uint64_t id)
{
    return add_transfer(find(data, position, time, CS_WINDOWS, window), CS_MARK_GET, peer, bytes,
                        id);
}

static OTF2_CallbackCode on_atomic(EVENT, OTF2_RmaWinRef window, uint32_t peer,
                                   OTF2_RmaAtomicType type, uint64_t sent, uint64_t received,
                                   uint64_t id)
{
    const struct record record = find(data, position, time, CS_WINDOWS, window);
    const OTF2_CallbackCode code = add_transfer(record, CS_MARK_ACCUMULATE, peer, sent, id);
    return code || (type == OTF2_RMA_ATOMIC_TYPE_ACCUMULATE && !received)
               ? code
               : add_transfer(record, CS_MARK_FETCH, peer, received, id);
}

static OTF2_CallbackCode add_epoch(struct record record, uint8_t kind, uint32_t peer,
                                   uint64_t request)
{
    struct cs_mark *mark =
        peer == CS_NONE || find_peer(&record, &peer) ? add(&record, kind, request) : NULL;
    if (mark)
        mark->epoch = (struct cs_epoch_mark){record.comm, peer, record.handle};
    return outcome(record.r);
}

/* Where a fence, flush or unlock completes transfers, its own mark says so. */
static OTF2_CallbackCode on_transfer_done(EVENT, OTF2_RmaWinRef window, uint64_t id)
{
    const struct cs_op_info *op = open_op(data);
    if (!op || (op->role != CS_ROLE_COMPLETE && op->role != CS_ROLE_RELEASE))
        return OTF2_CALLBACK_SUCCESS;
    return add_epoch(find(data, position, time, CS_WINDOWS, window), CS_MARK_TRANSFER_DONE, CS_NONE,
                     id);
}

static OTF2_CallbackCode on_lock(EVENT, OTF2_RmaWinRef window, uint32_t peer,
                                 CS_UNUSED uint64_t lock, OTF2_LockType type)
{
    return add_epoch(find(data, position, time, CS_WINDOWS, window),
                     type == OTF2_LOCK_EXCLUSIVE ? CS_MARK_LOCK_EXCLUSIVE : CS_MARK_LOCK, peer, 0);
}

static OTF2_CallbackCode on_unlock(EVENT, OTF2_RmaWinRef window, uint32_t peer,
                                   CS_UNUSED uint64_t lock)
{
    return add_epoch(find(data, position, time, CS_WINDOWS, window), CS_MARK_UNLOCK, peer, 0);
}

static OTF2_CallbackCode on_peer_sync(EVENT, OTF2_RmaWinRef window, uint32_t peer,
                                      OTF2_RmaSyncType type)
{
    return add_epoch(find(data, position, time, CS_WINDOWS, window),
                     type == OTF2_RMA_SYNC_TYPE_NOTIFY_OUT  ? CS_MARK_NOTIFY
                     : type == OTF2_RMA_SYNC_TYPE_NOTIFY_IN ? CS_MARK_NOTIFIED
                                                            : CS_MARK_FLUSH,
                     peer, 0);
}

static OTF2_CallbackCode add_io(const struct record *record, uint8_t kind, uint32_t flags,
                                uint64_t bytes, uint64_t id)
{
    struct cs_mark *mark = add(record, kind, id);
    if (mark)
        mark->io = (struct cs_io_mark){record->comm, flags, record->handle,
                                       bytes == OTF2_UNDEFINED_UINT64 ? 0 : bytes};
    return outcome(record->r);
}

static OTF2_CallbackCode on_open(EVENT, OTF2_IoHandleRef file, OTF2_IoAccessMode mode,
                                 CS_UNUSED OTF2_IoCreationFlag creation,
                                 CS_UNUSED OTF2_IoStatusFlag status)
{
    const struct record record = find(data, position, time, CS_FILES, file);
    add_io(&record, CS_MARK_FILE_OPENED,
           (mode == OTF2_IO_ACCESS_MODE_READ_ONLY ? 0 : CS_IO_WRITES) |
               (mode == OTF2_IO_ACCESS_MODE_WRITE_ONLY ? 0 : CS_IO_READS),
           0, 0);
    return count_sync(&record);
}

static OTF2_CallbackCode on_close(EVENT, OTF2_IoHandleRef file)
{
    const struct record record = find(data, position, time, CS_FILES, file);
    return count_sync(&record);
}

static bool is_file_sync(const struct cs_reader *r)
{
    return open_op(r) == &cs_ops[CS_OP_file_sync];
}

static OTF2_CallbackCode on_io_begin(EVENT, OTF2_IoHandleRef file, OTF2_IoOperationMode mode,
                                     OTF2_IoOperationFlag flags, uint64_t bytes, uint64_t id)
{
    const struct record record = find(data, position, time, CS_FILES, file);
    const struct cs_op_info *op = open_op(data);
    const bool collective = flags & OTF2_IO_OPERATION_FLAG_COLLECTIVE,
               nonblocking = flags & OTF2_IO_OPERATION_FLAG_NON_BLOCKING;
    if (is_file_sync(data))
        return count_sync(&record);
    add_io(&record, CS_MARK_IO_BEGIN,
           (mode == OTF2_IO_OPERATION_MODE_READ ? CS_IO_READS : CS_IO_WRITES) |
               (collective ? CS_IO_COLLECTIVE : 0) | (nonblocking ? CS_IO_NONBLOCKING : 0),
           bytes, id);
    return collective && (!nonblocking || (op && op->traits & CS_SPLIT)) ? count_sync(&record)
                                                                         : outcome(data);
}

static OTF2_CallbackCode on_io_end(EVENT, OTF2_IoHandleRef file, uint64_t bytes, uint64_t id)
{
    const struct record record = find(data, position, time, CS_FILES, file);
    return is_file_sync(data) ? outcome(data) : add_io(&record, CS_MARK_IO_END, 0, bytes, id);
}

static OTF2_CallbackCode on_io_cancelled(EVENT, OTF2_IoHandleRef file, uint64_t id)
{
    return on_io_end(location, time, position, data, attributes, file, 0, id);
}

OTF2_CallbackCode cs_reader_sync(struct cs_reader *r, uint64_t position, uint64_t time,
                                 const OTF2_AttributeList *attributes, uint64_t number)
{
    uint32_t handle;
    if (!OTF2_AttributeList_TestAttributeByID(attributes, CS_ATTRIBUTE_HANDLE) ||
        OTF2_AttributeList_GetUint32(attributes, CS_ATTRIBUTE_HANDLE, &handle) ||
        handle >= r->defs->handles.count)
        return cs_reader_fault(r, position, "the call's window or file is not defined");
    struct cs_mark *mark = cs_reader_mark(r, position, time, CS_MARK_SYNC, 0);
    if (mark)
        mark->sync = (struct cs_sync_mark){r->defs->handles.at[handle].comm, handle, number};
    return outcome(r);
}

void cs_reader_set_handle_callbacks(OTF2_EvtReaderCallbacks *callbacks)
{
    OTF2_EvtReaderCallbacks_SetRmaCollectiveEndCallback(callbacks, on_window_sync);
    OTF2_EvtReaderCallbacks_SetRmaPutCallback(callbacks, on_put);
    OTF2_EvtReaderCallbacks_SetRmaGetCallback(callbacks, on_get);
    OTF2_EvtReaderCallbacks_SetRmaAtomicCallback(callbacks, on_atomic);
    OTF2_EvtReaderCallbacks_SetRmaOpCompleteNonBlockingCallback(callbacks, on_transfer_done);
    OTF2_EvtReaderCallbacks_SetRmaRequestLockCallback(callbacks, on_lock);
    OTF2_EvtReaderCallbacks_SetRmaReleaseLockCallback(callbacks, on_unlock);
    OTF2_EvtReaderCallbacks_SetRmaSyncCallback(callbacks, on_peer_sync);
    OTF2_EvtReaderCallbacks_SetIoCreateHandleCallback(callbacks, on_open);
    OTF2_EvtReaderCallbacks_SetIoDestroyHandleCallback(callbacks, on_close);
    OTF2_EvtReaderCallbacks_SetIoOperationBeginCallback(callbacks, on_io_begin);
    OTF2_EvtReaderCallbacks_SetIoOperationCompleteCallback(callbacks, on_io_end);
    OTF2_EvtReaderCallbacks_SetIoOperationCancelledCallback(callbacks, on_io_cancelled);
}
