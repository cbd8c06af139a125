/* What a thread records with. Nothing here is shared, so the hot path takes no lock. */
#ifndef CS_THREAD_H
#define CS_THREAD_H

#include "formats/base/hash.h"
#include "formats/base/map.h"
#include "formats/journal/events.h"
#include "libtrace/capture.h"
#include "libtrace/clock.h"

enum { CS_COMM_CACHE = 64, CS_TYPE_CACHE = 16 };

/* A description that the journal has already. */
struct cs_known {
    struct cs_digest digest;
    struct cs_head head;
};

/* See call_cache.h. */
struct cs_cached_call {
    uint64_t epoch; /* it holds while this is cs_comm_epoch, which is never 0 */
    uint32_t comm;
    struct cs_call call;
    struct cs_cached_row {
        const uint8_t *at;
        size_t size;
    } rows[4];   /* the send counts and displacements, then those of the receive */
    size_t size; /* as allocated */
    uint8_t bytes[];
};

struct cs_thread_usage {
    uint64_t ticks, ns, ran_ns;
    long sleeps;
};

/* The polling loop that a thread is in; see poll.h. Times are in ticks. */
struct cs_loop {
    uint64_t polls;                 /* so far, without the untimed ones at hand; 0 for no loop */
    uint32_t untimed_left, untimed; /* of the polls that follow the last timed run */
    uint32_t run_polls, run_length;
    uint16_t op; /* this and `site` are the first poll's */
    uint32_t site;
    uint64_t entered, last; /* the start of the first poll, and the end of the last timed one */
    uint64_t spent[CS_POLLINGS], run_spent[CS_POLLINGS], stalled;
    struct cs_thread_usage usage; /* when the loop became a long one; zeroed before */
};

struct cs_thread {
    struct cs_journal journal;
    bool busy; /* inside a wrapper: what MPI calls on its own is not the application's */
    struct cs_loop loop;
    uint32_t index;
    uint64_t spills_seen, next_reading, requests;
    struct cs_map sites;

    struct {
        MPI_Comm handle;
        struct cs_communicator *communicator;
        uint64_t epoch;
    } comms[CS_COMM_CACHE];
    struct {
        MPI_Datatype handle;
        int64_t size; /* plus 1; 0 when unused; -1 for a derived type, whose handle gets reused */
    } types[CS_TYPE_CACHE];

    struct cs_followed_request *spare_requests;
    uint32_t spare_count;
    MPI_Status status; /* for a call that ignores its own */
    CS_ARRAY(MPI_Request) handles;
    CS_ARRAY(MPI_Status) statuses;
    CS_ARRAY(int64_t) sizes[2];
    struct cs_buf scratch;
    struct cs_thread *next, *next_idle;

    struct cs_cached_call *call_cache[256];
    size_t call_cache_bytes;

    /* When all slots are taken they are forgotten, which starts a new era. */
    uint32_t known_count, era;
    uint16_t by_digest[2 * CS_SLOTS]; /* slot + 1 */
    struct cs_known known[CS_SLOTS];
};

extern CS_THREAD_LOCAL struct cs_thread *cs_this_thread;

/* Gives this thread a journal: a new one, or that of a thread that has ended. NULL on failure. */
struct cs_thread *cs_thread_adopt(void);

/* Closes all threads' journals. No thread may be inside MPI. */
void cs_threads_close(void);

/* How much they have written. */
uint64_t cs_threads_bytes(void);

/* Records the thread's polling loop, which must exist, as ended by its last poll. */
void cs_thread_end_loop(struct cs_thread *thread);

/* Starts handling a call; false if it is nested in another. Ends with thread->busy = false. */
static inline bool cs_thread_claim(struct cs_call *c)
{
    struct cs_thread *thread = cs_this_thread;
    if (CS_UNLIKELY(!thread) && !(thread = cs_thread_adopt()))
        return false;
    if (thread->busy)
        return false;
    thread->busy = true;
    c->thread = thread;
    if (thread->loop.polls && !c->polls)
        cs_thread_end_loop(thread);
    return true;
}

