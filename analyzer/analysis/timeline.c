/* Locations are read one at a time into a spool, and merged from there, so that neither memory nor
 * the number of open files grows with the trace. */
#include "analyzer/analysis/timeline.h"

#include "analyzer/base/xalloc.h"
#include "formats/index/spool.h"
#include "formats/model/peers.h"

/* The streams share MERGE_BYTES of buffers, within these bounds for each. */
enum { MERGE_BYTES = 16 << 20, LEAST_BUFFER = 1 << 10, MOST_BUFFER = 1 << 16 };

/* A call as the spool holds it. A value that may be unknown is stored plus one, or as 0. */
struct stored_call {
    uint64_t start; /* in the spool, counted from the location's call before */
    uint64_t duration, region, site, peer;
    uint64_t bytes[2]; /* by direction */
    uint64_t series, number, flags;
};

/* What a description sends and receives. */
struct sizes {
    bool known;
    uint64_t bytes[2];
};

/* One location's part of the spool, and its next call. */
struct stream {
    struct stored_call stored;
    const struct cs_location *location;
    uint64_t offset, end; /* the part that is not yet in the buffer */
    struct cs_buf buffer;
    struct cs_cursor in;
};

struct cs_timeline {
    struct cs_event_source *source;
    struct cs_spool spool;
    CS_ARRAY(struct stream) streams;
    uint64_t last_start, calls;
    struct sizes *sizes; /* by description of the location being read */
    struct cs_spans spans;
    size_t buffer_size;
    CS_ARRAY(struct stream *) heap; /* the streams that have calls left, the earliest first */
};

