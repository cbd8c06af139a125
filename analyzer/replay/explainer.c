#include "analyzer/replay/explainer.h"

#include "analyzer/base/xalloc.h"

/* The rings have about ALL_INTERVALS together. A delay is marked if it is at least one in
 * MARKED_SHARE of its run. */
enum { ALL_INTERVALS = 1 << 21, MOST_INTERVALS = 1 << 11, LEAST_INTERVALS = 1 << 8 };
enum { MARKED_SHARE = 4, WAIT_NUMBERS = 9 };

/* One activity in the comparison of two threads. It is all zero between comparisons. */
struct cs_share {
    uint32_t slot;    /* on the awaited thread */
    uint64_t time;    /* on the awaited thread */
    uint64_t surplus; /* what is left of that after the waiter's time and `given` */
    uint64_t beyond;  /* the sum of what single runs took beyond the usual length */
    uint64_t unusual; /* what is left of it after the usual lengths */
    uint64_t given;
};

/* The intervals of a thread from position `first` to before `end`, cut off at time `since`. */
struct window {
    struct cs_interval *ring;
    uint64_t mask, first, end, since;
    uint64_t busy, waiting;
};

void cs_explainer_start(struct cs_explainer *explainer, const struct cs_scripts *scripts)
{
    const size_t threads = scripts->threads.count;
    size_t intervals = MOST_INTERVALS;
    while (intervals > LEAST_INTERVALS && intervals * threads > ALL_INTERVALS)
        intervals /= 2;
    /* The gap keeps the rings, which fill in step, out of the same sets of the processor's cache.
     */
    const size_t stride = intervals + 2;
    *explainer = (struct cs_explainer){
        .scripts = scripts,
        .histories = CS_NEW(struct cs_history, threads),
        .slots = CS_NEW(struct cs_slot_totals, scripts->slots.count),
        .chains.scripts = scripts,
        .waits.spool.folder = scripts->spool->folder,
        .delays.spool.folder = scripts->spool->folder,
        .mask = intervals - 1,
        .rings = CS_NEW(struct cs_interval, threads * stride),
        .shares = CS_NEW(struct cs_share, scripts->activities.count),
    };
    for (size_t i = 0; i < threads; i++)
        explainer->histories[i].ring = explainer->rings + i * stride;
}

void cs_explainer_free(struct cs_explainer *explainer)
{
    free(explainer->histories);
    free(explainer->slots);
    cs_chains_free(&explainer->chains);
    cs_log_free(&explainer->waits);
    cs_log_free(&explainer->delays);
    free(explainer->rings);
    cs_map_free(&explainer->meetings);
    free(explainer->shares);
    free(explainer->sharing.at);
}

void cs_explainer_retire(struct cs_explainer *explainer, const struct cs_interval *interval)
{
    struct cs_slot_totals *totals = &explainer->slots[interval->slot];
    totals->delay += interval->delay;
    totals->marked_delay +=
        interval->delay >= interval->length / MARKED_SHARE ? interval->delay : 0;
    uint8_t *to = cs_log_reserve(&explainer->delays, 3 * CS_NUMBER_MAX);
    to = cs_number_store(to, interval->slot);
    to = cs_number_store(to, interval->run);
    cs_log_commit(&explainer->delays, cs_number_store(to, interval->length - interval->delay));
}

void cs_explainer_finish(struct cs_explainer *explainer)
{
    for (size_t i = 0; i < explainer->scripts->threads.count; i++) {
        const struct cs_history *history = &explainer->histories[i];
        for (uint64_t k = 0; k < CS_MIN(history->count, explainer->mask + 1); k++)
            if (history->ring[k].delay && history->ring[k].slot < CS_SLOT_PAUSE)
                cs_explainer_retire(explainer, &history->ring[k]);
    }
    cs_chains_finish(&explainer->chains);
}

void cs_explainer_meet(struct cs_explainer *explainer, uint32_t thread, uint32_t comm,
                       uint64_t time)
{
    struct cs_history *history = &explainer->histories[thread];
    uint32_t place = 0;
    while (place < history->meeting_count && history->meetings[place].comm != comm)
        place++;
    history->meeting_count += place == history->meeting_count && place < CS_MEETINGS;
    for (place = CS_MIN(place, CS_MEETINGS - 1); place; place--)
        history->meetings[place] = history->meetings[place - 1];
    history->meetings[0] = (struct cs_meeting){comm, time};
}

static uint64_t last_common_collective(const struct cs_history *a, const struct cs_history *b)
{
    for (uint32_t i = 0; i < a->meeting_count; i++)
        for (uint32_t k = 0; k < b->meeting_count; k++)
            if (a->meetings[i].comm == b->meetings[k].comm)
                return CS_MIN(a->meetings[i].time, b->meetings[k].time);
    return 0;
}

/* The time before which the thread's history is forgotten. */
static uint64_t horizon(const struct cs_explainer *explainer, const struct cs_history *history)
{
    const struct cs_interval *oldest = &history->ring[history->count & explainer->mask];
    return history->count > explainer->mask + 1 ? oldest->end - oldest->length : 0;
}

