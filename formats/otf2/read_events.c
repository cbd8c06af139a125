/* Turns a location's OTF2 records into call events, and validates them. */
#include "formats/otf2/reader_state.h"

OTF2_CallbackCode cs_reader_fault(struct cs_reader *r, uint64_t position, const char *format, ...)
{
    char cause[256];
    va_list list;
    va_start(list, format);
    vsnprintf(cause, sizeof cause, format, list);
    va_end(list);
    cs_error_set(r->err, false, "%s: event %" PRIu64 ": %s",
                 cs_location_path(r->stem.text, r->location->id, 1).text, position, cause);
    r->stopped = true;
    return OTF2_CALLBACK_INTERRUPT;
}

static inline uint32_t region_index(const struct cs_reader *r, uint32_t ref)
{
    if (CS_LIKELY(ref < r->defs->regions.count && r->defs->regions.at[ref].ref == ref))
        return ref;
    const uint64_t *index = cs_map_find(&r->regions_by_ref, ref);
    return index ? (uint32_t)*index : CS_NONE;
}

uint32_t cs_reader_comm(const struct cs_reader *r, uint32_t ref)
{
    const uint64_t *self = cs_map_find(&r->tables[CS_SELF_COMMS], ref);
    if (self)
        return (uint32_t)*self + r->location->rank;
    if (ref < r->defs->comms.count && r->defs->comms.at[ref].ref == ref)
        return ref;
    const uint64_t *index = cs_map_find(&r->comms_by_ref, ref);
    return index ? (uint32_t)*index : CS_NONE;
}

uint32_t cs_reader_member(const struct cs_reader *r, uint32_t index, uint32_t named)
{
    const struct cs_map *global = &r->tables[CS_GLOBAL_GROUPS];
    const uint64_t *first = cs_map_find(global, (uint64_t)index << 1),
                   *second = cs_map_find(global, (uint64_t)index << 1 | 1);
    if ((!first && !second) || (int32_t)named < 0)
        return named;
    const struct cs_comm *comm = &r->defs->comms.at[index];
    const uint64_t *group =
        comm->second != CS_NONE &&
                !cs_group_has(&r->defs->groups.at[comm->second], r->location->rank)
            ? second
            : first;
    const uint64_t *rank =
        group ? cs_map_find(&r->tables[CS_GLOBAL_MEMBERS], *group << 32 | named) : NULL;
    return rank ? (uint32_t)*rank : group ? CS_NONE : named;
}

static inline OTF2_CallbackCode deliver(struct cs_reader *r, const struct cs_call_event *event)
{
    r->stopped = r->handler(r->data, event, r->err) < 0;
    return r->stopped ? OTF2_CALLBACK_INTERRUPT : OTF2_CALLBACK_SUCCESS;
}

static inline uint32_t innermost_region(const struct cs_reader *r)
{
    return r->stack.count ? r->stack.at[r->stack.count - 1] : CS_NONE;
}

static inline void begin_call_event(struct cs_reader *r, uint64_t enter, uint32_t region,
                                    uint32_t caller)
{
    r->marks.count = 0;
    r->event = (struct cs_call_event){
        .enter = enter, .region = region, .description = CS_NONE, .caller = caller};
}

static inline OTF2_CallbackCode end_call_event(struct cs_reader *r, uint64_t position,
                                               uint64_t leave)
{
    r->position = position;
    r->event.leave = leave;
    r->event.marks = r->marks.at;
    r->event.mark_count = r->marks.count;
    return deliver(r, &r->event);
}

/* The region of the call that a foreign record outside any MPI region stands for. */
static uint32_t implied_region(const struct cs_reader *r, uint8_t kind, uint16_t collective)
{
    const uint32_t op = kind == CS_MARK_COLLECTIVE     ? collective
                        : kind == CS_MARK_STARTED      ? CS_OP_start
                        : kind == CS_MARK_SEND         ? CS_OP_send
                        : kind == CS_MARK_ISEND        ? CS_OP_isend
                        : kind == CS_MARK_RECV         ? CS_OP_recv
                        : kind == CS_MARK_IRECV_POSTED ? CS_OP_irecv
                                                       : CS_OP_wait;
    return (uint32_t)r->defs->regions.count - CS_OPS + op;
}

/* Makes sure that an event is open which can take the next mark of a foreign archive. A blocking
 * collective has an event to itself, so a call with more in it is split. False if the handler
 * fails. */
