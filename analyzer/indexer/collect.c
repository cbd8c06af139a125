#include "analyzer/base/progress.h"
#include "analyzer/base/work_queue.h"
#include "analyzer/indexer/segment_writer.h"
#include "formats/base/hash.h"

/* At a checkpoint, which comes once in this many events, spools are written and progress is shown.
 */
enum { CHECKPOINT_EVENTS = 4096 };

/* A nonblocking collective. They are written in the order of their starts. */
struct pending {
    struct cs_times times;
    uint64_t number;
    uint32_t description, series_writer; /* CS_NONE in a foreign archive, until it completes */
};

struct collector {
    struct cs_segment_writer writer;
    struct cs_reader *reader;
    struct cs_recorder *recorder;
    uint64_t origin;
    const struct cs_descriptions *descriptions;
    CS_ARRAY(uint32_t) description_places; /* by the location's description */
    struct cs_map descriptions_by_hash;    /* in a foreign archive, which has none */
    CS_ARRAY(struct pending) pending, early;
    size_t written; /* how many of `pending` are in segments already */
    struct cs_map started, completed_early, others;
    uint64_t excused, events;
    uint64_t seams; /* time that merging has left out of the rank's run */
    struct cs_rank_span span;
    uint64_t first_leave, last_leave;
    struct cs_progress progress;
    uint64_t events_done;
    bool tests_messages; /* the trace has several clocks, and every send of the run */
    bool paused;         /* the rank has called MPI_Pcontrol */
};

static int fail_membership(const struct collector *c, const struct cs_head *head,
                           struct cs_error *err)
{
    return cs_fail(err, "rank %" PRIu32 " calls %s on communicator %s, of which it is no member",
                   c->writer.rank, cs_ops[head->op].function,
                   c->writer.defs->comms.at[head->comm].id);
}

/* Returns the place of a description for a foreign call, or CS_NONE if the rank is no member. */
static uint32_t describe_foreign(struct collector *c, struct cs_head head, uint32_t caller)
{
    head.site = caller;
    const uint64_t key[] = {cs_series_key(head.comm, head.op, c->writer.thread), head.sent,
                            head.received, (uint64_t)(uint32_t)head.root << 32 | caller};
    uint64_t *place =
        cs_xalloc(cs_map_at(&c->descriptions_by_hash, cs_hash(key, sizeof key, 0), CS_NONE));
    if (*place == CS_NONE)
        *place = cs_segment_writer_describe(&c->writer, &head, cs_cursor_over(NULL, 0));
    return (uint32_t)*place;
}

static inline uint32_t description_of(struct collector *c, const struct cs_call_event *event,
                                      const struct cs_mark *mark)
{
    if (CS_LIKELY(mark->collective.description != CS_NONE))
        return c->description_places.at[mark->collective.description];
    return c->writer.defs->foreign && mark->collective.head.comm != CS_NONE
               ? describe_foreign(c, mark->collective.head, event->caller)
               : CS_NONE;
}

static inline struct cs_times times_of(struct collector *c, const struct cs_call_event *event,
                                       const struct cs_mark *mark)
{
    const uint64_t entry = event->enter - c->origin, excused = c->excused;
    c->excused = 0;
    return (struct cs_times){.entry = entry,
                             .begin = entry,
                             .exit = event->leave - c->origin,
                             .excused = excused,
                             .inside = event->unfinished,
                             .plain = mark->collective.plain &&
                                      cs_ops[mark->collective.head.op].flow != CS_FLOW_NEIGHBORS};
}

static inline int add_blocking(struct collector *c, const struct cs_call_event *event,
                               const struct cs_mark *mark, struct cs_error *err)
{
    const uint32_t place = description_of(c, event, mark);
    if (CS_UNLIKELY(place == CS_NONE))
        return fail_membership(c, &mark->collective.head, err);
    struct cs_rank_description *description = &c->writer.descriptions.at[place];
    struct cs_series_writer *series_writer =
        &c->writer.series_writers.at[description->series_writer];
    struct cs_times times = times_of(c, event, mark);
    cs_segment_writer_add(&c->writer, series_writer, description, mark->collective.number, &times);
    uint64_t *order = &c->writer.orders.at[series_writer->order].hash;
    *order = mark->collective.plain
                 ? *order
                 : (*order + mark->collective.head.op + 1) * 0x9e3779b97f4a7c15U ^ *order >> 32;
    return 0;
}

