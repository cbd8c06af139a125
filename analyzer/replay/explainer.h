/* Explains each wait by what the two threads did since they last met. It keeps a bounded history
 * of each thread, and logs the explanations, from which costs.h works out the costs. */
#ifndef CS_EXPLAINER_H
#define CS_EXPLAINER_H

#include "analyzer/replay/chains.h"
#include "analyzer/replay/log.h"
#include "analyzer/replay/post.h"

/* The slots of intervals that are no activity. */
#define CS_SLOT_WAIT UINT32_MAX
#define CS_SLOT_PAUSE (UINT32_MAX - 1)

/* A piece of a thread's time. */
struct cs_interval {
    uint64_t end, length;
    uint32_t slot;
    union {
        uint32_t run;   /* of an activity: how many the slot had before */
        uint32_t chain; /* of a wait */
    };
    union {
        uint64_t delay;  /* of an activity */
        uint64_t waited; /* of a wait: the thread's waiting up to its end */
    };
};

/* How many communicators a thread remembers its last meeting on. */
enum { CS_MEETINGS = 16 };

struct cs_history {
    struct cs_interval *ring;
    uint64_t count; /* of all intervals, also those that have left the ring */
    uint64_t waited;
    uint32_t meeting_count;
    struct cs_meeting {
        uint32_t comm;
        uint64_t time;
    } meetings[CS_MEETINGS]; /* the latest first */
};

struct cs_slot_totals {
    uint64_t runs, time;
    uint64_t delay;
    uint64_t marked_delay; /* the part of it in runs that it makes much longer */
};

struct cs_explainer {
    const struct cs_scripts *scripts;
    struct cs_history *histories; /* by thread */
    struct cs_slot_totals *slots;
    struct cs_chains chains;
    struct cs_log waits;  /* as cs_logged_wait_get() reads them */
    struct cs_log delays; /* for each delayed run: its slot, its number, its length without delay */

    /* private */
    uint64_t mask; /* of a position in a ring */
    struct cs_interval *rings;
    struct cs_map meetings;     /* by pair of threads: when one last waited for the other */
    struct cs_share *shares;    /* by activity */
    CS_ARRAY(uint32_t) sharing; /* the activities that the awaited thread had */
};

/* `scripts` must outlive it. Its scratch files go where those of the scripts do. */
void cs_explainer_start(struct cs_explainer *explainer, const struct cs_scripts *scripts);
void cs_explainer_free(struct cs_explainer *explainer);

/* Counts and logs the delay of an interval that leaves its ring. */
void cs_explainer_retire(struct cs_explainer *explainer, const struct cs_interval *interval);

static inline void cs_explainer_append(struct cs_explainer *explainer, uint32_t thread,
                                       struct cs_interval interval)
{
    struct cs_history *history = &explainer->histories[thread];
    struct cs_interval *oldest = &history->ring[history->count & explainer->mask];
    if (history->count++ > explainer->mask && oldest->delay && oldest->slot < CS_SLOT_PAUSE)
        cs_explainer_retire(explainer, oldest);
    *oldest = interval;
}

/* Adds one run of an activity to the thread's history. */
static inline void cs_explainer_spend(struct cs_explainer *explainer, uint32_t thread,
                                      uint32_t slot, uint64_t end, uint64_t length)
{
    struct cs_slot_totals *totals = &explainer->slots[slot];
    const uint32_t run = (uint32_t)totals->runs++;
    totals->time += length;
    if (length)
        cs_explainer_append(explainer, thread, (struct cs_interval){end, length, slot, .run = run});
}

/* Adds time for which nobody is to blame. */
static inline void cs_explainer_pause(struct cs_explainer *explainer, uint32_t thread, uint64_t end,
                                      uint64_t length)
{
    cs_explainer_append(explainer, thread,
                        (struct cs_interval){.end = end, .length = length, .slot = CS_SLOT_PAUSE});
}

static inline uint64_t cs_explainer_position(const struct cs_explainer *explainer, uint32_t thread)
{
    return explainer->histories[thread].count;
}

/* Notes that the thread met all members of a communicator at that time. */
void cs_explainer_meet(struct cs_explainer *explainer, uint32_t thread, uint32_t comm,
                       uint64_t time);

/* It lasts from the entry of `waiter`, at which that thread's history ends, to that of `awaited`.
 */
struct cs_wait {
    const struct cs_post *waiter, *awaited;
    uint64_t own_time; /* of the call that waits */
    uint32_t slot;     /* of that own time */
    uint32_t comm;
    bool in_collective;
    bool all_meet; /* cs_explainer_meet() is called for both threads */
};

void cs_explainer_wait(struct cs_explainer *explainer, const struct cs_wait *wait);

/* Retires all intervals. Call it once, after the sweep. */
void cs_explainer_finish(struct cs_explainer *explainer);

/* An explained wait. */
struct cs_logged_wait {
    uint32_t thread, awaited;
    uint64_t call, awaited_call;
    uint64_t length, own_time;
    /* It passes on `passed` to the waits of `awaited` that end with that thread's waiting at
     * `waited`. */
    uint64_t passed, waited;
    uint64_t excess;
    struct cs_cursor shares; /* of the excess: pairs of a slot and a time */
};

static inline struct cs_logged_wait cs_logged_wait_get(struct cs_cursor in)
{
    struct cs_logged_wait wait;
    wait.thread = (uint32_t)cs_get(&in);
    wait.awaited = (uint32_t)cs_get(&in);
    wait.call = cs_get(&in);
    wait.awaited_call = cs_get(&in);
    wait.length = cs_get(&in);
    wait.own_time = cs_get(&in);
    wait.passed = cs_get(&in);
    wait.waited = wait.passed ? cs_get(&in) : 0;
    wait.excess = cs_get(&in);
    wait.shares = in;
    return wait;
}

#endif
