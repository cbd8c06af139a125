#include "formats/journal/process.h"

#include "formats/journal/events.h"

#include <errno.h>

enum fact {
    IDENTITY,
    THREAD,
    COMM,
    NAME,
    SITE,
    READING,
    SYNC,
    PROPERTY,
    ENDING,
    GAPS,
    TOPOLOGY,
    ORIGIN,
    HANDLE
};

int cs_process_create(struct cs_stream *stream, struct cs_host_journal *host, uint32_t *row,
                      struct cs_error *err)
{
    if (cs_stream_create(stream, host, CS_PROCESS_WINDOW, NULL, err) < 0)
        return -1;
    const int error = cs_host_enlist(host, stream->offset, row);
    if (!error)
        return 0;
    cs_stream_close(stream);
    return cs_fail(err, "%s: %s", host->path.text, cs_host_strerror(error));
}

static struct cs_buf start(enum fact fact)
{
    struct cs_buf buf = {0};
    cs_put(&buf, fact);
    return buf;
}

static void tell(struct cs_stream *stream, struct cs_buf buf)
{
    if (buf.failed)
        cs_stream_fail(stream, ENOMEM);
    if (!stream->error) {
        cs_journal_bytes(stream, CS_RECORD_FACT, &buf);
        cs_stream_commit(stream);
        cs_stream_sync(stream);
    }
    cs_buf_free(&buf);
}

static void tell_numbers(struct cs_stream *stream, enum fact fact, const uint64_t *numbers,
                         size_t count)
{
    struct cs_buf buf = start(fact);
    cs_put_numbers(&buf, numbers, count * sizeof *numbers);
    tell(stream, buf);
}

void cs_tell_identity(struct cs_stream *stream, const struct cs_identity *identity)
{
    struct cs_buf buf = start(IDENTITY);
    cs_put(&buf, identity->rank);
    cs_put(&buf, identity->size);
    cs_put_text(&buf, identity->host);
    cs_put(&buf, identity->host_key);
    cs_put(&buf, identity->clock_key);
    cs_rank_put(&buf, &identity->about);
    cs_put(&buf, identity->settings);
    tell(stream, buf);
}

static struct cs_identity get_identity(struct cs_cursor *in)
{
    struct cs_identity identity = {.rank = cs_get_below(in, CS_MAX_RANKS)};
    identity.size = cs_get_below(in, CS_MAX_RANKS + 1);
    identity.host = cs_get_text(in);
    identity.host_key = cs_get(in);
    identity.clock_key = cs_get(in);
    identity.about = cs_rank_get(in);
    identity.settings = cs_left(in) ? cs_get(in) : 0;
    return identity;
}

void cs_tell_thread(struct cs_stream *stream)
{
    tell(stream, start(THREAD));
}

static struct cs_member_run longest_run(const struct cs_named_member *at, uint32_t left)
{
    struct cs_member_run run = {*at, 1, left > 1 ? (int32_t)(at[1].rank - at->rank) : 0};
    while (run.count < left && at[run.count].member == at->member + run.count &&
           at[run.count].rank == at[run.count - 1].rank + (uint32_t)run.step)
        run.count++;
    return run;
}

void cs_comm_fact_put(struct cs_buf *buf, const struct cs_comm_fact *comm)
{
    const uint64_t numbers[] = {comm->key,   comm->parent,   comm->kind,
                                comm->depth, comm->sizes[0], comm->sizes[1]};
    cs_put_numbers(buf, numbers, sizeof numbers);
    for (uint32_t i = 0; i < comm->named_count;) {
        const struct cs_member_run run = longest_run(comm->named + i, comm->named_count - i);
        cs_put(buf, run.first.member);
        cs_put(buf, run.first.rank);
        cs_put(buf, run.count - 1);
        if (run.count > 1)
            cs_put_signed(buf, run.step);
        i += run.count;
    }
}

struct cs_comm_fact cs_comm_fact_get(struct cs_cursor *in)
{
    struct cs_comm_fact comm = {.key = cs_get(in)};
    comm.parent = cs_get(in);
    comm.kind = cs_get_below(in, CS_COMM_MADE + 1);
    comm.depth = cs_get_below(in, UINT32_MAX);
    comm.sizes[0] = cs_get_below(in, CS_MAX_RANKS + 1);
    comm.sizes[1] = cs_get_below(in, CS_MAX_RANKS + 1);
    return comm;
}

