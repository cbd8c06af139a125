/* `collscope timeline`: every recorded call in time order. Locations are read one at a time into a
 * spool, and merged from there, so that neither memory nor open files grow with the trace. */
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/request.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"
#include "analyzer/trace/events.h"
#include "analyzer/trace/held_events.h"
#include "formats/index/spool.h"
#include "formats/model/peers.h"

enum { MERGE_BYTES = 16 << 20, LEAST_BUFFER = 1 << 10, MOST_BUFFER = 1 << 16 };

static const struct cs_option options[] = {{"limit", 'n', "N", "stop after N calls"}, {0}};

/* References and optional values are stored plus one. */
struct event {
    uint64_t start; /* in the spool, since the location's last */
    uint64_t duration, region, site, peer;
    uint64_t bytes[2]; /* by direction */
    uint64_t series, number, flags;
};

/* What a description sends and receives. */
struct sizes {
    bool known;
    uint64_t bytes[2];
};

struct lane {
    struct event event;
    const struct cs_location *location;
    uint64_t offset, end; /* of what is not yet in the buffer */
    struct cs_buf buffer;
    struct cs_cursor in;
};

struct timeline {
    struct cs_event_source source;
    int hold;
    struct cs_spool spool;
    CS_ARRAY(struct lane) lanes;
    uint64_t last_start, events;
    struct sizes *sizes; /* by description of the location being read */
    struct cs_spans spans;
    size_t buffer_size;
    CS_ARRAY(struct cs_name *) site_names;
};

/* OTF2's totals count the data of a reduction once per peer, so the blocks are summed instead. */
static const uint64_t *sizes_of(struct timeline *t, uint32_t description)
{
    const struct cs_descriptions *all = t->source.descriptions;
    t->sizes = t->sizes ? t->sizes : CS_NEW(struct sizes, all->count);
    struct sizes *sizes = &t->sizes[description];
    for (enum cs_direction d = CS_SEND; d <= CS_RECV && !sizes->known; d++) {
        struct cs_side_facts facts = {0};
        t->spans.count = 0;
        cs_side_spans(cs_body_side(all->at[description].body, d), CS_MAX_RANKS, 0, &t->spans,
                      &facts);
        CS_EACH (span, t->spans)
            sizes->bytes[d] += span->bytes * span->count;
        if (!cs_op_has_matrix(all->at[description].head.op))
            sizes->bytes[d] = facts.bytes;
    }
    sizes->known = true;
    return sizes->bytes;
}

static void add_bytes(struct timeline *t, const struct cs_mark *mark, struct event *event)
{
    const struct cs_collective_mark *collective = &mark->collective;
    uint64_t bytes[2] = {0};
    if (cs_mark_has_message(mark)) {
        bytes[cs_mark_sends(mark) ? CS_SEND : CS_RECV] = mark->message.bytes;
    } else if (collective->description == CS_NONE) {
        bytes[CS_SEND] = collective->head.sent;
        bytes[CS_RECV] = collective->head.received;
    } else if (collective->head.flags & CS_NO_COUNTS) {
        return;
    } else {
        memcpy(bytes, sizes_of(t, collective->description), sizeof bytes);
    }
    for (size_t d = 0; d < 2; d++)
        event->bytes[d] += bytes[d] + !event->bytes[d];
}

/* A call with several messages shows the sum of their sizes, and no peer. */
static void add_marks(struct timeline *t, const struct cs_call_event *call, uint32_t rank,
                      struct event *event)
{
    size_t peers = 0;
    for (const struct cs_mark *mark = call->marks; mark < call->marks + call->mark_count; mark++) {
        const struct cs_head *head = &mark->collective.head;
        if (cs_mark_comm(mark) == CS_NONE || mark->kind == CS_MARK_COMPLETED)
            continue;
        const uint32_t peer =
            1 + (cs_mark_has_message(mark) ? cs_peer_rank(&t->source.defs, rank, &mark->message)
                                           : cs_root_rank(&t->source.defs, rank, head));
        event->peer = !peers++ || event->peer == peer ? peer : 0;
        add_bytes(t, mark, event);
        if (cs_mark_begins_collective(mark)) {
            event->series = peers > 1 ? 0 : cs_series_key(head->comm, head->op, head->instance) + 1;
            event->number = mark->collective.number;
            event->flags |= head->flags & CS_UNPLACED;
        }
    }
}