static bool ensure_open_event(struct cs_reader *r, uint64_t position, uint8_t kind,
                              uint16_t collective)
{
    const uint64_t start = kind == CS_MARK_COLLECTIVE ? r->begin_time : r->time;
    if (!r->call_depth) {
        begin_call_event(r, CS_MAX(start, r->event.leave), implied_region(r, kind, collective),
                         innermost_region(r));
    } else if (r->marks.count &&
               (kind == CS_MARK_COLLECTIVE || r->marks.at->kind == CS_MARK_COLLECTIVE)) {
        if (end_call_event(r, position, CS_MAX(start, r->event.enter)))
            return false;
        begin_call_event(r, r->event.leave, r->event.region, r->event.caller);
    }
    return true;
}

OTF2_CallbackCode cs_reader_finish_mark(struct cs_reader *r, uint64_t position,
                                        struct cs_mark *mark)
{
    if (!mark)
        return OTF2_CALLBACK_INTERRUPT;
    cs_survey_number(r, mark);
    return r->call_depth ? OTF2_CALLBACK_SUCCESS : end_call_event(r, position, r->time);
}

/* NULL after a fault. */
static inline struct cs_mark *add_mark(struct cs_reader *r, uint64_t position, uint8_t kind,
                                       uint64_t request)
{
    if (!CS_RESERVE(r->marks, r->marks.count + 1)) {
        cs_reader_fault(r, position, "out of memory");
        return NULL;
    }
    struct cs_mark *mark = &r->marks.at[r->marks.count++];
    mark->kind = kind;
    mark->request = request;
    if (cs_mark_has_collective(mark))
        mark->collective = (struct cs_collective_mark){
            .head = cs_head_plain(r->defs->regions.at[r->event.region].op, CS_NONE),
            .description = CS_NONE,
            .follows = true};
    else
        mark->message = (struct cs_message_mark){.comm = CS_NONE};
    return mark;
}

/* Our attributes of one event. */
struct attached {
    uint32_t description;
    bool numbered, unfinished;
    uint8_t polling;
    uint64_t number;
};

static inline struct attached read_attached(OTF2_AttributeList *attributes, uint32_t description)
{
    struct attached found = {.description = description};
    for (uint32_t left = OTF2_AttributeList_GetNumberOfElements(attributes); left; left--) {
        OTF2_AttributeRef id;
        OTF2_Type type;
        OTF2_AttributeValue value;
        OTF2_AttributeList_PopAttribute(attributes, &id, &type, &value);
        if (id == CS_ATTRIBUTE_DESCRIPTION)
            found.description = value.uint32;
        if (id == CS_ATTRIBUTE_NUMBER)
            found.number = value.uint64, found.numbered = true;
        if (id == CS_ATTRIBUTE_POLLING)
            found.polling = CS_MIN(value.uint8, CS_POLL_UNKNOWN);
        found.unfinished = found.unfinished || id == CS_ATTRIBUTE_UNFINISHED;
    }
    return found;
}

/* Adds the mark of a collective that has a description. */
static inline OTF2_CallbackCode add_described(struct cs_reader *r, uint64_t position, uint8_t kind,
                                              uint64_t request, const struct attached *attached)
{
    const struct cs_description *description = &r->descriptions.at[attached->description];
    uint64_t *next = &r->next_numbers.at[description->series];
    if (attached->numbered && (attached->number < *next || attached->number >> 62))
        return cs_reader_fault(r, position, "the call numbers do not rise");
    struct cs_mark *mark = add_mark(r, position, kind, request);
    if (!mark)
        return OTF2_CALLBACK_INTERRUPT;
    mark->collective.plain = true;
    mark->collective.follows = !attached->numbered;
    mark->collective.description = attached->description;
    mark->collective.head = description->head;
    mark->collective.number = attached->numbered ? attached->number : *next;
    *next = mark->collective.number + 1;
    return OTF2_CALLBACK_SUCCESS;
}

