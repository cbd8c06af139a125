/* Writes one location: its descriptions and its events. */
#include "formats/base/hash.h"
#include "formats/otf2/writer_state.h"

/* Readable counts are a convenience for viewers, so their cost is capped. */
enum { READABLE_LENGTH = 240, READABLE_DESCRIPTIONS = 1 << 16, READABLE_EVENTS = 50000 };

static __attribute__((cold, noinline)) int fail_location(struct cs_writer *w, struct cs_error *err)
{
    w->broken = true;
    return cs_fail_otf2(err, cs_location_path(w->stem.text, w->location.id, 1).text);
}

int cs_writer_begin(struct cs_writer *w, uint32_t rank, uint32_t thread, struct cs_error *err)
{
    w->location = (struct cs_location){.id = (uint64_t)thread << 32 | rank, .rank = rank};
    w->descriptions = w->pieces = 0;
    w->pending.count = w->readable.count = 0;
    w->strings_left = w->strings_each;
    w->calls = 0;
    cs_map_clear(&w->transfers.lists);
    w->transfers.links.count = w->transfers.unused = w->transfers.count = 0;
    memset(w->last_descriptions, 0xff, sizeof w->last_descriptions);
    if (!cs_writer_prepare_local(w))
        return fail_location(w, err);
    w->events = OTF2_Archive_GetEvtWriter(w->local, w->location.id);
    w->definitions = OTF2_Archive_GetDefWriter(w->local, w->location.id);
    return w->events && w->definitions ? 0 : fail_location(w, err);
}

static void write_piece(struct cs_writer *w, const char *text)
{
    w->broken = OTF2_DefWriter_WriteString(w->definitions, CS_FIRST_PIECE + w->pieces++, text) !=
                OTF2_SUCCESS;
}

static void write_pieces(struct cs_writer *w, size_t least)
{
    size_t done = 0;
    while (w->pending.count - done >= least && !w->broken) {
        const size_t size = CS_MIN(w->pending.count - done, CS_PIECE_BYTES);
        w->scratch.count = 0;
        cs_piece_put(&w->scratch, w->pending.at + done, size);
        write_piece(w, cs_buf_text(&w->scratch));
        done += size;
    }
    w->pending.count -= done;
    if (done)
        memmove(w->pending.at, w->pending.at + done, w->pending.count);
}

static uint32_t counts_string(struct cs_writer *w, struct cs_cursor body)
{
    if (!cs_left(&body) || !w->strings_left)
        return CS_NONE;
    w->scratch.count = 0;
    cs_body_print(body, READABLE_LENGTH, &w->scratch);
    const char *text = cs_buf_text(&w->scratch);
    const uint64_t *id = cs_map_at(&w->strings_by_hash, cs_hash_text(text, 0), w->next_string);
    if (id && *id == w->next_string) {
        cs_put(&w->strings, *id);
        cs_put_text(&w->strings, text);
        w->next_string += w->team.size;
        w->strings_left--;
    }
    return id ? (uint32_t)*id : CS_NONE;
}

uint32_t cs_writer_describe(struct cs_writer *w, const struct cs_head *head, struct cs_cursor body)
{
    cs_head_put(&w->pending, head);
    cs_put_blob(&w->pending, body.at, cs_left(&body));
    if (w->pending.count >= CS_PIECE_BYTES)
        write_pieces(w, CS_PIECE_BYTES);
    return cs_writer_register(w, head, body);
}

void cs_writer_adopt(struct cs_writer *w, struct cs_cursor stored)
{
    write_pieces(w, 1);
    while (cs_left(&stored) && !w->broken)
        write_piece(w, cs_get_text(&stored));
}

uint32_t cs_writer_register(struct cs_writer *w, const struct cs_head *head, struct cs_cursor body)
{
    if (w->readable.count == w->descriptions && w->descriptions < READABLE_DESCRIPTIONS &&
        w->calls < READABLE_EVENTS) {
        const bool counted =
            cs_op_is_collective(head->op) && cs_ops[head->op].flow != CS_FLOW_BARRIER;
        (void)CS_PUSH(w->readable,
                      (struct cs_readable){counted ? counts_string(w, body) : CS_NONE, head->site});
    }
    return w->descriptions++;
}

static void attach_readable(struct cs_writer *w, struct cs_readable readable)
{
    if (readable.counts != CS_NONE)
        OTF2_AttributeList_AddStringRef(w->attributes, CS_ATTRIBUTE_COUNTS, readable.counts);
    if (readable.site != CS_NONE)
        OTF2_AttributeList_AddSourceCodeLocationRef(w->attributes, CS_ATTRIBUTE_SOURCE,
                                                    readable.site);
}