struct cs_member_run cs_member_run_get(struct cs_cursor *in, const struct cs_comm_fact *comm,
                                       uint32_t ranks)
{
    const uint32_t members = comm->sizes[0] + comm->sizes[1];
    struct cs_member_run run = {.first.member = cs_get_below(in, members)};
    run.first.rank = cs_get_below(in, ranks);
    run.count = 1 + cs_get_below(in, members - run.first.member);
    run.step = run.count > 1 ? (int32_t)cs_get_signed(in) : 0;
    if ((uint64_t)(run.first.rank + (int64_t)run.step * (run.count - 1)) >= ranks)
        cs_cursor_fail(in);
    return run;
}

void cs_tell_comm(struct cs_stream *stream, const struct cs_comm_fact *comm)
{
    struct cs_buf buf = start(COMM);
    cs_comm_fact_put(&buf, comm);
    tell(stream, buf);
}

void cs_tell_name(struct cs_stream *stream, uint32_t comm, const char *name)
{
    struct cs_buf buf = start(NAME);
    cs_put(&buf, comm);
    cs_put_text(&buf, name);
    tell(stream, buf);
}

void cs_tell_origin(struct cs_stream *stream, uint32_t comm, uint32_t op, uint32_t site)
{
    tell_numbers(stream, ORIGIN, (uint64_t[]){comm, op, site}, 3);
}

void cs_tell_handle(struct cs_stream *stream, const struct cs_handle_fact *handle)
{
    struct cs_buf buf = start(HANDLE);
    cs_put(&buf, handle->comm);
    cs_put(&buf, handle->instance);
    cs_put(&buf, handle->is_file);
    cs_put_text(&buf, handle->name);
    tell(stream, buf);
}

static bool learn_handle(struct cs_process *p, struct cs_cursor in)
{
    struct cs_handle_fact handle = {.comm = cs_get_below(&in, p->comms.count)};
    handle.instance = cs_get(&in);
    handle.is_file = cs_get(&in);
    handle.name = cs_get_text(&in);
    return !in.failed && CS_PUSH(p->handles, handle);
}

void cs_tell_site(struct cs_stream *stream, const struct cs_frame *frames, uint32_t depth)
{
    struct cs_buf buf = start(SITE);
    cs_site_put(&buf, frames, depth);
    tell(stream, buf);
}

void cs_tell_reading(struct cs_stream *stream, struct cs_clock_reading reading)
{
    tell_numbers(stream, READING, (uint64_t[]){reading.ticks, reading.monotonic, reading.realtime},
                 3);
}

void cs_tell_sync(struct cs_stream *stream, struct cs_sync sync)
{
    tell_numbers(stream, SYNC, (uint64_t[]){sync.ticks, sync.reference, sync.error}, 3);
}

void cs_tell_property(struct cs_stream *stream, const char *name, const char *value)
{
    struct cs_buf buf = start(PROPERTY);
    cs_put_text(&buf, name);
    cs_put_text(&buf, value);
    tell(stream, buf);
}

void cs_tell_topology(struct cs_stream *stream, struct cs_cursor topology)
{
    struct cs_buf buf = start(TOPOLOGY);
    cs_put_bytes(&buf, topology.at, cs_left(&topology));
    tell(stream, buf);
}

void cs_tell_ending(struct cs_stream *stream, enum cs_ending ending)
{
    tell_numbers(stream, ENDING, (uint64_t[]){ending}, 1);
}

void cs_tell_gaps(struct cs_stream *stream)
{
    tell(stream, start(GAPS));
}

static void get_reading(struct cs_process *p, enum fact fact, struct cs_cursor *in)
{
    uint64_t numbers[3];
    for (size_t i = 0; i < CS_COUNT(numbers); i++)
        numbers[i] = cs_get(in);
    if (fact == SYNC) {
        p->syncs[p->sync_count > 0] = (struct cs_sync){numbers[0], numbers[1], numbers[2]};
        p->sync_count = p->sync_count ? 2 : 1;
        return;
    }
    p->readings[1] = (struct cs_clock_reading){numbers[0], numbers[1], numbers[2]};
    if (!p->readings[0].ticks)
        p->readings[0] = p->readings[1];
}

