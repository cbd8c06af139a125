/* Turns the records of point-to-point messages into marks. */
#include "formats/otf2/reader_state.h"

#define MESSAGE uint32_t peer, OTF2_CommRef ref, uint32_t tag, uint64_t bytes

static OTF2_CallbackCode add_message(struct cs_reader *r, uint64_t position, uint64_t time,
                                     uint8_t kind, uint64_t request, MESSAGE)
{
    const uint32_t index = cs_reader_comm(r, ref);
    if (index == CS_NONE)
        return CS_FLAW(r, position, "communicator %" PRIu32 " is not defined", ref);
    const uint32_t member = cs_reader_member(r, index, peer);
    if (member >= CS_MAX(cs_comm_size(r->defs, &r->defs->comms.at[index]), 1))
        return CS_FLAW(r, position, "the communicator has no rank %" PRIu32, peer);
    struct cs_mark *mark = cs_reader_mark(r, position, time, kind, request);
    if (mark)
        mark->message = (struct cs_message_mark){index, member, tag, bytes};
    return cs_reader_finish_mark(r, position, mark);
}

OTF2_CallbackCode cs_reader_probed(struct cs_reader *r, uint64_t position, uint64_t time,
                                   const OTF2_AttributeList *attributes, uint64_t bytes)
{
    uint32_t comm, peer, tag;
    if (OTF2_AttributeList_GetCommRef(attributes, CS_ATTRIBUTE_COMM, &comm) ||
        OTF2_AttributeList_GetUint32(attributes, CS_ATTRIBUTE_SENDER, &peer) ||
        OTF2_AttributeList_GetUint32(attributes, CS_ATTRIBUTE_TAG, &tag))
        return cs_reader_fault(r, position, "a probe does not name its message");
    return add_message(r, position, time, CS_MARK_PROBED, 0, peer, comm, tag, bytes);
}

static OTF2_CallbackCode on_send(EVENT, MESSAGE)
{
    return add_message(data, position, time, CS_MARK_SEND, 0, peer, ref, tag, bytes);
}

static OTF2_CallbackCode on_recv(EVENT, MESSAGE)
{
    return add_message(data, position, time, CS_MARK_RECV, 0, peer, ref, tag, bytes);
}

static OTF2_CallbackCode on_isend(EVENT, MESSAGE, uint64_t request)
{
    return add_message(data, position, time, CS_MARK_ISEND, request, peer, ref, tag, bytes);
}

static OTF2_CallbackCode on_irecv(EVENT, MESSAGE, uint64_t request)
{
    return add_message(data, position, time, CS_MARK_IRECV, request, peer, ref, tag, bytes);
}

static OTF2_CallbackCode on_posted(EVENT, uint64_t request)
{
    return cs_reader_request(data, position, time, CS_MARK_IRECV_POSTED, request);
}

static OTF2_CallbackCode on_sent(EVENT, uint64_t request)
{
    return cs_reader_request(data, position, time, CS_MARK_ISEND_DONE, request);
}

static OTF2_CallbackCode on_cancelled(EVENT, uint64_t request)
{
    return cs_reader_request(data, position, time, CS_MARK_CANCELLED, request);
}

#if OTF2_VERSION_MAJOR > 3 || OTF2_VERSION_MINOR >= 2
/* A matched receive names its sender only in the probe, which another thread may have made. */
static OTF2_CallbackCode on_probe(EVENT, uint32_t peer, OTF2_CommRef ref, uint32_t tag,
                                  uint64_t message)
{
    struct cs_reader *r = data;
    if (!cs_reader_advance(r, position, time))
        return OTF2_CALLBACK_INTERRUPT;
    if (message == OTF2_UNDEFINED_UINT64)
        return OTF2_CALLBACK_SUCCESS;
    const struct cs_probe probe = {peer, ref, tag};
    const uint64_t *index = cs_map_at(&r->probes_by_message, message, r->probes.count);
    if (!index || (*index == r->probes.count && !CS_PUSH(r->probes, probe)))
        return cs_reader_fault(r, position, "out of memory");
    r->probes.at[*index] = probe;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode add_matched(struct cs_reader *r, uint64_t position, uint64_t time,
                                     uint8_t kind, uint64_t request, const uint64_t *message,
                                     uint64_t bytes)
{
    const uint64_t *index = message ? cs_map_find(&r->probes_by_message, *message) : NULL;
    if (!index) /* the survey may not have come to the probe's thread yet */
        return r->survey.running
                   ? cs_reader_request(r, position, time, kind, request)
                   : CS_FLAW(r, position, "a message is received that no probe matched");
    const struct cs_probe *probe = &r->probes.at[*index];
    return add_message(r, position, time, kind, request, probe->peer, probe->comm, probe->tag,
                       bytes);
}

static OTF2_CallbackCode on_mrecv(EVENT, uint64_t message, uint64_t bytes)
{
    return add_matched(data, position, time, CS_MARK_RECV, 0, &message, bytes);
}

static OTF2_CallbackCode on_imrecv_posted(EVENT, uint64_t message, uint64_t request)
{
    struct cs_reader *r = data;
    uint64_t *known = cs_map_at(&r->messages_by_request, request, message);
    if (!known)
        return cs_reader_fault(r, position, "out of memory");
    *known = message;
    return cs_reader_request(r, position, time, CS_MARK_IRECV_POSTED, request);
}

static OTF2_CallbackCode on_imrecv(EVENT, uint64_t request, uint64_t bytes)
{
    struct cs_reader *r = data;
    return add_matched(r, position, time, CS_MARK_IRECV, request,
                       cs_map_find(&r->messages_by_request, request), bytes);
}

static void set_matched_callbacks(OTF2_EvtReaderCallbacks *callbacks)
{
    OTF2_EvtReaderCallbacks_SetMpiProbeCallback(callbacks, on_probe);
    OTF2_EvtReaderCallbacks_SetMpiMrecvCallback(callbacks, on_mrecv);
    OTF2_EvtReaderCallbacks_SetMpiImrecvRequestCallback(callbacks, on_imrecv_posted);
    OTF2_EvtReaderCallbacks_SetMpiImrecvCallback(callbacks, on_imrecv);
}
#else
static void set_matched_callbacks(CS_UNUSED OTF2_EvtReaderCallbacks *callbacks)
{
}
#endif

void cs_reader_set_message_callbacks(OTF2_EvtReaderCallbacks *callbacks)
{
    OTF2_EvtReaderCallbacks_SetMpiSendCallback(callbacks, on_send);
    OTF2_EvtReaderCallbacks_SetMpiRecvCallback(callbacks, on_recv);
    OTF2_EvtReaderCallbacks_SetMpiIsendCallback(callbacks, on_isend);
    OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(callbacks, on_irecv);
    OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(callbacks, on_posted);
    OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(callbacks, on_sent);
    OTF2_EvtReaderCallbacks_SetMpiRequestCancelledCallback(callbacks, on_cancelled);
    set_matched_callbacks(callbacks);
}