static __attribute__((noinline)) void attach_description(struct cs_writer *w, uint32_t description)
{
    OTF2_AttributeList_AddAttribute(w->attributes, CS_ATTRIBUTE_DESCRIPTION, OTF2_TYPE_UINT32,
                                    (OTF2_AttributeValue){.uint32 = description});
    if (w->calls <= READABLE_EVENTS && description < w->readable.count)
        attach_readable(w, w->readable.at[description]);
}

static inline void attach_number(struct cs_writer *w, const struct cs_collective_mark *call)
{
    if (!call->follows)
        OTF2_AttributeList_AddUint64(w->attributes, CS_ATTRIBUTE_NUMBER, call->number);
}

/* Past the calls that have readable counts, a description is left out where it is that of the
 * operation's last call. The attribute is a quarter of the cost of a call. */
static inline bool is_implied(struct cs_writer *w, const struct cs_call_event *event)
{
    const bool same = w->last_descriptions[event->region] == event->description;
    w->last_descriptions[event->region] = event->description;
    w->calls++;
    return same && w->calls > READABLE_EVENTS;
}

static inline bool is_plain(const struct cs_collective_mark *call)
{
    return call->plain || cs_ops[call->head.op].flow == CS_FLOW_NEIGHBORS;
}

static inline OTF2_ErrorCode write_mark(struct cs_writer *w, const struct cs_call_event *event,
                                        const struct cs_mark *mark)
{
    OTF2_EvtWriter *const to = w->events;
    const struct cs_collective_mark *call = &mark->collective;
    const struct cs_head *head = &call->head;
    const struct cs_message_mark *message = &mark->message;
    const uint64_t time = mark->kind <= CS_MARK_IRECV_POSTED ? event->enter : event->leave;
    switch (mark->kind) {
    case CS_MARK_STARTED:
        if (call->description != event->description)
            attach_description(w, call->description);
        attach_number(w, call);
        return is_plain(call) ? OTF2_EvtWriter_ParameterUnsignedInt(
                                    to, w->attributes, time, CS_PARAMETER_STARTED, mark->request)
                              : OTF2_EvtWriter_NonBlockingCollectiveRequest(to, w->attributes, time,
                                                                            mark->request);
    case CS_MARK_COMPLETED:
        if (head->flags & CS_CHECKSUMMED)
            attach_description(w, call->description);
        return is_plain(call)
                   ? OTF2_EvtWriter_ParameterUnsignedInt(to, w->attributes, time,
                                                         CS_PARAMETER_COMPLETED, mark->request)
                   : OTF2_EvtWriter_NonBlockingCollectiveComplete(
                         to, w->attributes, time, cs_otf2_ops[head->op], head->comm,
                         (uint32_t)head->root, head->sent, head->received, mark->request);
    case CS_MARK_SEND:
        return OTF2_EvtWriter_MpiSend(to, NULL, time, message->peer, message->comm, message->tag,
                                      message->bytes);
    case CS_MARK_RECV:
        return OTF2_EvtWriter_MpiRecv(to, NULL, time, message->peer, message->comm, message->tag,
                                      message->bytes);
    case CS_MARK_ISEND:
        return OTF2_EvtWriter_MpiIsend(to, NULL, time, message->peer, message->comm, message->tag,
                                       message->bytes, mark->request);
    case CS_MARK_IRECV:
        return OTF2_EvtWriter_MpiIrecv(to, NULL, time, message->peer, message->comm, message->tag,
                                       message->bytes, mark->request);
    case CS_MARK_IRECV_POSTED:
        return OTF2_EvtWriter_MpiIrecvRequest(to, NULL, time, mark->request);
    case CS_MARK_ISEND_DONE:
        return OTF2_EvtWriter_MpiIsendComplete(to, NULL, time, mark->request);
    case CS_MARK_PROBED: /* OTF2 3.0 has no record for it */
        OTF2_AttributeList_AddCommRef(w->attributes, CS_ATTRIBUTE_COMM, message->comm);
        OTF2_AttributeList_AddUint32(w->attributes, CS_ATTRIBUTE_SENDER, message->peer);
        OTF2_AttributeList_AddUint32(w->attributes, CS_ATTRIBUTE_TAG, message->tag);
        return OTF2_EvtWriter_ParameterUnsignedInt(to, w->attributes, time, CS_PARAMETER_PROBED,
                                                   message->bytes);
    default:
        return OTF2_EvtWriter_MpiRequestCancelled(to, NULL, time, mark->request);
    }
}

static __attribute__((noinline)) bool write_marks(struct cs_writer *w,
                                                  const struct cs_call_event *event)
{
    uint64_t earliest = event->enter;
    for (size_t i = 0; i < event->mark_count; i++) {
        const struct cs_mark *mark = &event->marks[i];
        if (mark->kind < CS_MARK_SYNC ? write_mark(w, event, mark) != OTF2_SUCCESS
                                      : !cs_writer_handle_mark(w, event, mark, earliest))
            return false;
        earliest = cs_mark_is_at_entry(mark) ? earliest : event->leave;
    }
    return true;
}