/* Returns from when the two threads are compared, and notes that they meet in this wait. */
static uint64_t meet(struct cs_explainer *explainer, const struct cs_wait *wait)
{
    const uint32_t a = wait->waiter->thread, b = wait->awaited->thread;
    const uint64_t pair = (uint64_t)CS_MIN(a, b) << 32 | CS_MAX(a, b);
    uint64_t *known = wait->all_meet ? cs_map_find(&explainer->meetings, pair)
                                     : cs_xalloc(cs_map_at(&explainer->meetings, pair, 0));
    uint64_t since = last_common_collective(&explainer->histories[a], &explainer->histories[b]);
    if (known) {
        since = CS_MAX(since, *known);
        *known = CS_MAX(*known, wait->awaited->time);
    }
    const uint64_t waiters = horizon(explainer, &explainer->histories[a]);
    const uint64_t awaiteds = horizon(explainer, &explainer->histories[b]);
    return CS_MAX(CS_MIN(since, wait->waiter->time), CS_MAX(waiters, awaiteds));
}

static inline struct cs_interval *interval_at(const struct window *window, uint64_t position)
{
    return &window->ring[position & window->mask];
}

static inline uint64_t length_in(const struct window *window, const struct cs_interval *interval)
{
    return CS_MIN(interval->length, interval->end - window->since);
}

CS_INLINE struct window open_window(const struct cs_explainer *explainer, uint32_t thread,
                                    uint64_t end, uint64_t since)
{
    const struct cs_history *history = &explainer->histories[thread];
    const uint64_t oldest = history->count - CS_MIN(history->count, explainer->mask + 1);
    struct window window = {history->ring, explainer->mask, end, end, since, 0, 0};
    for (; window.first > oldest; window.first--) {
        const struct cs_interval *interval = interval_at(&window, window.first - 1);
        if (interval->end <= since)
            break;
        const uint64_t length = length_in(&window, interval);
        window.waiting += interval->slot == CS_SLOT_WAIT ? length : 0;
        window.busy += length;
    }
    window.busy -= window.waiting;
    return window;
}

/* Pauses share the entry behind the last activity. */
static inline uint32_t activity_of(const struct cs_explainer *explainer,
                                   const struct cs_interval *interval)
{
    return interval->slot == CS_SLOT_PAUSE ? (uint32_t)explainer->scripts->activities.count
                                           : explainer->scripts->slots.at[interval->slot].activity;
}

/* Fills the shares of the awaited thread's activities, the latest first, except for `given`. */
static void compare_activities(struct cs_explainer *explainer, const struct window *late,
                               const struct window *early)
{
    cs_xalloc_check(CS_RESERVE(explainer->sharing, late->end - late->first));
    explainer->sharing.count = 0;
    for (uint64_t i = late->end; i-- > late->first;) {
        const struct cs_interval *interval = interval_at(late, i);
        if (interval->slot == CS_SLOT_WAIT)
            continue;
        const uint32_t activity = activity_of(explainer, interval);
        struct cs_share *share = &explainer->shares[activity];
        const uint64_t length = length_in(late, interval);
        const uint64_t usual = explainer->scripts->usual[activity];
        if (!share->time)
            explainer->sharing.at[explainer->sharing.count++] = activity;
        share->slot = interval->slot;
        share->surplus = share->time += length;
        share->beyond += length - CS_MIN(length, usual);
        share->unusual += CS_MIN(usual, UINT64_MAX / MOST_INTERVALS);
    }
    for (uint64_t i = early->first; i < early->end; i++) {
        const struct cs_interval *interval = interval_at(early, i);
        if (interval->slot == CS_SLOT_WAIT)
            continue;
        struct cs_share *share = &explainer->shares[activity_of(explainer, interval)];
        share->surplus -= CS_MIN(share->surplus, length_in(early, interval));
    }
    CS_EACH (activity, explainer->sharing) {
        struct cs_share *share = &explainer->shares[*activity];
        share->unusual = CS_MIN(share->surplus, share->time - CS_MIN(share->time, share->unusual));
    }
}

/* Serves the activity that can get most, again and again. Returns what is left of `excess`. */
CS_INLINE uint64_t give_out(struct cs_explainer *explainer, uint64_t excess, bool first_round)
{
    while (excess) {
        struct cs_share *best = NULL;
        uint64_t most = 0;
        for (size_t i = 0; i < explainer->sharing.count; i++) {
            struct cs_share *share = &explainer->shares[explainer->sharing.at[i]];
            const uint64_t limit = first_round ? share->unusual : share->surplus;
            best = limit > most ? share : best;
            most = CS_MAX(most, limit);
        }
        if (!best)
            break;
        most = CS_MIN(most, excess);
        best->given += most;
        best->surplus -= most;
        best->unusual = 0;
        excess -= most;
    }
    return excess;
}