static inline OTF2_CallbackCode enter(EVENT, OTF2_RegionRef ref, uint32_t caller)
{
    struct cs_reader *r = data;
    const uint32_t region = region_index(r, ref);
    if (!cs_reader_advance(r, position, time))
        return OTF2_CALLBACK_INTERRUPT;
    if (region == CS_NONE)
        return cs_reader_fault(r, position, "region %" PRIu32 " is not defined", ref);
    if (!CS_PUSH(r->stack, region))
        return cs_reader_fault(r, position, "out of memory");
    if (r->call_depth || !r->defs->regions.at[region].mpi)
        return OTF2_CALLBACK_SUCCESS;
    r->call_depth = r->stack.count;
    begin_call_event(r, r->time, region, caller);
    if (r->defs->foreign)
        return OTF2_CALLBACK_SUCCESS;

    if (region >= CS_OPS)
        return cs_reader_fault(r, position, "region %" PRIu32 " is no operation", ref);
    const struct attached attached = read_attached(attributes, r->last_descriptions[region]);
    r->last_descriptions[region] = r->event.description = attached.description;
    r->event.unfinished = attached.unfinished;
    r->event.polling = attached.polling;
    if (attached.description == CS_NONE)
        return OTF2_CALLBACK_SUCCESS;
    if (attached.description >= r->descriptions.count ||
        r->descriptions.at[attached.description].head.op != region)
        return cs_reader_fault(r, position,
                               "description %" PRIu32 " is missing or of another operation",
                               attached.description);
    if (r->descriptions.at[attached.description].series == CS_NONE ||
        cs_ops[region].blocking != region)
        return OTF2_CALLBACK_SUCCESS;
    return add_described(r, position, CS_MARK_COLLECTIVE, 0, &attached);
}

static OTF2_CallbackCode on_enter(EVENT, OTF2_RegionRef ref)
{
    return enter(location, time, position, data, attributes, ref, innermost_region(data));
}

static OTF2_CallbackCode on_leave(EVENT, OTF2_RegionRef ref)
{
    struct cs_reader *r = data;
    if (!cs_reader_advance(r, position, time))
        return OTF2_CALLBACK_INTERRUPT;
    if (!r->stack.count)
        return CS_FLAW(r, position, "Leave without Enter");
    if (r->stack.at[r->stack.count - 1] != region_index(r, ref) &&
        CS_FLAW(r, position, "Leave of a region other than the one entered"))
        return OTF2_CALLBACK_INTERRUPT;
    if (r->stack.count-- != r->call_depth)
        return OTF2_CALLBACK_SUCCESS;
    if (r->begun && CS_FLAW(r, position, "a collective begins and never ends"))
        return OTF2_CALLBACK_INTERRUPT;
    r->call_depth = 0;
    r->begun = false;
    return end_call_event(r, position, r->time);
}

/* libotf2 turns these two into Enter and Leave only in a handle that has read the definitions. */
static OTF2_CallbackCode on_context_enter(EVENT, OTF2_CallingContextRef context,
                                          CS_UNUSED uint32_t unwound)
{
    struct cs_reader *r = data;
    const uint64_t *regions = cs_map_find(&r->tables[CS_CONTEXTS], context);
    if (!regions)
        return cs_reader_fault(r, position, "calling context %" PRIu32 " is not defined", context);
    return enter(location, time, position, data, attributes, (uint32_t)(*regions >> 32),
                 region_index(r, (uint32_t)*regions));
}

static OTF2_CallbackCode on_context_leave(EVENT, OTF2_CallingContextRef context)
{
    const uint64_t *regions =
        cs_map_find(&((struct cs_reader *)data)->tables[CS_CONTEXTS], context);
    return on_leave(location, time, position, data, attributes,
                    regions ? (uint32_t)(*regions >> 32) : CS_NONE);
}

static OTF2_CallbackCode on_begin(EVENT)
{
    struct cs_reader *r = data;
    if ((r->begun && CS_FLAW(r, position, "a collective begins inside another")) ||
        !cs_reader_advance(r, position, time))
        return OTF2_CALLBACK_INTERRUPT;
    r->begun = true;
    r->begin_time = r->time;
    return OTF2_CALLBACK_SUCCESS;
}

/* The blocking operation for OTF2's code, or CS_OPS for making and freeing handles. */
static uint16_t op_of(OTF2_CollectiveOp code)
{
    uint16_t op = 0;
    while (op < CS_OPS && !(cs_op_is_collective(op) && cs_otf2_ops[op] == code))
        op++;
    return op;
}

/* Adds the mark for a collective record that has no description. */
static OTF2_CallbackCode add_recorded(struct cs_reader *r, uint64_t position, uint8_t kind,
                                      uint64_t request, struct cs_head head)
{
    const uint32_t ref = head.comm;
    if ((head.comm = cs_reader_comm(r, ref)) == CS_NONE)
        return CS_FLAW(r, position, "communicator %" PRIu32 " is not defined", ref);
    if (head.op == CS_OPS || !(r->call_depth || r->defs->foreign))
        return OTF2_CALLBACK_SUCCESS;
    head.op += kind == CS_MARK_COMPLETED;
    head.root = cs_op_has_root(head.op)
                    ? (int32_t)cs_reader_member(r, head.comm, (uint32_t)head.root)
                    : CS_ROOT_NONE;
    struct cs_mark *mark = !r->defs->foreign || ensure_open_event(r, position, kind, head.op)
                               ? add_mark(r, position, kind, request)
                               : NULL;
    if (!mark)
        return OTF2_CALLBACK_INTERRUPT;
    mark->collective.head = head;
    if (kind == CS_MARK_COLLECTIVE) {
        const uint32_t series = cs_reader_series(r, &head);
        if (series == CS_NONE)
            return cs_reader_fault(r, position, "out of memory");
        mark->collective.number = r->next_numbers.at[series]++;
    }
    return cs_reader_finish_mark(r, position, mark);
}

