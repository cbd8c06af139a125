#include "analyzer/query/events.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/trace/crash.h"
#include "analyzer/trace/find.h"

static int note_numbers(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct cs_event_source *s = data;
    const uint64_t *place =
        cs_xalloc(cs_map_at(&s->numbers_by_series, cs_entry_series(page->entry), s->numbers.count));
    if (*place == s->numbers.count)
        CS_ADD(s->numbers, (struct cs_ranges){0});
    CS_EACH (call, page->calls)
        cs_xalloc_check(cs_ranges_add(&s->numbers.at[*place], call->number, call->number));
    return 0;
}

static int find_numbers(struct cs_index *index, void *data, struct cs_error *err)
{
    struct cs_event_source *s = data;
    CS_EACH (numbers, s->numbers)
        numbers->count = 0;
    return cs_index_scan(index, &s->filter, CS_WITH_CALLS, note_numbers, s, err);
}

int cs_events_open(const struct cs_team *team, const char *trace,
                   const struct cs_filter_texts *texts, struct cs_event_source *s,
                   struct cs_error *err)
{
    *s = (struct cs_event_source){.hold = -1};
    if (cs_trace_find(team, trace, &s->anchor, err) < 0)
        return -1;
    s->hold = cs_trace_hold(team, s->anchor.text);
    cs_trace_guard(s->anchor.text);
    s->reader = cs_reader_open(team, s->anchor.text, false, &s->defs, err);
    cs_trace_guard(NULL);
    if (!s->reader || cs_filter_parse(&s->filter, texts, &s->defs, err) < 0)
        return -1;
    if (!s->filter.classes)
        return 0;
    /* Only the index knows a call's pattern. */
    struct cs_index *index = cs_index_open(team, s->anchor.text, CS_REUSE, err);
    const int status = index ? cs_index_run(team, &index, find_numbers, s, err) : -1;
    cs_index_close(index);
    return status;
}

void cs_events_let_go(struct cs_event_source *s)
{
    cs_trace_let_go(s->hold);
    s->hold = -1;
}

void cs_events_close(struct cs_event_source *s)
{
    cs_reader_close(s->reader);
    cs_events_let_go(s);
    cs_filter_free(&s->filter);
    cs_defs_free(&s->defs);
    CS_EACH (numbers, s->numbers)
        cs_ranges_free(numbers);
    free(s->numbers.at);
    cs_map_free(&s->numbers_by_series);
    cs_map_free(&s->requests);
}

static bool mark_passes(const struct cs_event_source *s, const struct cs_mark *mark)
{
    const struct cs_filter *filter = &s->filter;
    const uint32_t comm = cs_mark_comm(mark);
    if (filter->comms && (comm == CS_NONE || !filter->comms[comm]))
        return false;
    if (!cs_mark_begins_collective(mark))
        return !filter->calls.count && !filter->classes;
    const struct cs_head *head = &mark->collective.head;
    const uint64_t *place =
        cs_map_find(&s->numbers_by_series, cs_series_key(head->comm, head->op, head->instance));
    return cs_filter_takes_number(filter, mark->collective.number) &&
           (!filter->classes ||
            (place && cs_ranges_have(&s->numbers.at[*place], mark->collective.number)));
}

static bool ends_request(const struct cs_mark *mark)
{
    return mark->kind == CS_MARK_COMPLETED || mark->kind == CS_MARK_IRECV ||
           mark->kind == CS_MARK_ISEND_DONE || mark->kind == CS_MARK_CANCELLED ||
           mark->kind == CS_MARK_TRANSFER_DONE || mark->kind == CS_MARK_IO_END;
}

static bool call_passes(struct cs_event_source *s, const struct cs_call_event *event)
{
    const struct cs_filter *filter = &s->filter;
    const bool by_mark = filter->comms || filter->calls.count || filter->classes;
    if (event->region >= CS_REGION_SEAM || (!by_mark && !filter->by_op))
        return !by_mark && !filter->by_op;
    const uint16_t op = s->defs.regions.at[event->region].op;
    const bool named = !filter->by_op || (op < CS_OPS && filter->ops[op]);
    bool passes = named && !by_mark;
    for (const struct cs_mark *mark = event->marks; mark < event->marks + event->mark_count;
         mark++) {
        const bool own =
            (named || (mark->kind == CS_MARK_STARTED && mark->collective.head.op < CS_OPS &&
                       filter->ops[mark->collective.head.op])) &&
            mark_passes(s, mark);
        const bool starts = mark->kind == CS_MARK_STARTED || mark->kind == CS_MARK_ISEND ||
                            mark->kind == CS_MARK_IRECV_POSTED || mark->kind == CS_MARK_IO_BEGIN ||
                            (cs_mark_has_transfer(mark) && mark->request);
        const uint64_t *started =
            ends_request(mark) ? cs_map_find(&s->requests, mark->request) : NULL;
        if (starts && own)
            cs_xalloc(cs_map_at(&s->requests, mark->request, 0));
        if (started)
            cs_map_remove(&s->requests, started);
        passes = passes || own || started;
    }
    return passes;
}

static int filter_event(void *data, const struct cs_call_event *event, struct cs_error *err)
{
    struct cs_event_source *s = data;
    s->passes = call_passes(s, event) &&
                cs_filter_takes_site(&s->filter, cs_event_site(s->descriptions, event)) &&
                cs_filter_takes_time(&s->filter, event->enter - s->defs.start,
                                     event->leave - s->defs.start);
    return s->passes || s->all ? s->handler(s->data, event, err) : 0;
}

int cs_events_read(struct cs_event_source *s, const struct cs_location *location,
                   cs_event_handler *handler, void *data, struct cs_error *err)
{
    if (!cs_filter_takes_rank(&s->filter, location->rank))
        return 0;
    s->handler = handler;
    s->data = data;
    s->passes = true;
    if (location == s->defs.locations.at || location[-1].rank != location->rank)
        cs_map_clear(&s->requests);
    cs_trace_guard(s->anchor.text);
    int status = (s->descriptions = cs_reader_begin(s->reader, location, err)) ? 0 : -1;
    if (status == 0)
        status = s->filter.narrows ? cs_reader_events(s->reader, filter_event, s, err)
                                   : cs_reader_events(s->reader, handler, data, err);
    cs_trace_guard(NULL);
    return status;
}

int cs_events_read_all(struct cs_event_source *s, const struct cs_location *location,
                       cs_event_handler *handler, void *data, struct cs_error *err)
{
    s->all = true;
    const int status = cs_events_read(s, location, handler, data, err);
    s->all = false;
    return status;
}