/* Returns one run's part of a share. What the runs took beyond the usual length is given first. */
static double part_of_run(const struct cs_share *share, uint64_t length, uint64_t usual)
{
    const uint64_t beyond = length - CS_MIN(length, usual);
    if (share->given <= share->beyond)
        return (double)share->given * (double)beyond / (double)share->beyond;
    return (double)beyond + (double)(share->given - share->beyond) * (double)(length - beyond) /
                                (double)(share->time - share->beyond);
}

static void mark_delays(struct cs_explainer *explainer, const struct window *late)
{
    for (uint64_t i = late->first; i < late->end; i++) {
        struct cs_interval *interval = interval_at(late, i);
        if (interval->slot >= CS_SLOT_PAUSE)
            continue;
        const uint32_t activity = activity_of(explainer, interval);
        const struct cs_share *share = &explainer->shares[activity];
        if (!share->given)
            continue;
        const uint64_t length = length_in(late, interval);
        const double part = part_of_run(share, length, explainer->scripts->usual[activity]);
        const uint64_t delay = length == share->time   ? share->given
                               : part < (double)length ? (uint64_t)part
                                                       : length;
        interval->delay = CS_MAX(interval->delay, delay);
    }
}

/* The largest part of a wait, which its chain goes on from. */
struct main_part {
    uint64_t length;
    uint32_t chain, slot; /* one of the two, or neither; the other is CS_NONE */
};

/* Stores the shares at `to`, returns their end, and clears them. */
static uint8_t *put_shares(struct cs_explainer *explainer, uint8_t *to, struct main_part *largest)
{
    CS_EACH (activity, explainer->sharing) {
        struct cs_share *share = &explainer->shares[*activity];
        if (share->given && share->slot != CS_SLOT_PAUSE) {
            to = cs_number_store(cs_number_store(to, share->slot), share->given);
            if (share->given > largest->length)
                *largest = (struct main_part){share->given, CS_NONE, share->slot};
        }
        *share = (struct cs_share){0};
    }
    return to;
}

/* Finds the waits that get `passed`. Returns the thread's waiting up to the end of the latest. */
static uint64_t find_passed(const struct window *late, uint64_t passed, struct main_part *largest)
{
    uint64_t waited = 0;
    for (uint64_t i = late->end; passed && i-- > late->first;) {
        const struct cs_interval *interval = interval_at(late, i);
        if (interval->slot != CS_SLOT_WAIT)
            continue;
        const uint64_t part = CS_MIN(passed, length_in(late, interval));
        waited = CS_MAX(waited, interval->waited);
        passed -= part;
        if (part > largest->length)
            *largest = (struct main_part){part, interval->chain, CS_NONE};
    }
    return waited;
}

static uint32_t extend_chain(struct cs_explainer *explainer, const struct cs_wait *wait,
                             struct main_part part)
{
    const uint32_t from =
        part.slot == CS_NONE ? part.chain : cs_chains_root(&explainer->chains, part.slot);
    return from == CS_NONE ? CS_NONE
                           : cs_chains_extend(&explainer->chains, from, wait->slot, wait->comm,
                                              wait->in_collective, part.length);
}

void cs_explainer_wait(struct cs_explainer *explainer, const struct cs_wait *wait)
{
    const struct cs_post *waiter = wait->waiter, *awaited = wait->awaited;
    struct cs_history *history = &explainer->histories[waiter->thread];
    const uint64_t length = awaited->time - waiter->time, since = meet(explainer, wait);
    const struct window early = open_window(explainer, waiter->thread, history->count, since);
    const struct window late = open_window(explainer, awaited->thread, awaited->position, since);
    const uint64_t excess = late.busy - CS_MIN(early.busy, late.busy);
    const uint64_t direct = CS_MIN(excess, length), passed = CS_MIN(length - direct, late.waiting);

    struct main_part own = {0, CS_NONE, CS_NONE}, inherited = own;
    uint8_t *to = cs_log_reserve(&explainer->waits,
                                 (WAIT_NUMBERS + 2 * (late.end - late.first)) * CS_NUMBER_MAX);
    const uint64_t numbers[] = {waiter->thread, awaited->thread, waiter->call, awaited->call,
                                length,         wait->own_time,  passed};
    for (size_t i = 0; i < CS_COUNT(numbers); i++)
        to = cs_number_store(to, numbers[i]);
    if (passed)
        to = cs_number_store(to, find_passed(&late, passed, &inherited));
    to = cs_number_store(to, excess);
    if (excess) {
        compare_activities(explainer, &late, &early);
        give_out(explainer, give_out(explainer, excess, true), false);
        mark_delays(explainer, &late);
        to = put_shares(explainer, to, &own);
    }
    cs_log_commit(&explainer->waits, to);

    own.length = CS_MIN(own.length, direct);
    const uint32_t own_chain = extend_chain(explainer, wait, own);
    const uint32_t inherited_chain = extend_chain(explainer, wait, inherited);
    history->waited += length;
    cs_explainer_append(
        explainer, waiter->thread,
        (struct cs_interval){awaited->time, length, CS_SLOT_WAIT,
                             .chain = own.length > inherited.length ? own_chain : inherited_chain,
                             .waited = history->waited});
}