#define COLLECTIVE                                                                                 \
    OTF2_CollectiveOp op, OTF2_CommRef comm, uint32_t root, uint64_t sent, uint64_t received
#define RECORDED_HEAD                                                                              \
    (struct cs_head)                                                                               \
    {                                                                                              \
        op_of(op), CS_NO_COUNTS, comm, CS_NONE, 0, (int32_t)root, sent, received                   \
    }

static OTF2_CallbackCode on_end(EVENT, COLLECTIVE)
{
    struct cs_reader *r = data;
    if (!cs_reader_advance(r, position, time) ||
        (!r->begun && CS_FLAW(r, position, "a collective ends that never began")))
        return OTF2_CALLBACK_INTERRUPT;
    r->begin_time = r->begun ? r->begin_time : r->time;
    r->begun = false;
    if (r->defs->foreign)
        return add_recorded(r, position, CS_MARK_COLLECTIVE, 0, RECORDED_HEAD);
    struct cs_mark *mark = r->marks.at;
    if (!r->call_depth || !r->marks.count || mark->kind != CS_MARK_COLLECTIVE ||
        cs_otf2_ops[mark->collective.head.op] != op || mark->collective.head.comm != comm ||
        (uint32_t)mark->collective.head.root != root || mark->collective.head.sent != sent ||
        mark->collective.head.received != received)
        return cs_reader_fault(r, position,
                               "the collective record contradicts the call's description");
    mark->collective.plain = false;
    return OTF2_CALLBACK_SUCCESS;
}

