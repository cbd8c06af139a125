#include "analyzer/trace/events.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/trace/crash.h"
#include "analyzer/trace/find.h"

static int note_numbers(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct cs_event_source *s = data;
    const struct cs_page_entry *entry = page->entry;
    const uint64_t *place =
        cs_xalloc(cs_map_at(&s->patterned, cs_entry_series(entry), s->numbers.count));
    if (*place == s->numbers.count)
        CS_ADD(s->numbers, (struct cs_ranges){0});
    CS_EACH (call, page->calls)
        cs_xalloc_check(cs_ranges_add(&s->numbers.at[*place], call->number, call->number));
    return 0;
}

int cs_events_open(const struct cs_team *team, const char *trace,
                   const struct cs_filter_texts *texts, struct cs_event_source *s,
                   struct cs_error *err)
{
    *s = (struct cs_event_source){0};
    if (cs_trace_find(team, trace, &s->anchor, err) < 0)
        return -1;
    cs_trace_guard(s->anchor.text);
    s->reader = cs_reader_open(team, s->anchor.text, false, &s->defs, err);
    cs_trace_guard(NULL);
    if (!s->reader || cs_filter_parse(&s->filter, texts, &s->defs, err) < 0)
        return -1;
    if (!s->filter.classes)
        return 0;
    /* Only the index knows a call's pattern. */
    struct cs_index *index = cs_index_open(team, s->anchor.text, CS_REUSE, err);
    const int status =
        index ? cs_index_scan(index, &s->filter, CS_WITH_CALLS, note_numbers, s, err) : -1;
    cs_index_close(index);
    return cs_team_agree(team, status, err);
}

void cs_events_close(struct cs_event_source *s)
{
    cs_reader_close(s->reader);
    cs_filter_free(&s->filter);
    cs_defs_free(&s->defs);
    CS_EACH (numbers, s->numbers)
        cs_ranges_free(numbers);
    free(s->numbers.at);
    cs_map_free(&s->patterned);
    cs_map_free(&s->requests);
}

static bool mark_passes(const struct cs_event_source *s, const struct cs_mark *mark)
{
    const struct cs_filter *filter = &s->filter;
    const struct cs_head *head = &mark->head;
    if (filter->comms && (head->comm == CS_NONE || !filter->comms[head->comm]))
        return false;
    if (mark->kind != CS_MARK_COLLECTIVE && mark->kind != CS_MARK_STARTED)
        return !filter->calls.count && !filter->classes;
    const uint64_t *place =
        cs_map_find(&s->patterned, cs_series_key(head->comm, head->op, head->instance));
    return cs_filter_takes_number(filter, mark->number) &&
           (!filter->classes || (place && cs_ranges_have(&s->numbers.at[*place], mark->number)));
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
        const bool own = (named || (mark->kind == CS_MARK_STARTED && mark->head.op < CS_OPS &&
                                    filter->ops[mark->head.op])) &&
                         mark_passes(s, mark);
        const bool starts = mark->kind == CS_MARK_STARTED || mark->kind == CS_MARK_ISEND ||
                            mark->kind == CS_MARK_IRECV_POSTED;
        const uint64_t *started = starts || mark->kind == CS_MARK_COLLECTIVE ||
                                          mark->kind == CS_MARK_SEND || mark->kind == CS_MARK_RECV
                                      ? NULL
                                      : cs_map_find(&s->requests, mark->request);
        if (starts && own)
            cs_xalloc(cs_map_at(&s->requests, mark->request, 0));
        if (started)
            cs_map_remove(&s->requests, started);
        passes = passes || own || started;
    }
    return passes;
}

static int sift(void *data, const struct cs_call_event *event, struct cs_error *err)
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
        status = s->filter.narrows ? cs_reader_events(s->reader, sift, s, err)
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

/* Sure to find it only if the group's ranks rise. */
static bool found_by_halving(const struct cs_group *group, uint32_t rank)
{
    const uint32_t *at = group->ranks;
    for (uint32_t left = group->size; left > 1; left -= left / 2)
        at += at[left / 2] <= rank ? left / 2 : 0;
    return group->size && *at == rank;
}

/* Most groups rise, which spares each message a look at every member. */
static bool is_in_first(const struct cs_group *first, const struct cs_group *second, uint32_t rank)
{
    if (found_by_halving(first, rank))
        return true;
    for (uint32_t i = found_by_halving(second, rank) ? first->size : 0; i < first->size; i++)
        if (first->ranks[i] == rank)
            return true;
    return false;
}

uint32_t cs_peer_rank(const struct cs_defs *defs, uint32_t rank, const struct cs_head *head)
{
    if (head->comm == CS_NONE || head->root < 0)
        return head->comm != CS_NONE && head->root == CS_ROOT_SELF ? rank : CS_NONE;
    const struct cs_comm *comm = &defs->comms.at[head->comm];
    const struct cs_group *group = &defs->groups.at[comm->group];
    if (comm->second != CS_NONE && is_in_first(group, &defs->groups.at[comm->second], rank))
        group = &defs->groups.at[comm->second];
    if (!group->size) /* a foreign MPI_COMM_SELF */
        return rank;
    return (uint32_t)head->root < group->size ? group->ranks[head->root] : CS_NONE;
}
