#include "analyzer/replay/recorder.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/replay/interleave.h"
#include "analyzer/replay/steps.h"

/* The replay holds one chunk of each script, and so about this much in all. */
enum { ALL_CHUNKS = 32 << 20, LEAST_CHUNK = 1 << 10, MOST_CHUNK = 1 << 16 };

struct thread {
    struct cs_script_writer script;
    bool started;
    uint64_t start, time; /* its first entry and its last exit */
    uint64_t pause, seam; /* since its last call */
    uint32_t last;        /* the own time of its last call, as an activity */
};

struct activity {
    struct cs_rank_activity stored;
    /* These are of a call's own time. */
    uint32_t next; /* the stretch that last came after it, or CS_NONE */
    enum cs_kind kind;
};

struct cs_recorder {
    const struct cs_defs *defs;
    struct cs_recording *out;
    size_t chunk_size;
    struct cs_step_maker *steps;
    struct cs_interleaver interleaver;

    uint32_t rank;
    const struct cs_descriptions *descriptions;
    struct thread *threads;
    uint32_t thread_count;
    bool overlap;        /* calls of two threads do, so that each needs a script */
    uint64_t first_exit; /* of any thread */
    uint64_t last_exit;  /* while looking for an overlap */
    CS_ARRAY(struct activity) activities;
    struct cs_map calls, stretches;
};

static uint32_t find_own_time(struct cs_recorder *r, uint32_t region, uint32_t site)
{
    const uint64_t index = *(uint64_t *)cs_xalloc(
        cs_map_at(&r->calls, (uint64_t)region << 32 | site, r->activities.count));
    if (index == r->activities.count)
        CS_ADD(r->activities, (struct activity){{region, site, CS_NONE, CS_NONE, 0, 0},
                                                CS_NONE,
                                                cs_region_kind(r->defs, region)});
    return (uint32_t)index;
}

static uint32_t find_stretch(struct cs_recorder *r, uint32_t after, uint32_t region, uint32_t site)
{
    const uint32_t guess = after == CS_NONE ? CS_NONE : r->activities.at[after].next;
    if (guess != CS_NONE && r->activities.at[guess].stored.region == region &&
        r->activities.at[guess].stored.site == site)
        return guess;
    const uint32_t before = find_own_time(r, region, site);
    const uint64_t index = *(uint64_t *)cs_xalloc(
        cs_map_at(&r->stretches, (uint64_t)after << 32 | before, r->activities.count));
    if (index == r->activities.count)
        CS_ADD(r->activities, (struct activity){.stored = {region, site, after, before, 0, 0}});
    if (after != CS_NONE)
        r->activities.at[after].next = (uint32_t)index;
    return (uint32_t)index;
}

/* Fills the times of a call, and moves the thread on to its exit. */
static void time_call(struct cs_recorder *r, struct thread *thread,
                      const struct cs_call_event *event, uint32_t op, struct cs_script_call *call)
{
    const bool instant = event->polling == CS_POLL_WORKING ||
                         (!thread->started && op < CS_OPS && cs_ops[op].role == CS_ROLE_INIT);
    const uint64_t entry = CS_MAX(instant ? event->leave : event->enter, thread->time);
    const uint64_t exit = CS_MAX(event->leave, entry);
    if (!thread->started) {
        thread->started = true;
        thread->start = thread->time = entry;
        r->first_exit = CS_MIN(r->first_exit, exit);
    }
    call->seam = CS_MIN(thread->seam, entry - thread->time);
    call->pause = CS_MIN(thread->pause, entry - thread->time - call->seam);
    call->gap = entry - thread->time - call->seam - call->pause;
    call->duration = exit - entry;
    thread->time = exit;
    thread->pause = thread->seam = 0;
}