/* Writes the pending calls up to the first unfinished one, or with `all` every one. */
static void write_pending(struct collector *c, bool all)
{
    for (; c->written < c->pending.count && (all || !c->pending.at[c->written].times.inside);
         c->written++) {
        struct pending *call = &c->pending.at[c->written];
        if (call->description == CS_NONE)
            continue;
        struct cs_rank_description *description = &c->writer.descriptions.at[call->description];
        struct cs_series_writer *series_writer =
            &c->writer.series_writers.at[call->series_writer == CS_NONE ? description->series_writer
                                                                        : call->series_writer];
        cs_segment_writer_add(&c->writer, series_writer, description,
                              call->number == UINT64_MAX ? series_writer->next : call->number,
                              &call->times);
    }
    if (c->written == c->pending.count)
        c->written = c->pending.count = 0;
}

static void join(struct pending *call, const struct pending *end)
{
    call->times.begin = CS_MAX(end->times.begin, call->times.entry);
    call->times.exit = CS_MAX(end->times.exit, call->times.begin);
    call->times.shared = end->times.shared;
    call->times.inside = false;
    call->description = end->description == CS_NONE ? call->description : end->description;
}

static void add_start(struct collector *c, const struct cs_call_event *event,
                      const struct cs_mark *mark)
{
    /* The reader numbers a foreign start only on a rank with several threads. */
    const uint64_t number =
        c->writer.defs->foreign && mark->collective.follows ? UINT64_MAX : mark->collective.number;
    struct pending call = {times_of(c, event, mark), number, description_of(c, event, mark),
                           CS_NONE};
    call.times.exit = call.times.entry;
    call.times.inside = true;
    if (call.description != CS_NONE)
        call.series_writer = c->writer.descriptions.at[call.description].series_writer;
    const uint64_t *early = cs_map_find(&c->completed_early, mark->request);
    if (early) { /* by a thread that was read before this one */
        join(&call, &c->early.at[*early]);
        cs_map_remove(&c->completed_early, early);
    } else {
        *(uint64_t *)cs_xalloc(cs_map_at(&c->started, mark->request, 0)) = c->pending.count;
    }
    CS_ADD(c->pending, call);
}

static void add_completion(struct collector *c, const struct cs_call_event *event,
                           const struct cs_mark *mark, uint32_t completions)
{
    const struct pending end = {.times = {.begin = event->enter - c->origin,
                                          .exit = event->leave - c->origin,
                                          .shared = completions - 1},
                                .description = description_of(c, event, mark)};
    const uint64_t *started = cs_map_find(&c->started, mark->request);
    if (started) {
        join(&c->pending.at[*started], &end);
        cs_map_remove(&c->started, started);
        write_pending(c, false);
    } else {
        cs_xalloc(cs_map_at(&c->completed_early, mark->request, c->early.count));
        CS_ADD(c->early, end);
    }
}

static void add_other(struct collector *c, const struct cs_call_event *event, uint64_t time,
                      uint64_t bytes)
{
    struct cs_collection *out = c->writer.out;
    const uint32_t site = cs_event_site(c->descriptions, event);
    const uint64_t place = *(uint64_t *)cs_xalloc(
        cs_map_at(&c->others, (uint64_t)event->region << 32 | site, out->others.count));
    if (place == out->others.count)
        CS_ADD(out->others,
               (struct cs_noncollective_totals){.region = event->region, .site = site});
    out->others.at[place].calls++;
    out->others.at[place].time += time;
    out->others.at[place].bytes += bytes;
}

static void add_transfer(struct collector *c, const struct cs_call_event *event,
                         const struct cs_mark *mark)
{
    const struct cs_message_call call = {event->region, cs_event_site(c->descriptions, event)};
    cs_message_writer_add_transfer(c->writer.out->transfers, c->writer.rank, call,
                                   event->enter - c->origin, mark);
}