static void get_origin(struct cs_process *p, struct cs_cursor *in)
{
    const uint32_t comm = cs_get_below(in, p->origins.count);
    const uint16_t op = (uint16_t)cs_get_below(in, CS_OPS);
    const uint32_t site = cs_get_below(in, p->sites.count);
    if (!in->failed && p->origins.at)
        p->origins.at[comm] = (struct cs_comm_origin){true, op, site};
}

/* False when the fact is malformed, or memory is out. */
static bool learn(struct cs_process *p, struct cs_cursor in)
{
    /* A fact that a later release has added is passed over. */
    const enum fact fact = cs_get_below(&in, UINT8_MAX);
    if (fact == IDENTITY) {
        p->identity = get_identity(&in);
        p->ending = CS_CUT;
    } else if (fact == THREAD) {
        return ++p->threads <= CS_MAX_THREADS;
    } else if (fact == COMM) {
        return CS_PUSH(p->comms, in) && CS_PUSH(p->names, "") &&
               CS_PUSH(p->origins, (struct cs_comm_origin){0});
    } else if (fact == NAME) {
        const uint32_t comm = cs_get_below(&in, p->names.count);
        if (!in.failed && p->names.at)
            p->names.at[comm] = cs_get_text(&in);
    } else if (fact == ORIGIN) {
        get_origin(p, &in);
    } else if (fact == HANDLE) {
        return learn_handle(p, in);
    } else if (fact == SITE) {
        return CS_PUSH(p->sites, in);
    } else if (fact == READING || fact == SYNC) {
        get_reading(p, fact, &in);
    } else if (fact == PROPERTY) {
        struct cs_property property = {.name = cs_get_text(&in)};
        property.value = cs_get_text(&in);
        return CS_PUSH(p->properties, property) && !in.failed;
    } else if (fact == ENDING) {
        p->ending = cs_get_below(&in, CS_ABSENT);
    } else if (fact == GAPS) {
        p->gaps = true;
    } else if (fact == TOPOLOGY) {
        p->topology = in;
    }
    return !in.failed;
}

int cs_process_read(struct cs_journals *journals, uint32_t rank, struct cs_process *p,
                    struct cs_error *err)
{
    *p = (struct cs_process){.ending = CS_ABSENT};
    struct cs_stream_reader reader;
    if (cs_journals_open(journals, rank, CS_FACTS_STREAM, &reader, err) < 0)
        return -1;
    while (cs_stream_need(&reader, 1)) {
        const uint64_t size = reader.at[0] >> CS_REST_SHIFT, words = 1 + (size + 7) / 8;
        if (!cs_stream_need(&reader, words))
            break;
        cs_put_blob(&p->bytes, reader.at + 1, size);
        reader.at += words;
    }
    cs_stream_reader_close(&reader);
    bool good = !p->bytes.failed && !reader.starved;
    errno = good ? 0 : ENOMEM;
    for (struct cs_cursor in = cs_cursor_of(&p->bytes); good && cs_left(&in);)
        good = learn(p, cs_get_blob(&in));
    if (!good && errno == ENOMEM)
        return cs_fail_memory(err);
    if (!good || (p->ending != CS_ABSENT && (p->identity.rank != rank || rank >= p->identity.size)))
        return cs_fail(err,
                       "%s: the journal is malformed, of another rank, or past the limits of %u "
                       "ranks and %d threads",
                       cs_journals_path(journals), CS_MAX_RANKS, CS_MAX_THREADS);
    if (reader.damaged && p->ending != CS_ABSENT)
        p->ending = CS_DAMAGED;
    return 0;
}

void cs_process_free(struct cs_process *p)
{
    free(p->comms.at);
    free(p->sites.at);
    free(p->handles.at);
    free(p->names.at);
    free(p->origins.at);
    free(p->properties.at);
    cs_buf_free(&p->bytes);
    *p = (struct cs_process){.ending = CS_ABSENT};
}