static void put_call(struct cs_buf *bytes, const struct cs_script_call *call)
{
    uint8_t *to = (uint8_t *)cs_xalloc(cs_buf_room(bytes, 7 * CS_NUMBER_MAX)) + sizeof(uint32_t);
    const bool paused = call->pause || call->seam;
    to = cs_number_store(to, call->stretch);
    to = cs_number_store(to, call->flags | (paused ? CS_CALL_PAUSED : 0));
    to = cs_number_store(to, call->gap);
    to = cs_number_store(to, call->duration);
    if (paused)
        to = cs_number_store(cs_number_store(to, call->pause), call->seam);
    bytes->count = (size_t)(to - bytes->at);
}

static int add_call(struct cs_recorder *r, uint32_t index, const struct cs_call_event *event,
                    uint32_t site, struct cs_error *err)
{
    struct thread *thread = &r->threads[r->overlap ? index : 0];
    if (CS_UNLIKELY(event->region >= CS_REGION_SEAM)) {
        const uint64_t length = event->leave - event->enter;
        thread->pause += event->region == CS_REGION_TOOL ? length : 0;
        thread->seam += event->region == CS_REGION_SEAM && (r->overlap || !index) ? length : 0;
        return 0;
    }
    const uint32_t op = r->defs->regions.at[event->region].op;
    struct cs_script_call call = {.stretch = find_stretch(r, thread->last, event->region, site)};
    time_call(r, thread, event, op, &call);
    struct cs_rank_activity *stretch = &r->activities.at[call.stretch].stored;
    stretch->shortest = stretch->runs ? CS_MIN(stretch->shortest, call.gap) : call.gap;
    stretch->runs++;
    thread->last = (uint32_t)stretch->before;

    const enum cs_kind kind = r->activities.at[thread->last].kind;
    call.flags = event->polling == CS_POLL_UNKNOWN            ? CS_KIND_OTHER | CS_CALL_NO_WAIT
                 : kind == CS_KIND_OTHER && event->mark_count ? cs_event_kind(r->defs, event)
                                                              : kind;
    call.flags |= op == CS_OP_finalize ? CS_CALL_FINALIZES : 0;

    struct cs_buf *bytes = &thread->script.bytes;
    const size_t start = bytes->count;
    put_call(bytes, &call);
    const size_t first_step = bytes->count;
    if (op == CS_OP_finalize)
        cs_step_maker_finalize(r->steps, &thread->script, !event->unfinished);
    else if (event->mark_count)
        cs_step_maker_add(r->steps, &thread->script, index, event);
    memcpy(bytes->at + start, &(uint32_t){(uint32_t)(bytes->count - first_step)}, sizeof(uint32_t));
    return bytes->count < r->chunk_size ? 0 : cs_script_flush(&thread->script, err);
}

int cs_recorder_add(struct cs_recorder *r, const struct cs_call_event *event, struct cs_error *err)
{
    const uint32_t site = cs_event_site(r->descriptions, event);
    if (r->thread_count == 1)
        return add_call(r, 0, event, site, err);
    /* The descriptions will be gone when the event comes back. */
    struct cs_call_event kept = *event;
    kept.caller = site;
    return cs_interleaver_add(&r->interleaver, &kept, err);
}

static int find_overlap(void *data, CS_UNUSED uint32_t thread, const struct cs_call_event *event,
                        CS_UNUSED struct cs_error *err)
{
    struct cs_recorder *r = data;
    if (event->region < CS_REGION_SEAM) {
        r->overlap = r->overlap || event->enter < r->last_exit;
        r->last_exit = event->leave;
    }
    return 0;
}

static int add_interleaved(void *data, uint32_t thread, const struct cs_call_event *event,
                           struct cs_error *err)
{
    return add_call(data, thread, event, event->caller, err);
}

static void free_threads(struct cs_recorder *r)
{
    for (uint32_t i = 0; i < r->thread_count; i++)
        cs_script_writer_free(&r->threads[i].script);
    free(r->threads);
    cs_interleaver_clear(&r->interleaver);
}