static __attribute__((noinline)) int
add_marks(struct collector *c, const struct cs_call_event *event, struct cs_error *err)
{
    uint32_t completions = 0;
    uint64_t bytes = 0;
    for (size_t i = 0; i < event->mark_count; i++)
        completions += event->marks[i].kind == CS_MARK_COMPLETED;
    for (size_t i = 0; i < event->mark_count; i++) {
        const struct cs_mark *mark = &event->marks[i];
        if (mark->kind == CS_MARK_COLLECTIVE)
            return add_blocking(c, event, mark, err);
        if (mark->kind == CS_MARK_IO_BEGIN)
            bytes += mark->io.bytes;
        if (mark->kind == CS_MARK_STARTED)
            add_start(c, event, mark);
        if (mark->kind == CS_MARK_COMPLETED)
            add_completion(c, event, mark, completions);
        if (cs_mark_has_transfer(mark))
            add_transfer(c, event, mark);
        bytes += cs_mark_sends(mark) ? mark->message.bytes : 0;
    }
    if (c->tests_messages)
        cs_message_samples_add(&c->writer.out->messages, c->writer.rank, event);
    c->paused = c->paused || event->region == CS_OP_pcontrol;
    /* The time of a call that completes collectives counts for them, and not for the call. */
    add_other(c, event, completions ? 0 : event->leave - event->enter, bytes);
    return 0;
}

static int checkpoint(struct collector *c, struct cs_error *err)
{
    cs_progress_show(&c->progress, c->events_done + cs_reader_position(c->reader));
    return cs_spool_settle(&c->writer.out->segments, err) < 0
               ? -1
               : cs_spool_settle(&c->writer.out->descriptions, err);
}

static int on_call_event(void *data, const struct cs_call_event *event, struct cs_error *err)
{
    struct collector *c = data;
    if (CS_UNLIKELY(cs_recorder_add(c->recorder, event, err) < 0))
        return -1;
    if (CS_UNLIKELY(event->region >= CS_REGION_SEAM)) {
        const uint64_t length = event->leave - event->enter;
        c->excused = event->region == CS_REGION_TOOL ? c->excused + length : 0;
        c->seams += event->region == CS_REGION_SEAM && !c->writer.thread ? length : 0;
        return 0;
    }
    if (CS_UNLIKELY(++c->events % CHECKPOINT_EVENTS == 0) && checkpoint(c, err) < 0)
        return -1;
    c->first_leave = CS_MIN(c->first_leave, event->leave);
    if (CS_LIKELY(!c->span.inside && event->leave >= c->last_leave) || event->unfinished) {
        c->span.region = event->region + 1ULL;
        c->span.site = (uint32_t)(cs_event_site(c->descriptions, event) + 1);
        c->span.inside = event->unfinished;
    }
    c->last_leave = CS_MAX(c->last_leave, event->leave);
    if (CS_LIKELY(event->mark_count == 1 && event->marks->kind == CS_MARK_COLLECTIVE))
        return add_blocking(c, event, event->marks, err);
    return add_marks(c, event, err);
}

static int collect_location(struct collector *c, const struct cs_location *location,
                            struct cs_error *err)
{
    if (!(c->descriptions = cs_reader_begin(c->reader, location, err)))
        return -1;
    c->description_places.count = c->excused = 0;
    CS_EACH (description, *c->descriptions) {
        const bool collective = description->series != CS_NONE;
        const uint32_t place =
            collective
                ? cs_segment_writer_describe(&c->writer, &description->head, description->body)
                : CS_NONE;
        if (collective && place == CS_NONE)
            return fail_membership(c, &description->head, err);
        CS_ADD(c->description_places, place);
        if (cs_spool_settle(&c->writer.out->descriptions, err) < 0)
            return -1;
    }
    cs_recorder_begin_thread(c->recorder, c->descriptions);
    if (cs_reader_events(c->reader, on_call_event, c, err) < 0 || checkpoint(c, err) < 0)
        return -1;
    c->events_done += location->events;
    return 0;
}

