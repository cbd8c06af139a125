/* First readings of a foreign archive's events, for what its definitions do not say. */
#include "formats/otf2/reader_state.h"

static struct cs_surveyed_thread *open_thread(const struct cs_reader *r)
{
    return &r->survey.by_thread.at[r->location - r->survey.first];
}

static int note_collectives(void *data, const struct cs_call_event *event, struct cs_error *err)
{
    struct cs_reader *r = data;
    open_thread(r)->idle = false;
    for (size_t i = 0; i < event->mark_count; i++) {
        const struct cs_mark *mark = &event->marks[i];
        if (!cs_mark_has_collective(mark))
            continue;
        const bool starts = mark->kind == CS_MARK_STARTED;
        const struct cs_surveyed found = {
            .time = mark->kind == CS_MARK_COMPLETED ? event->leave : event->enter,
            .request = mark->request,
            .series = starts
                          ? UINT64_MAX
                          : cs_series_key(mark->collective.head.comm, mark->collective.head.op, 0),
            .kind = mark->kind};
        if (!CS_PUSH(r->survey.marks, found))
            return cs_fail_memory(err);
    }
    return 0;
}

static int compare_times(const void *a, const void *b)
{
    const struct cs_surveyed *x = *(struct cs_surveyed *const *)a,
                             *y = *(struct cs_surveyed *const *)b;
    return x->time != y->time ? CS_ORDER(x->time, y->time) : CS_ORDER(x, y);
}

/* Only its completion says which operation a start is. False when memory is out. */
static bool name_starts(struct cs_surveyed *const *marks, size_t count)
{
    struct cs_map started = {0};
    bool good = true;
    for (size_t i = 0; good && i < count; i++) {
        const uint64_t *start = cs_map_find(&started, marks[i]->request);
        if (start && marks[i]->kind == CS_MARK_COMPLETED)
            marks[*start]->series = marks[i]->series;
        if (start && marks[i]->kind != CS_MARK_COLLECTIVE)
            cs_map_remove(&started, start);
        good = marks[i]->kind != CS_MARK_STARTED || cs_map_add(&started, marks[i]->request, i);
    }
    cs_map_free(&started);
    return good;
}

/* MPI lets any thread make a communicator's next collective. False when memory is out. */
static bool number_by_time(struct cs_survey *survey)
{
    CS_ARRAY(struct cs_surveyed *) sorted = {0};
    struct cs_map next_by_series = {0};
    bool good = true;
    CS_EACH (mark, survey->marks)
        good = good && CS_PUSH(sorted, mark);
    CS_SORT(sorted, compare_times);
    good = good && name_starts(sorted.at, sorted.count);
    for (size_t i = 0; good && i < sorted.count; i++) {
        uint64_t *next = cs_map_at(&next_by_series, sorted.at[i]->series, 0);
        if ((good = next) && sorted.at[i]->kind != CS_MARK_COMPLETED)
            sorted.at[i]->number = (*next)++;
    }
    free(sorted.at);
    cs_map_free(&next_by_series);
    return good;
}

/* The first thread comes last: mostly no other makes a collective, and it need not be read. */
static int read_threads(struct cs_reader *r, struct cs_error *err)
{
    struct cs_survey *survey = &r->survey;
    for (size_t i = survey->threads; i-- && (i || survey->marks.count);) {
        survey->by_thread.at[i] = (struct cs_surveyed_thread){survey->marks.count, 0, true};
        if (!cs_reader_begin(r, survey->first + i, err) ||
            cs_reader_events(r, note_collectives, r, err) < 0)
            return -1;
        survey->by_thread.at[i].end_mark = survey->marks.count;
    }
    return number_by_time(survey) ? 0 : cs_fail_memory(err);
}

int cs_survey_threads(struct cs_reader *r, const struct cs_location *location, struct cs_error *err)
{
    struct cs_survey *survey = &r->survey;
    if (survey->running || (survey->first && survey->first->rank == location->rank))
        return 0;
    const struct cs_location *all = r->defs->locations.at, *first = location, *end = location;
    while (first > all && first[-1].rank == location->rank)
        first--;
    while (end < all + r->defs->locations.count && end->rank == location->rank)
        end++;
    cs_map_clear(&r->probes_by_message);
    cs_map_clear(&r->messages_by_request);
    r->probes.count = survey->marks.count = 0;
    survey->first = NULL;
    survey->threads = (size_t)(end - first);
    if (!CS_RESERVE(survey->by_thread, survey->threads))
        return cs_fail_memory(err);
    survey->by_thread.at[0] = (struct cs_surveyed_thread){0};
    survey->first = first;
    if (survey->threads == 1)
        return 0;
    survey->running = true;
    const int status = read_threads(r, err);
    survey->running = false;
    survey->first = status < 0 ? NULL : first;
    cs_reader_rewind(r);
    return status;
}

void cs_survey_number(struct cs_reader *r, struct cs_mark *mark)
{
    if (r->survey.running || !r->survey.marks.count || !cs_mark_has_collective(mark))
        return;
    const size_t index = open_thread(r)->first_mark + r->survey.numbered++;
    if (index < open_thread(r)->end_mark) {
        mark->collective.number = r->survey.marks.at[index].number;
        mark->collective.follows = false;
    }
}

bool cs_survey_is_idle(const struct cs_reader *r)
{
    return r->defs->foreign && !r->survey.running && open_thread(r)->idle;
}

struct member_search {
    struct cs_defs *defs;
    uint32_t rank;
};

static bool has_open_side(const struct cs_defs *defs, const struct cs_comm *comm)
{
    return comm->second != CS_NONE &&
           (!defs->groups.at[comm->group].size || !defs->groups.at[comm->second].size);
}

static int note_members(void *data, const struct cs_call_event *event, struct cs_error *err)
{
    const struct member_search *search = data;
    struct cs_defs *defs = search->defs;
    for (size_t i = 0; i < event->mark_count; i++) {
        const uint32_t index = cs_mark_comm(&event->marks[i]);
        struct cs_comm *comm = index == CS_NONE ? NULL : &defs->comms.at[index];
        if (!comm || !has_open_side(defs, comm))
            continue;
        const bool first_open = !defs->groups.at[comm->group].size;
        if (!cs_group_has(&defs->groups.at[first_open ? comm->second : comm->group], search->rank))
            *(first_open ? &comm->group : &comm->second) = cs_defs_group(defs, &search->rank, 1);
    }
    return defs->failed ? cs_fail_memory(err) : 0;
}

/* A side of the type COMM_SELF is the rank that uses the communicator and is not on the other. */
int cs_survey_intercomms(struct cs_reader *r, struct cs_defs *defs, struct cs_error *err)
{
    bool needed = false;
    CS_EACH (comm, defs->comms)
        needed = needed || has_open_side(defs, comm);
    if (!needed || !defs->foreign)
        return 0;
    CS_EACH (location, defs->locations)
        if (!cs_reader_begin(r, location, err) ||
            cs_reader_events(r, note_members, &(struct member_search){defs, location->rank}, err) <
                0)
            return -1;
    cs_reader_rewind(r);
    return 0;
}