static int spool_call_event(void *data, const struct cs_call_event *call, struct cs_error *err)
{
    struct timeline *t = data;
    if (call->region >= CS_REGION_SEAM)
        return 0;
    const uint64_t start = call->enter - t->source.defs.start;
    struct event event = {.start = start - t->last_start,
                          .duration = call->unfinished ? 0 : call->leave - call->enter + 1,
                          .region = call->region,
                          .site = (uint32_t)(cs_event_site(t->source.descriptions, call) + 1)};
    t->last_start = start;
    t->events++;
    add_marks(t, call, t->lanes.at[t->lanes.count - 1].location->rank, &event);
    cs_put_numbers(&t->spool.tail, &event, sizeof event);
    return cs_spool_settle(&t->spool, err);
}

/* Loads the lane's next event. Returns 1, or 0 at its end, or -1. */
static int advance(struct timeline *t, struct lane *lane, struct cs_error *err)
{
    const size_t left = cs_left(&lane->in);
    if (left < sizeof(struct event) / sizeof(uint64_t) * CS_NUMBER_MAX &&
        lane->offset < lane->end) {
        const size_t more = CS_MIN(t->buffer_size, lane->end - lane->offset);
        if (left)
            memmove(lane->buffer.at, lane->in.at, left);
        lane->buffer.count = left;
        if (cs_spool_read(&t->spool, lane->offset, more,
                          cs_xalloc(cs_buf_room(&lane->buffer, more)), err) < 0)
            return -1;
        lane->offset += more;
        lane->buffer.count += more;
        lane->in = cs_cursor_of(&lane->buffer);
    }
    if (!cs_left(&lane->in))
        return 0;
    const uint64_t before = lane->event.start;
    cs_get_numbers(&lane->in, &lane->event, sizeof lane->event);
    lane->event.start += before;
    return 1;
}

static bool is_earlier(const struct lane *a, const struct lane *b)
{
    return a->event.start != b->event.start ? a->event.start < b->event.start : a < b;
}

static void sift_down(struct lane **heap, size_t count, size_t place)
{
    struct lane *const moved = heap[place];
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && is_earlier(heap[child + 1], heap[child]);
        if (!is_earlier(heap[child], moved))
            break;
        heap[place] = heap[child];
    }
    heap[place] = moved;
}

static const char *site_name(struct timeline *t, uint64_t site)
{
    while (t->site_names.count <= site)
        CS_ADD(t->site_names, NULL);
    if (site && !t->site_names.at[site]) {
        t->site_names.at[site] = CS_NEW(struct cs_name, 0);
        *t->site_names.at[site] = cs_site_text(&t->source.defs, (uint32_t)site - 1);
    }
    return site ? t->site_names.at[site]->text : NULL;
}

static void write_event(struct timeline *t, const struct lane *lane, struct cs_out *out)
{
    const struct cs_defs *defs = &t->source.defs;
    const struct event *e = &lane->event;
    const uint64_t sent = e->bytes[CS_SEND], received = e->bytes[CS_RECV];
    struct cs_name id;
    if (e->series) {
        const struct cs_page_entry series = cs_series_entry(e->series - 1);
        id = cs_call_id(defs, &series, e->number);
    }
    CS_ROW(out, cs_if(!e->flags, cs_stamp(e->start)), cs_id(lane->location->rank),
           cs_id(lane->location->id >> 32), cs_text(defs->regions.at[e->region].name),
           cs_if(e->duration, cs_time_value(e->flags, e->duration - 1)),
           cs_if(e->peer, cs_id(e->peer - 1)),
           cs_if(sent, cs_bytes((sent > 1 ? sent : received) - 1)), cs_if(sent, cs_bytes(sent - 1)),
           cs_if(received, cs_bytes(received - 1)), cs_text(e->series ? id.text : NULL),
           cs_text(site_name(t, e->site)));
}