/* Gives the completion just added the description that has the checksums, if there is one. */
static OTF2_CallbackCode add_checksums(struct cs_reader *r, uint64_t position,
                                       OTF2_AttributeList *attributes)
{
    const uint32_t id = r->defs->foreign ? CS_NONE : read_attached(attributes, CS_NONE).description;
    if (id == CS_NONE)
        return OTF2_CALLBACK_SUCCESS;
    if (id >= r->descriptions.count || r->descriptions.at[id].series == CS_NONE || !r->marks.count)
        return cs_reader_fault(r, position,
                               "description %" PRIu32 " is missing or of no collective", id);
    r->marks.at[r->marks.count - 1].collective.description = id;
    r->marks.at[r->marks.count - 1].collective.head = r->descriptions.at[id].head;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_complete(EVENT, COLLECTIVE, uint64_t request)
{
    if (!cs_reader_advance(data, position, time) ||
        add_recorded(data, position, CS_MARK_COMPLETED, request, RECORDED_HEAD))
        return OTF2_CALLBACK_INTERRUPT;
    return add_checksums(data, position, attributes);
}

struct cs_mark *cs_reader_mark(struct cs_reader *r, uint64_t position, uint64_t time, uint8_t kind,
                               uint64_t request)
{
    if (!cs_reader_advance(r, position, time) ||
        (!r->call_depth && CS_FLAW(r, position, "an MPI record stands outside any MPI call")) ||
        (r->defs->foreign && !ensure_open_event(r, position, kind, CS_OPS)))
        return NULL;
    struct cs_mark *mark = add_mark(r, position, kind, request);
    if (mark && kind == CS_MARK_COMPLETED)
        mark->collective.plain = true;
    return mark;
}

OTF2_CallbackCode cs_reader_request(struct cs_reader *r, uint64_t position, uint64_t time,
                                    uint8_t kind, uint64_t request)
{
    return cs_reader_finish_mark(r, position, cs_reader_mark(r, position, time, kind, request));
}

static OTF2_CallbackCode add_started(EVENT, uint64_t request, bool plain)
{
    struct cs_reader *r = data;
    if (r->defs->foreign)
        return cs_reader_request(r, position, time, CS_MARK_STARTED, request);
    const struct attached attached = read_attached(attributes, r->event.description);
    if (!r->call_depth || attached.description >= r->descriptions.count ||
        r->descriptions.at[attached.description].series == CS_NONE ||
        cs_op_is_blocking_collective(r->descriptions.at[attached.description].head.op))
        return cs_reader_fault(r, position, "a collective starts without a fitting description");
    if (!cs_reader_advance(r, position, time) ||
        add_described(r, position, CS_MARK_STARTED, request, &attached))
        return OTF2_CALLBACK_INTERRUPT;
    r->marks.at[r->marks.count - 1].collective.plain = plain;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_started(EVENT, uint64_t request)
{
    return add_started(location, time, position, data, attributes, request, false);
}

static OTF2_CallbackCode on_parameter(EVENT, OTF2_ParameterRef parameter, uint64_t value)
{
    if (((const struct cs_reader *)data)->defs->foreign)
        return OTF2_CALLBACK_SUCCESS;
    if (parameter == CS_PARAMETER_PROBED)
        return cs_reader_probed(data, position, time, attributes, value);
    if (parameter == CS_PARAMETER_SYNC)
        return cs_reader_sync(data, position, time, attributes, value);
    if (parameter == CS_PARAMETER_STARTED)
        return add_started(location, time, position, data, attributes, value, true);
    if (cs_reader_request(data, position, time, CS_MARK_COMPLETED, value))
        return OTF2_CALLBACK_INTERRUPT;
    return add_checksums(data, position, attributes);
}

static OTF2_CallbackCode add_pause(struct cs_reader *r, uint64_t position, uint32_t region,
                                   uint64_t time)
{
    const uint64_t start = r->time;
    if (!cs_reader_advance(r, position, time))
        return OTF2_CALLBACK_INTERRUPT;
    return deliver(r, &(struct cs_call_event){start, r->time, region, CS_NONE, CS_NONE, false,
                                              CS_POLL_NONE, 0, NULL});
}

static OTF2_CallbackCode on_flush(EVENT, OTF2_TimeStamp stop)
{
    struct cs_reader *r = data;
    if (r->call_depth)
        return OTF2_CALLBACK_SUCCESS;
    if (!cs_reader_advance(r, position, time))
        return OTF2_CALLBACK_INTERRUPT;
    const uint64_t start = r->time;
    const OTF2_CallbackCode code = add_pause(r, position, CS_REGION_TOOL, stop);
    /* Score-P stamps the event that filled its buffer with the time before the flush. */
    r->time = r->defs->foreign ? start : r->time;
    return code;
}

static OTF2_CallbackCode on_switch(EVENT, OTF2_MeasurementMode mode)
{
    struct cs_reader *r = data;
    if (mode == OTF2_MEASUREMENT_ON && !r->defs->foreign)
        return add_pause(r, position, CS_REGION_SEAM, time);
    return cs_reader_advance(r, position, time) ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_INTERRUPT;
}

void cs_reader_set_callbacks(OTF2_EvtReaderCallbacks *callbacks)
{
    OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, on_enter);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, on_leave);
    OTF2_EvtReaderCallbacks_SetCallingContextEnterCallback(callbacks, on_context_enter);
    OTF2_EvtReaderCallbacks_SetCallingContextLeaveCallback(callbacks, on_context_leave);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(callbacks, on_begin);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks, on_end);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveRequestCallback(callbacks, on_started);
    OTF2_EvtReaderCallbacks_SetNonBlockingCollectiveCompleteCallback(callbacks, on_complete);
    OTF2_EvtReaderCallbacks_SetParameterUnsignedIntCallback(callbacks, on_parameter);
    OTF2_EvtReaderCallbacks_SetBufferFlushCallback(callbacks, on_flush);
    OTF2_EvtReaderCallbacks_SetMeasurementOnOffCallback(callbacks, on_switch);
    cs_reader_set_message_callbacks(callbacks);
    cs_reader_set_handle_callbacks(callbacks);
}

uint64_t cs_reader_position(const struct cs_reader *r)
{
    return r->position;
}

int cs_reader_finish(struct cs_reader *r, uint64_t events)
{
    if (r->stack.count && CS_FLAW(r, events, "the file ends inside a region"))
        return -1;
    if (events != r->location->events &&
        CS_FLAW(r, events, "the file ends here, but the definitions promise %" PRIu64 " events",
                r->location->events))
        return -1;
    if (!r->call_depth)
        return 0;
    /* A foreign archive that ends inside a call. */
    r->event.unfinished = !r->marks.count;
    return end_call_event(r, events, r->marks.count ? r->time : r->event.enter) ? -1 : 0;
}
