/* Streams each location's passes, one after the other, from the readers into the writer. */
#include "analyzer/base/progress.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/merge/chunks.h"
#include "formats/base/hash.h"
#include "formats/otf2/writer.h"

/* One of a chunk's descriptions in the merged location. */
struct renamed {
    uint32_t id; /* plus one; 0 until it is first used */
    uint32_t series;
};

struct splice {
    const struct cs_merge *merge;
    struct cs_writer *writer;
    struct cs_map requests; /* the rank's open collectives that partial passes keep */

    /* The location at hand. */
    struct cs_map described, series;
    CS_ARRAY(uint64_t) next_numbers; /* by series */
    uint64_t now;

    /* The pass at hand. */
    const struct cs_merge_pass *pass;
    uint64_t place; /* among the passes */
    bool seam_due;
    const struct cs_descriptions *descriptions;
    struct renamed *renamed;
    CS_ARRAY(struct cs_mark) marks;
    struct cs_buf bytes;
};

static struct cs_head renamed_head(const struct splice *s, struct cs_head head)
{
    head.comm = head.comm == CS_NONE ? CS_NONE : s->pass->chunk->comms[head.comm];
    head.site = head.site == CS_NONE ? CS_NONE : s->pass->chunk->sites[head.site];
    return head;
}

static uint32_t series_of(struct splice *s, const struct cs_head *head)
{
    const uint64_t *series = cs_xalloc(cs_map_at(
        &s->series, cs_series_key(head->comm, head->op, head->instance), s->next_numbers.count));
    if (*series == s->next_numbers.count)
        CS_ADD(s->next_numbers, 0);
    return (uint32_t)*series;
}

/* Copying stored descriptions is right if none changes. It pays if the pass uses them, and they are
 * so many that they will hardly recur in other passes, with which they could be shared. */
static bool can_adopt(const struct splice *s)
{
    enum { MANY = 256 };
    if (s->pass->partial || s->descriptions->count < MANY || s->descriptions->stored.failed)
        return false;
    CS_EACH (given, *s->descriptions) {
        const struct cs_head head = renamed_head(s, given->head);
        if (head.comm != given->head.comm || head.site != given->head.site)
            return false;
    }
    return true;
}

static void adopt(struct splice *s)
{
    cs_writer_adopt(s->writer, cs_cursor_of(&s->descriptions->stored));
    for (size_t i = 0; i < s->descriptions->count; i++) {
        const struct cs_description *given = &s->descriptions->at[i];
        s->renamed[i] =
            (struct renamed){cs_writer_register(s->writer, &given->head, given->body) + 1,
                             series_of(s, &given->head)};
    }
}

static __attribute__((noinline)) struct renamed describe(struct splice *s, uint32_t description)
{
    const struct cs_description *given = &s->descriptions->at[description];
    const struct cs_head head = renamed_head(s, given->head);
    s->bytes.count = 0;
    cs_head_put(&s->bytes, &head);
    cs_xalloc_check(!s->bytes.failed);
    const uint64_t key =
        cs_hash(given->body.at, cs_left(&given->body), cs_hash(s->bytes.at, s->bytes.count, 0));
    uint64_t *id = cs_xalloc(cs_map_at(&s->described, key, 0));
    if (!*id)
        *id = cs_writer_describe(s->writer, &head, given->body) + 1;
    return (struct renamed){(uint32_t)*id, series_of(s, &head)};
}

static inline struct renamed renamed(struct splice *s, uint32_t description)
{
    if (CS_UNLIKELY(!s->renamed[description].id))
        s->renamed[description] = describe(s, description);
    return s->renamed[description];
}

/* Every run numbers its requests alike, so each pass gets numbers of its own. */
static inline uint64_t request_of(const struct splice *s, const struct cs_mark *mark)
{
    return mark->request * s->merge->passes.count + s->place;
}

static inline bool keeps_start(struct splice *s, const struct cs_mark *mark)
{
    const struct cs_merge_pass *pass = s->pass;
    if (mark->collective.number < pass->numbers.first ||
        mark->collective.number > pass->numbers.last)
        return false;
    if (mark->kind == CS_MARK_STARTED && pass->partial)
        cs_xalloc(cs_map_at(&s->requests, request_of(s, mark), 0));
    return true;
}

static inline bool keeps_mark(struct splice *s, const struct cs_mark *mark)
{
    if (CS_LIKELY(cs_mark_begins_collective(mark)))
        return keeps_start(s, mark);
    if (mark->kind != CS_MARK_COMPLETED)
        return s->pass->others;
    if (!s->pass->partial)
        return true;
    const uint64_t *started = cs_map_find(&s->requests, request_of(s, mark));
    if (started)
        cs_map_remove(&s->requests, started);
    return started;
}

/* For an event without marks. The merged run starts as its first pass, and ends as its last. */
static bool keeps_unmarked(const struct splice *s, const struct cs_call_event *event)
{
    if (event->region >= CS_REGION_SEAM)
        return !s->seam_due;
    if (cs_ops[event->region].role == CS_ROLE_INIT)
        return s->place == 0;
    if (cs_ops[event->region].role == CS_ROLE_FINALIZE)
        return s->place + 1 == s->merge->passes.count;
    return s->pass->others || event->unfinished;
}