void cs_recorder_begin_rank(struct cs_recorder *r, uint32_t rank, uint32_t threads)
{
    free_threads(r);
    r->rank = rank;
    r->threads = CS_NEW(struct thread, r->thread_count = threads);
    for (uint32_t i = 0; i < threads; i++)
        r->threads[i] = (struct thread){.script.spool = &r->out->spool, .last = CS_NONE};
    r->overlap = false;
    r->first_exit = UINT64_MAX;
    r->last_exit = r->activities.count = 0;
    cs_map_clear(&r->calls);
    cs_map_clear(&r->stretches);
    cs_step_maker_begin_rank(r->steps, rank);
}

void cs_recorder_begin_thread(struct cs_recorder *r, const struct cs_descriptions *descriptions)
{
    r->descriptions = descriptions;
    cs_interleaver_begin_thread(&r->interleaver);
    cs_step_maker_describe(r->steps, descriptions);
}

static uint64_t since_start(const struct cs_recorder *r, uint64_t time)
{
    return time - CS_MIN(time, r->defs->start);
}

/* scripts.c reads this. */
static void put_directory(struct cs_recorder *r, struct cs_chunk tallies)
{
    struct cs_buf entry = {0};
    cs_put_numbers(&entry, &tallies, sizeof tallies);
    cs_put(&entry, r->activities.count);
    CS_EACH (activity, r->activities)
        cs_put_numbers(&entry, &activity->stored, sizeof activity->stored);
    cs_put(&entry, since_start(r, r->first_exit));
    for (const struct thread *thread = r->threads; thread < r->threads + r->thread_count;
         thread++) {
        if (!thread->started)
            continue;
        cs_put(&entry, since_start(r, thread->start));
        cs_put(&entry, thread->script.chunks.count);
        cs_put_numbers(&entry, thread->script.chunks.at,
                       thread->script.chunks.count * sizeof(struct cs_chunk));
    }
    cs_put(&r->out->directory, r->rank);
    cs_put_blob(&r->out->directory, entry.at, entry.count);
    cs_xalloc_check(!entry.failed && !r->out->directory.failed);
    cs_buf_free(&entry);
}

int cs_recorder_end_rank(struct cs_recorder *r, struct cs_error *err)
{
    if (r->thread_count > 1 && (cs_interleaver_run(&r->interleaver, find_overlap, r, err) < 0 ||
                                cs_interleaver_run(&r->interleaver, add_interleaved, r, err) < 0))
        return -1;
    struct cs_spool *spool = &r->out->spool;
    struct cs_chunk tallies = {.offset = cs_spool_size(spool)};
    cs_step_maker_end_rank(r->steps, &spool->tail);
    tallies.size = cs_spool_size(spool) - tallies.offset;
    for (uint32_t i = 0; i < r->thread_count; i++)
        if (cs_script_flush(&r->threads[i].script, err) < 0)
            return -1;
    put_directory(r, tallies);
    return cs_spool_settle(spool, err);
}

struct cs_recorder *cs_recorder_create(const struct cs_defs *defs, struct cs_recording *recording)
{
    struct cs_recorder *r = CS_NEW(struct cs_recorder, 0);
    const size_t share = ALL_CHUNKS / (defs->locations.count + 1);
    r->defs = defs;
    r->out = recording;
    r->chunk_size = CS_MIN(CS_MAX(share, LEAST_CHUNK), MOST_CHUNK);
    r->steps = cs_step_maker_create(defs);
    r->interleaver.spool.folder = recording->spool.folder;
    return r;
}

void cs_recorder_free(struct cs_recorder *r)
{
    free_threads(r);
    cs_step_maker_free(r->steps);
    cs_map_free(&r->calls);
    cs_map_free(&r->stretches);
    free(r->activities.at);
    free(r);
}

void cs_recording_free(struct cs_recording *recording)
{
    cs_spool_free(&recording->spool);
    cs_buf_free(&recording->directory);
}