/* OTF2's totals count the data of a reduction once per peer, so the blocks are summed instead. */
static const uint64_t *sizes_of(struct cs_timeline *t, uint32_t description)
{
    const struct cs_descriptions *all = t->source->descriptions;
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

static void add_bytes(struct cs_timeline *t, const struct cs_mark *mark, struct stored_call *stored)
{
    const struct cs_collective_mark *collective = &mark->collective;
    uint64_t bytes[2] = {0};
    if (!cs_mark_has_collective(mark)) {
        enum cs_direction direction;
        uint64_t moved;
        if (!cs_mark_bytes(mark, &direction, &moved))
            return;
        bytes[direction] = moved;
    } else if (collective->description == CS_NONE) {
        bytes[CS_SEND] = collective->head.sent;
        bytes[CS_RECV] = collective->head.received;
    } else if (collective->head.flags & CS_NO_COUNTS) {
        return;
    } else {
        memcpy(bytes, sizes_of(t, collective->description), sizeof bytes);
    }
    for (size_t d = 0; d < 2; d++)
        stored->bytes[d] = CS_MAX(stored->bytes[d], 1) + bytes[d];
}

/* A call with several messages shows the sum of their sizes, and no peer. */
static void add_marks(struct cs_timeline *t, const struct cs_call_event *call, uint32_t rank,
                      struct stored_call *stored)
{
    size_t peers = 0;
    for (const struct cs_mark *mark = call->marks; mark < call->marks + call->mark_count; mark++) {
        const struct cs_head *head = &mark->collective.head;
        if (cs_mark_comm(mark) == CS_NONE || mark->kind == CS_MARK_COMPLETED)
            continue;
        const uint32_t peer =
            1 + (cs_mark_has_collective(mark) ? cs_root_rank(&t->source->defs, rank, head)
                                              : cs_mark_peer_rank(&t->source->defs, rank, mark));
        stored->peer = !peers++ || stored->peer == peer ? peer : 0;
        add_bytes(t, mark, stored);
        if (cs_mark_begins_collective(mark)) {
            stored->series =
                peers > 1 ? 0 : cs_series_key(head->comm, head->op, head->instance) + 1;
            stored->number = mark->collective.number;
            stored->flags |= head->flags & CS_UNPLACED;
        }
    }
}

static int spool_call_event(void *data, const struct cs_call_event *call, struct cs_error *err)
{
    struct cs_timeline *t = data;
    if (call->region >= CS_REGION_SEAM)
        return 0;
    const uint64_t start = call->enter - t->source->defs.start;
    struct stored_call stored = {.start = start - t->last_start,
                                 .duration = call->unfinished ? 0 : call->leave - call->enter + 1,
                                 .region = call->region,
                                 .site =
                                     (uint32_t)(cs_event_site(t->source->descriptions, call) + 1)};
    t->last_start = start;
    t->calls++;
    add_marks(t, call, t->streams.at[t->streams.count - 1].location->rank, &stored);
    cs_put_numbers(&t->spool.tail, &stored, sizeof stored);
    return cs_spool_settle(&t->spool, err);
}

/* Loads the stream's next call. Returns 1, or 0 at its end, or -1 on failure. */
static int advance(struct cs_timeline *t, struct stream *stream, struct cs_error *err)
{
    const size_t left = cs_left(&stream->in);
    if (left < sizeof(struct stored_call) / sizeof(uint64_t) * CS_NUMBER_MAX &&
        stream->offset < stream->end) {
        const size_t more = CS_MIN(t->buffer_size, stream->end - stream->offset);
        if (left)
            memmove(stream->buffer.at, stream->in.at, left);
        stream->buffer.count = left;
        if (cs_spool_read(&t->spool, stream->offset, more,
                          cs_xalloc(cs_buf_room(&stream->buffer, more)), err) < 0)
            return -1;
        stream->offset += more;
        stream->buffer.count += more;
        stream->in = cs_cursor_of(&stream->buffer);
    }
    if (!cs_left(&stream->in))
        return 0;
    const uint64_t before = stream->stored.start;
    cs_get_numbers(&stream->in, &stream->stored, sizeof stream->stored);
    stream->stored.start += before;
    return 1;
}

static bool is_earlier(const struct stream *a, const struct stream *b)
{
    return a->stored.start != b->stored.start ? a->stored.start < b->stored.start : a < b;
}

static void sift_down(struct stream **heap, size_t count, size_t place)
{
    struct stream *const moved = heap[place];
    for (size_t child; (child = 2 * place + 1) < count; place = child) {
        child += child + 1 < count && is_earlier(heap[child + 1], heap[child]);
        if (!is_earlier(heap[child], moved))
            break;
        heap[place] = heap[child];
    }
    heap[place] = moved;
}

static int spool_locations(struct cs_timeline *t, struct cs_error *err)
{
    CS_EACH (location, t->source->defs.locations) {
        CS_ADD(t->streams,
               (struct stream){.location = location, .offset = cs_spool_size(&t->spool)});
        t->last_start = 0;
        free(t->sizes);
        t->sizes = NULL;
        if (cs_events_read(t->source, location, spool_call_event, t, err) < 0)
            return -1;
        t->streams.at[t->streams.count - 1].end = cs_spool_size(&t->spool);
    }
    return 0;
}

static int start_merge(struct cs_timeline *t, struct cs_error *err)
{
    t->buffer_size =
        CS_MIN(CS_MAX(MERGE_BYTES / (t->streams.count + 1), LEAST_BUFFER), MOST_BUFFER);
    CS_EACH (stream, t->streams) {
        const int status = advance(t, stream, err);
        if (status < 0)
            return -1;
        if (status > 0)
            CS_ADD(t->heap, stream);
    }
    for (size_t place = t->heap.count; place--;)
        sift_down(t->heap.at, t->heap.count, place);
    return 0;
}

struct cs_timeline *cs_timeline_analyze(struct cs_event_source *source, struct cs_error *err)
{
    struct cs_timeline *t = CS_NEW(struct cs_timeline, 1);
    t->source = source;
    t->spool.folder = cs_scratch_folder();
    if (spool_locations(t, err) == 0 && start_merge(t, err) == 0)
        return t;
    cs_timeline_free(t);
    return NULL;
}

void cs_timeline_free(struct cs_timeline *t)
{
    if (!t)
        return;
    cs_spool_free(&t->spool);
    CS_EACH (stream, t->streams)
        cs_buf_free(&stream->buffer);
    free(t->streams.at);
    free(t->heap.at);
    free(t->sizes);
    free(t->spans.at);
    free(t);
}

uint64_t cs_timeline_count(const struct cs_timeline *t)
{
    return t->calls;
}

static void unpack(const struct stream *stream, struct cs_timeline_call *call)
{
    const struct stored_call *stored = &stream->stored;
    call->rank = stream->location->rank;
    call->thread = (uint32_t)(stream->location->id >> 32);
    call->region = (uint32_t)stored->region;
    call->site = (uint32_t)stored->site - 1;
    call->peer = (uint32_t)stored->peer - 1;
    call->flags = stored->flags;
    call->finished = stored->duration;
    call->start = stored->start;
    call->duration = stored->duration - call->finished;
    for (size_t d = 0; d < 2; d++) {
        call->bytes_known[d] = stored->bytes[d];
        call->bytes[d] = stored->bytes[d] - call->bytes_known[d];
    }
    call->collective = stored->series;
    if (call->collective)
        call->series = cs_series_entry(stored->series - 1);
    call->number = stored->number;
}

int cs_timeline_next(struct cs_timeline *t, struct cs_timeline_call *call, struct cs_error *err)
{
    if (!t->heap.count)
        return 0;
    unpack(t->heap.at[0], call);
    const int status = advance(t, t->heap.at[0], err);
    if (status < 0)
        return -1;
    if (status == 0)
        t->heap.at[0] = t->heap.at[--t->heap.count];
    sift_down(t->heap.at, t->heap.count, 0);
    return 1;
}