/* The slot of the description with this digest, or CS_NONE. */
static inline uint32_t cs_thread_find(const struct cs_thread *thread, struct cs_digest digest)
{
    for (size_t i = digest.low >> 32;; i++) {
        const uint32_t slot = thread->by_digest[i % CS_COUNT(thread->by_digest)] - 1U;
        if (slot == CS_NONE || (thread->known[slot].digest.low == digest.low &&
                                thread->known[slot].digest.high == digest.high))
            return slot;
    }
}

/* The slot of a description, which is journalled if it is new. `bytes` are its head and body. */
uint32_t cs_thread_slot(struct cs_thread *thread, struct cs_digest digest,
                        const struct cs_head *head, const struct cs_buf *bytes);

/* The same for a head alone. Without a digest, its bytes give one. */
uint32_t cs_thread_head_slot(struct cs_thread *thread, const struct cs_digest *digest,
                             const struct cs_head *head);

static inline uint32_t cs_thread_plain_slot(const struct cs_call *c)
{
    const struct cs_digest digest = {((uint64_t)c->site << 8 | c->op) * 0x9e3779b97f4a7c15U, 0};
    const uint32_t slot = cs_thread_find(c->thread, digest);
    if (CS_LIKELY(slot != CS_NONE))
        return slot;
    const struct cs_head head = cs_head_plain(c->op, c->site);
    return cs_thread_head_slot(c->thread, &digest, &head);
}

/* What is due after a spill, a failure, or a long time without a clock reading. */
void cs_thread_housekeep(struct cs_thread *thread);

/* Records the call, which ended at `left`, with the marks added since the last one. */
static inline void cs_thread_record(const struct cs_call *c, uint32_t slot, uint64_t left)
{
    struct cs_thread *thread = c->thread;
    cs_journal_call(&thread->journal, slot, c->entered, left);
    if (CS_UNLIKELY(thread->journal.stream.spills != thread->spills_seen ||
                    thread->journal.stream.error || left > thread->next_reading))
        cs_thread_housekeep(thread);
}

static inline uint64_t cs_thread_request_id(struct cs_thread *thread)
{
    return (uint64_t)thread->index << CS_REQUEST_COUNTER_BITS |
           (++thread->requests & (((uint64_t)1 << CS_REQUEST_COUNTER_BITS) - 1));
}

/* Asks MPI for the size, and caches it at `place` if the type is predefined. */
int64_t cs_type_size_slowly(struct cs_thread *thread, size_t place, MPI_Datatype type);

static inline size_t cs_handle_place(uintptr_t handle, size_t places)
{
    return (size_t)(handle * 0x9e3779b97f4a7c15U >> 40) % places;
}

/* True only for a predefined type. */
static inline bool cs_type_is_cached(const struct cs_thread *thread, MPI_Datatype type)
{
    const size_t place = cs_handle_place((uintptr_t)type, CS_TYPE_CACHE);
    return thread->types[place].handle == type && thread->types[place].size > 0;
}

/* 0 for the null type. */
static inline int64_t cs_type_size(struct cs_thread *thread, MPI_Datatype type)
{
    const size_t place = cs_handle_place((uintptr_t)type, CS_TYPE_CACHE);
    if (CS_LIKELY(cs_type_is_cached(thread, type)))
        return thread->types[place].size - 1;
    return cs_type_size_slowly(thread, place, type);
}

static inline uint64_t cs_buffer_bytes(const struct cs_call *c, const struct cs_buffer *buffer)
{
    return buffer->count ? (uint64_t)buffer->count * (uint64_t)cs_type_size(c->thread, buffer->type)
                         : 0;
}

static inline uint64_t cs_status_bytes(const MPI_Status *status)
{
    MPI_Count bytes = 0;
    PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return (uint64_t)CS_MAX(bytes, 0);
}

/* Returns whether the type is predefined (MPI_COMBINER_NAMED). */
bool cs_type_is_named(MPI_Datatype type);

#endif