static void end_rank(struct collector *c)
{
    struct cs_collection *out = c->writer.out;
    /* Several threads are read one after the other, and not in the order of their times. */
    cs_message_samples_end_rank(&out->messages, !c->paused && !c->writer.thread);
    c->paused = false;
    write_pending(c, true);
    cs_segment_writer_end_rank(&c->writer);
    CS_ADD(out->rank_ends, out->spooled.count);
    if (c->completed_early.count && cs_defs_complete(c->writer.defs))
        cs_put(&out->unstarted, c->writer.rank);
    c->span.active = c->last_leave - CS_MIN(c->first_leave, c->last_leave);
    c->span.active -= CS_MIN(c->seams, c->span.active);
    c->seams = 0;
    out->spans.at[c->writer.rank] = c->span;
    c->span = (struct cs_rank_span){0};
    c->first_leave = UINT64_MAX;
    c->last_leave = c->early.count = 0;
    cs_map_clear(&c->started);
    cs_map_clear(&c->completed_early);
    cs_map_clear(&c->descriptions_by_hash);
}

static int collect_rank(struct collector *c, struct cs_location_range rank,
                        const struct cs_work_queue *queue, struct cs_error *err)
{
    const struct cs_location *locations = c->writer.defs->locations.at;
    cs_segment_writer_begin_rank(&c->writer, locations[rank.first].rank,
                                 locations[queue->left.end - 1].rank + 1);
    cs_recorder_begin_rank(c->recorder, c->writer.rank, (uint32_t)(rank.end - rank.first));
    c->progress.total = queue->events;
    for (uint64_t i = rank.first; i < rank.end; i++) {
        c->writer.thread = (uint32_t)(i - rank.first);
        if (collect_location(c, &locations[i], err) < 0)
            return -1;
    }
    end_rank(c);
    return cs_recorder_end_rank(c->recorder, err);
}

int cs_collect(const struct cs_team *team, struct cs_reader *reader, const struct cs_defs *defs,
               struct cs_collection *out, struct cs_error *err)
{
    const char *what = team->size > 1 ? "reading rank 0's share of the events" : "reading events";
    struct collector c = {.writer = {.defs = defs, .out = out},
                          .reader = reader,
                          .recorder = cs_recorder_create(defs, &out->recording),
                          .origin = defs->start,
                          .first_leave = UINT64_MAX,
                          .tests_messages = defs->hosts.count > 1 && !defs->foreign &&
                                            !cs_defs_property(defs, CS_PROPERTY_OPS) &&
                                            !cs_defs_property(defs, CS_PROPERTY_MISSED),
                          .progress = cs_progress_start(what, 0, team->rank == 0)};
    struct cs_work_queue queue;
    struct cs_location_range rank;
    cs_work_queue_start(&queue, team, defs);
    out->orders.defs = defs;
    cs_message_samples_start(&out->messages, defs);
    out->spans.at = CS_NEW(struct cs_rank_span, out->spans.count = defs->ranks.count);
    int status = 0;
    while (status == 0 && cs_work_queue_take(&queue, &rank))
        status = collect_rank(&c, rank, &queue, err);
    cs_work_queue_end(&queue);
    cs_progress_end(&c.progress);
    cs_segment_writer_free(&c.writer);
    cs_recorder_free(c.recorder);
    struct cs_map *maps[] = {&c.descriptions_by_hash, &c.started, &c.completed_early, &c.others};
    for (size_t i = 0; i < CS_COUNT(maps); i++)
        cs_map_free(maps[i]);
    free(c.description_places.at);
    free(c.pending.at);
    free(c.early.at);
    uint64_t first_failed = status < 0 ? rank.first : defs->locations.count;
    cs_team_fold(team, CS_FOLD_MIN, &first_failed, 1);
    return cs_team_agree(team, rank.first == first_failed ? status : 0, err);
}

void cs_collection_free(struct cs_collection *collection)
{
    cs_spool_free(&collection->segments);
    cs_recording_free(&collection->recording);
    cs_spool_free(&collection->descriptions);
    cs_buf_free(&collection->unstarted);
    cs_message_samples_free(&collection->messages);
    free(collection->spooled.at);
    free(collection->rank_ends.at);
    free(collection->pages.at);
    free(collection->spans.at);
    free(collection->others.at);
    free(collection->orders.by_comm);
}
