/* Communicators. Members agree on a communicator's key without talking: it is a hash of how the
 * communicator was made. Our record hangs on it as an attribute, so it dies with the handle however
 * that is freed, and a reused handle is never mistaken. */
#ifndef CS_COMMUNICATOR_H
#define CS_COMMUNICATOR_H

#include "libtrace/thread.h"

/* Numbers the calls of one series. */
struct cs_counter {
    uint64_t next;
    uint64_t expected; /* by a reader of `thread`'s journal */
    uint32_t thread;
};

struct cs_communicator {
    uint32_t id;    /* in this process; CS_NONE if it has members outside the job */
    int rank, size; /* in the local group */
    int peers;      /* the size of the group that this rank talks to */
    bool inter;
    /* It was not seen being made. It may be one that is being freed, met again in another
     * attribute's delete callback; nothing would tell of its end, so its handle is never cached. */
    bool adopted;
    struct cs_comm_fact fact;
    _Atomic uint64_t children,
        handles; /* the communicators, and the windows and files, made on it */

    /* MPI lets only one thread at a time call collectives on a communicator. */
    int *neighbors[2]; /* by direction; found on first use */
    int degrees[2];
    CS_ARRAY(struct cs_counter) counters;
    uint8_t counter_of[CS_OPS]; /* index + 1 */
};

/* Rises whenever a communicator is freed or its counters move, which empties the threads' caches.
 */
extern _Atomic uint64_t cs_comm_epoch;

void cs_communicators_open(void);

struct cs_communicator *cs_communicator_slowly(MPI_Comm handle);

/* NULL for an invalid handle, or after a failure. One not seen being made is adopted. */
static inline struct cs_communicator *cs_communicator(struct cs_thread *thread, MPI_Comm handle)
{
    const uint64_t epoch = atomic_load_explicit(&cs_comm_epoch, memory_order_relaxed);
    __typeof__(&*thread->comms) cached =
        &thread->comms[cs_handle_place((uintptr_t)handle, CS_COMM_CACHE)];
    if (CS_UNLIKELY(cached->handle != handle || cached->epoch != epoch)) {
        struct cs_communicator *found = cs_communicator_slowly(handle);
        *cached = (__typeof__(*cached)){handle, found, found && !found->adopted ? epoch : 0};
    }
    return cached->communicator;
}

/* The counter of an operation; NULL after a failure. Valid until another is made. */
static inline struct cs_counter *cs_counter(struct cs_communicator *communicator, enum cs_op op)
{
    if (CS_UNLIKELY(!communicator->counter_of[op])) {
        if (!CS_PUSH(communicator->counters, (struct cs_counter){0})) {
            cs_capture_give_up("out of memory");
            return NULL;
        }
        communicator->counter_of[op] = (uint8_t)communicator->counters.count;
        cs_comm_epoch++;
    }
    return &communicator->counters.at[communicator->counter_of[op] - 1];
}

/* Journals the number of the next collective, unless a reader can work it out. */
static inline void cs_counter_journal(struct cs_counter *counter, struct cs_thread *thread,
                                      uint64_t number)
{
    if (CS_UNLIKELY(counter->expected != number || counter->thread != thread->index))
        cs_stream_put(&thread->journal.stream, cs_record_word(CS_RECORD_NUMBER, 0, number));
    counter->expected = number + 1;
    counter->thread = thread->index;
}

/* Fills `neighbors` and `degrees`. False without a topology. */
bool cs_communicator_find_neighbors(struct cs_communicator *communicator, MPI_Comm handle);

/* Hangs the record of a finished MPI_Comm_idup on its handle. */
void cs_communicator_attach(struct cs_communicator *communicator, MPI_Comm handle);

#endif