static inline void rename_mark(struct splice *s, struct cs_mark *mark)
{
    if (mark->request || !cs_mark_has_transfer(mark))
        mark->request = request_of(s, mark);
    /* Windows and files keep their numbers, because all of them come from one chunk. */
    if (!cs_mark_has_collective(mark) && cs_mark_comm(mark) != CS_NONE)
        mark->message.comm = s->pass->chunk->comms[mark->message.comm];
    if (!cs_mark_has_collective(mark))
        return;
    if (mark->collective.head.comm != CS_NONE)
        mark->collective.head.comm = s->pass->chunk->comms[mark->collective.head.comm];
    if (mark->collective.description == CS_NONE)
        return;
    const struct renamed description = renamed(s, mark->collective.description);
    mark->collective.description = description.id - 1;
    if (cs_mark_begins_collective(mark)) {
        uint64_t *next = &s->next_numbers.at[description.series];
        mark->collective.follows = mark->collective.number == *next;
        *next = mark->collective.number + 1;
    }
}

/* A seam spans the time in which the two runs did what the merged trace leaves out. */
static int write_seam(struct splice *s, uint64_t end, struct cs_error *err)
{
    const struct cs_call_event seam = {.enter = s->now ? s->now : end,
                                       .leave = end,
                                       .region = CS_REGION_SEAM,
                                       .description = CS_NONE};
    s->seam_due = false;
    return cs_writer_event(s->writer, &seam, err);
}

static int copy_call_event(void *data, const struct cs_call_event *event, struct cs_error *err)
{
    struct splice *s = data;
    cs_xalloc_check(CS_RESERVE(s->marks, event->mark_count + 1));
    size_t kept = 0;
    for (size_t i = 0; i < event->mark_count; i++) {
        if (keeps_mark(s, &event->marks[i])) {
            s->marks.at[kept] = event->marks[i];
            rename_mark(s, &s->marks.at[kept++]);
        }
    }
    if (!kept && (event->mark_count || !keeps_unmarked(s, event)))
        return 0;
    const struct cs_call_event copy = {
        event->enter + s->pass->shift,
        event->leave + s->pass->shift,
        event->region,
        event->description == CS_NONE ? CS_NONE : renamed(s, event->description).id - 1,
        CS_NONE,
        event->unfinished,
        event->polling,
        kept,
        s->marks.at};
    if (CS_UNLIKELY(s->seam_due) && write_seam(s, copy.enter, err) < 0)
        return -1;
    s->now = copy.leave;
    return cs_writer_event(s->writer, &copy, err);
}

static int note_starts(void *data, const struct cs_call_event *event,
                       CS_UNUSED struct cs_error *err)
{
    for (size_t i = 0; i < event->mark_count; i++)
        if (event->marks[i].kind == CS_MARK_STARTED)
            keeps_start(data, &event->marks[i]);
    return 0;
}

static int read_thread(struct splice *s, const struct cs_location *thread,
                       cs_event_handler *handler, struct cs_error *err)
{
    if (!(s->descriptions = cs_reader_begin(s->pass->chunk->reader, thread, err)))
        return -1;
    s->renamed = CS_NEW(struct renamed, s->descriptions->count);
    if (can_adopt(s))
        adopt(s);
    const int status = cs_reader_events(s->pass->chunk->reader, handler, s, err);
    free(s->renamed);
    return status;
}

static int copy_pass(struct splice *s, const struct cs_location *location, struct cs_error *err)
{
    const struct cs_locations threads = cs_chunk_threads(s->pass->chunk, location->rank);
    /* A thread may complete a collective that a later thread starts. */
    for (size_t i = 1; s->pass->partial && location->id == location->rank && i < threads.count; i++)
        if (read_thread(s, &threads.at[i], note_starts, err) < 0)
            return -1;
    CS_EACH (thread, threads)
        if (thread->id == location->id)
            return read_thread(s, thread, copy_call_event, err);
    return 0;
}

static int copy_location(struct splice *s, const struct cs_location *location, struct cs_error *err)
{
    const uint32_t thread = (uint32_t)(location->id >> 32);
    if (!thread)
        cs_map_clear(&s->requests);
    cs_map_clear(&s->described);
    cs_map_clear(&s->series);
    s->next_numbers.count = s->now = 0;
    if (cs_writer_begin(s->writer, location->rank, thread, err) < 0)
        return -1;
    for (s->place = 0; s->place < s->merge->passes.count; s->place++) {
        s->pass = &s->merge->passes.at[s->place];
        s->seam_due = s->place > 0;
        if (copy_pass(s, location, err) < 0)
            return -1;
    }
    return cs_writer_end(s->writer, err);
}

int cs_merge_write(struct cs_merge *merge, const struct cs_team *team, struct cs_locations own,
                   const char *folder, struct cs_error *err)
{
    struct splice s = {.merge = merge, .writer = cs_writer_open(team, folder, own.count, err)};
    if (!s.writer)
        return -1;
    uint32_t windows = 0;
    CS_EACH (handle, merge->defs.handles)
        windows += !handle->is_file;
    cs_writer_set_windows(s.writer, windows);
    struct cs_progress progress = cs_progress_start("merging threads", own.count, team->rank == 0);
    int status = 0;
    for (size_t i = 0; i < own.count && status == 0; i++) {
        status = copy_location(&s, &own.at[i], err);
        cs_progress_show(&progress, i + 1);
    }
    cs_progress_end(&progress);
    cs_map_free(&s.requests);
    cs_map_free(&s.described);
    cs_map_free(&s.series);
    cs_buf_free(&s.bytes);
    free(s.next_numbers.at);
    free(s.marks.at);
    return cs_writer_close(s.writer, &merge->defs, status, err);
}
