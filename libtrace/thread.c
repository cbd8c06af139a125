#include "libtrace/thread.h"

#include "formats/journal/mapping.h"
#include "formats/runtime/guest.h"
#include "libtrace/datatype.h"

CS_THREAD_LOCAL struct cs_thread *cs_this_thread;
CS_THREAD_LOCAL void *cs_forwarded_caller;

/* Guarded by the lock of the process's journal. Threads are never freed. */
static struct cs_thread *all, *idle;
static uint32_t count;
static pthread_key_t exit_key;
static uint64_t first_ticks;

static void retire(void *state)
{
    struct cs_thread *thread = state;
    cs_this_thread = NULL;
    if (!thread->busy && cs_facts_lock()) {
        thread->next_idle = idle;
        idle = thread;
        cs_facts_unlock();
    }
}

static struct cs_thread *create(struct cs_stream *facts, struct cs_error *err)
{
    if (!count) {
        first_ticks = cs_ticks();
        if (pthread_key_create(&exit_key, retire) != 0)
            return cs_error_set(err, false, "no thread-specific key is left"), NULL;
    }
    if (count == CS_MAX_THREADS)
        return cs_error_set(err, false, "more than %d threads use MPI", CS_MAX_THREADS), NULL;
    struct cs_thread *thread = calloc(1, sizeof *thread);
    if (!thread || cs_stream_create(&thread->journal.stream, &cs_capture.journal, CS_THREAD_WINDOW,
                                    all ? &all->journal.stream : facts, err) < 0) {
        if (!thread)
            cs_error_set(err, false, "out of memory");
        free(thread);
        return NULL;
    }
    cs_tell_thread(facts);
    thread->index = count++;
    thread->next = all;
    return all = thread;
}

static void adopt(CS_UNUSED void *data)
{
    const uint64_t start = cs_ticks();
    cs_capture.preload->admit_faults();
    struct cs_stream *facts = cs_facts_lock();
    if (!facts)
        return;
    struct cs_error err;
    struct cs_thread *thread = idle ? idle : create(facts, &err);
    idle = idle ? idle->next_idle : NULL;
    cs_facts_unlock();
    if (!thread) {
        cs_capture_give_up("%s", err.text);
        return;
    }
    pthread_setspecific(exit_key, thread);
    if (thread->loop.polls) /* that of the thread that has ended */
        cs_thread_end_loop(thread);
    if (thread->index)
        cs_journal_tool(&thread->journal, start, cs_ticks());
    cs_this_thread = thread;
}

struct cs_thread *cs_thread_adopt(void)
{
    if (cs_capture_is_on())
        cs_guest_run(adopt, NULL);
    return cs_this_thread;
}

void cs_threads_close(void)
{
    for (struct cs_thread *thread = all; thread; thread = thread->next) {
        struct cs_stream *stream = &thread->journal.stream;
        const bool inside = thread->busy; /* as when an error handler calls MPI_Finalize */
        thread->busy = true;
        if (thread->loop.polls && !inside)
            cs_thread_end_loop(thread);
        cs_stream_sync(stream);
        if (stream->error)
            cs_capture_give_up_for(stream->error);
        if (inside) /* its wrapper will still write */
            cs_mapping_repair(stream->header);
        else
            cs_stream_close(stream);
    }
}

uint64_t cs_threads_bytes(void)
{
    uint64_t bytes = 0;
    for (const struct cs_thread *thread = all; thread; thread = thread->next)
        bytes += cs_stream_bytes(&thread->journal.stream);
    return bytes;
}

uint32_t cs_thread_slot(struct cs_thread *thread, struct cs_digest digest,
                        const struct cs_head *head, const struct cs_buf *bytes)
{
    struct cs_stream *stream = &thread->journal.stream;
    const uint32_t slot = cs_thread_find(thread, digest);
    if (slot != CS_NONE)
        return slot;
    if (bytes->failed) {
        cs_stream_fail(stream, ENOMEM);
        return 0;
    }
    if (thread->known_count == CS_SLOTS) {
        memset(thread->by_digest, 0, sizeof thread->by_digest);
        thread->known_count = 0;
        thread->era++;
        for (size_t i = 0; i < CS_COUNT(thread->call_cache); i++)
            if (thread->call_cache[i])
                thread->call_cache[i]->epoch = 0;
        cs_stream_put(stream, CS_RECORD_FORGET);
    }
    cs_journal_bytes(stream, CS_RECORD_DESCRIPTION, bytes);
    size_t i = digest.low >> 32;
    while (thread->by_digest[i % CS_COUNT(thread->by_digest)])
        i++;
    thread->known[thread->known_count++] = (struct cs_known){digest, *head};
    thread->by_digest[i % CS_COUNT(thread->by_digest)] = (uint16_t)thread->known_count;
    return thread->known_count - 1;
}

uint32_t cs_thread_head_slot(struct cs_thread *thread, const struct cs_digest *digest,
                             const struct cs_head *head)
{
    struct cs_buf *bytes = &thread->scratch;
    bytes->count = 0;
    cs_head_put(bytes, head);
    return cs_thread_slot(thread, digest ? *digest : cs_digest(bytes->at, bytes->count), head,
                          bytes);
}

void cs_thread_housekeep(struct cs_thread *thread)
{
    struct cs_journal *journal = &thread->journal;
    if (journal->stream.error) {
        cs_capture_give_up_for(journal->stream.error);
        return;
    }
    if (journal->last_leave > thread->next_reading) {
        /* If the job is killed, the last reading gives the tick rate. A baseline of half the run is
         * as good as any, so readings come ever more rarely. */
        const struct cs_clock_reading reading = cs_clock_read();
        thread->next_reading = 2 * reading.ticks - first_ticks;
        CS_TELL(reading, reading);
    }
    if (thread->spills_seen != journal->stream.spills)
        cs_journal_tool(journal, journal->last_leave, cs_ticks());
    thread->spills_seen = journal->stream.spills;
}

bool cs_type_is_named(MPI_Datatype type)
{
    return cs_type_envelope(type).combiner == MPI_COMBINER_NAMED;
}

int64_t cs_type_size_slowly(struct cs_thread *thread, size_t place, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (type == MPI_DATATYPE_NULL || !type || PMPI_Type_size_x(type, &size) != MPI_SUCCESS ||
        size < 0)
        return 0;
    if (thread->types[place].handle != type) {
        thread->types[place].handle = type;
        thread->types[place].size = cs_type_is_named(type) ? size + 1 : -1;
    }
    return size;
}