static int merge_lanes(struct timeline *t, uint64_t limit, struct cs_out *out, struct cs_error *err)
{
    struct lane **heap = CS_NEW(struct lane *, t->lanes.count);
    size_t count = 0;
    int status = 0;
    t->buffer_size = CS_MIN(CS_MAX(MERGE_BYTES / (t->lanes.count + 1), LEAST_BUFFER), MOST_BUFFER);
    for (size_t i = 0; i < t->lanes.count && status >= 0; i++)
        if ((status = advance(t, &t->lanes.at[i], err)) > 0)
            heap[count++] = &t->lanes.at[i];
    for (size_t place = count; place--;)
        sift_down(heap, count, place);
    cs_out_table(out, "events", "",
                 "start_s:start|rank:rank|thread|function:function|duration_s:duration|peer:peer|"
                 "bytes|sent_bytes:sent|received_bytes:received|call:call|caller:caller");
    for (; count && limit && status >= 0 && !cs_out_broken(out); limit--) {
        write_event(t, heap[0], out);
        if ((status = advance(t, heap[0], err)) == 0)
            heap[0] = heap[--count];
        sift_down(heap, count, 0);
    }
    cs_out_table_end(out);
    free(heap);
    return CS_MIN(status, 0);
}

static int write_timeline(struct timeline *t, uint64_t limit, struct cs_out *out,
                          struct cs_error *err)
{
    CS_EACH (location, t->source.defs.locations) {
        CS_ADD(t->lanes, (struct lane){.location = location, .offset = cs_spool_size(&t->spool)});
        t->last_start = 0;
        free(t->sizes);
        t->sizes = NULL;
        if (cs_events_read(&t->source, location, spool_call_event, t, err) < 0)
            return -1;
        t->lanes.at[t->lanes.count - 1].end = cs_spool_size(&t->spool);
    }
    cs_trace_let_go(t->hold); /* a pager may hold up the rest for long */
    t->hold = -1;
    if (merge_lanes(t, limit, out, err) < 0)
        return -1;
    cs_more_note(out, t->events, limit, "call", "a higher --limit");
    if (!cs_no_match_note(out, &t->source.filter, t->events) && !t->events)
        cs_out_say(out, "No calls.");
    return 0;
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    struct timeline t = {.spool.folder = cs_scratch_folder()};
    uint64_t limit = UINT64_MAX;
    if (cs_args_number(job->args, "limit", 1, UINT64_MAX, &limit, err) < 0)
        return -1;
    const struct cs_filter_texts texts = cs_args_filter(job->args);
    int status =
        cs_events_open_held(&job->team, job->args->words.at[0], &texts, &t.source, &t.hold, err);
    if (status == 0 && job->team.rank == 0)
        status = write_timeline(&t, limit, job->out, err);
    cs_events_close(&t.source);
    cs_trace_let_go(t.hold);
    cs_spool_free(&t.spool);
    CS_EACH (lane, t.lanes)
        cs_buf_free(&lane->buffer);
    CS_EACH (name, t.site_names)
        free(*name);
    free(t.sizes);
    free(t.spans.at);
    free(t.lanes.at);
    free(t.site_names.at);
    return status;
}

const struct cs_command cs_command_timeline = {
    .name = "timeline",
    .usage = "TRACE",
    .summary = "list every recorded MPI call of all ranks in time order",
    .least_words = 1,
    .most_words = 1,
    .options = {options, cs_filter_options, cs_json_options, cs_csv_options},
    .run = run,
};