static inline bool write_collective(OTF2_EvtWriter *to, const struct cs_collective_mark *call,
                                    uint64_t enter, uint64_t leave)
{
    const struct cs_head *head = &call->head;
    return is_plain(call) ||
           (!OTF2_EvtWriter_MpiCollectiveBegin(to, NULL, enter) &&
            !OTF2_EvtWriter_MpiCollectiveEnd(to, NULL, leave, cs_otf2_ops[head->op], head->comm,
                                             (uint32_t)head->root, head->sent, head->received));
}

static __attribute__((cold)) bool write_pause(struct cs_writer *w,
                                              const struct cs_call_event *event)
{
    if (event->region == CS_REGION_TOOL)
        return !OTF2_EvtWriter_BufferFlush(w->events, NULL, event->enter, event->leave);
    return !OTF2_EvtWriter_MeasurementOnOff(w->events, NULL, event->enter, OTF2_MEASUREMENT_OFF) &&
           !OTF2_EvtWriter_MeasurementOnOff(w->events, NULL, event->leave, OTF2_MEASUREMENT_ON);
}

static inline bool write_call(struct cs_writer *w, const struct cs_call_event *event)
{
    const bool blocking = event->mark_count && event->marks->kind == CS_MARK_COLLECTIVE;
    OTF2_AttributeList *attributes = w->attributes;
    if (!is_implied(w, event))
        attach_description(w, event->description);
    else if (CS_LIKELY(!event->unfinished && !event->polling &&
                       (!blocking || event->marks->collective.follows)))
        attributes = NULL;
    if (attributes && blocking)
        attach_number(w, &event->marks->collective);
    if (attributes && event->unfinished)
        OTF2_AttributeList_AddUint8(attributes, CS_ATTRIBUTE_UNFINISHED, 1);
    if (attributes && event->polling)
        OTF2_AttributeList_AddUint8(attributes, CS_ATTRIBUTE_POLLING, event->polling);
    return !OTF2_EvtWriter_Enter(w->events, attributes, event->enter, event->region) &&
           (blocking
                ? write_collective(w->events, &event->marks->collective, event->enter, event->leave)
                : write_marks(w, event)) &&
           !OTF2_EvtWriter_Leave(w->events, NULL, event->leave, event->region);
}

int cs_writer_event(void *writer, const struct cs_call_event *event, struct cs_error *err)
{
    struct cs_writer *w = writer;
    w->first_time = CS_MIN(w->first_time, event->enter);
    w->last_time = CS_MAX(w->last_time, event->leave);
    if (CS_LIKELY(!w->broken &&
                  (event->region < CS_OPS ? write_call(w, event) : write_pause(w, event))))
        return 0;
    return fail_location(w, err);
}

int cs_writer_repeats(struct cs_writer *w, const struct cs_collective_mark *call,
                      const struct cs_interval *times, size_t count, struct cs_error *err)
{
    const struct cs_interval *const end = times + count;
    const struct cs_collective_mark same = *call; /* a copy, which libotf2's calls cannot change */
    const uint32_t op = same.head.op;
    for (; times < end &&
           (w->calls <= READABLE_EVENTS || w->last_descriptions[op] != same.description);
         times++)
        if (cs_writer_event(w,
                            &(struct cs_call_event){
                                times->enter, times->leave, op, same.description, CS_NONE, false,
                                CS_POLL_NONE, 1,
                                &(struct cs_mark){.kind = CS_MARK_COLLECTIVE, .collective = same}},
                            err) < 0)
            return -1;
    w->last_time = CS_MAX(w->last_time, end[-1].leave);
    OTF2_EvtWriter *const to = w->events;
    for (; times < end; times++)
        if (CS_UNLIKELY(OTF2_EvtWriter_Enter(to, NULL, times->enter, op) ||
                        !write_collective(to, &same, times->enter, times->leave) ||
                        OTF2_EvtWriter_Leave(to, NULL, times->leave, op)))
            return fail_location(w, err);
    return w->broken ? fail_location(w, err) : 0;
}

int cs_writer_end(struct cs_writer *w, struct cs_error *err)
{
    write_pieces(w, 1);
    if (w->pending.failed || w->scratch.failed)
        return cs_fail_memory(err);
    if (w->broken || OTF2_EvtWriter_GetNumberOfEvents(w->events, &w->location.events) ||
        OTF2_Archive_CloseEvtWriter(w->local, w->events) ||
        OTF2_Archive_CloseDefWriter(w->local, w->definitions))
        return fail_location(w, err);
    for (size_t file = 0; file < 2; file++)
        if (cs_seal_file(cs_location_path(w->stem.text, w->location.id, file).text, true,
                         &w->location.seals[file], err) < 0)
            return cs_fail_in(err, "the disk may be full");
    cs_location_put(&w->finished, &w->location);
    return 0;
}
