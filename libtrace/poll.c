#include "libtrace/poll.h"

#include <sys/resource.h>

/* Times are in ticks, of which there are one to four in a nanosecond. */
enum {
    LONGEST_IDLE_GAP = 400, /* between two polls: the loop itself and our wrapper take this long */
    SHORTEST_BUSY_GAP = 2000, /* from here on, the program has surely done something else */
    RUN = 4,                  /* polls that are timed in a row */
    RUN_AFTER_STALL = 64,
    RUN_EVERY = 200000,
    MOST_UNTIMED = 1024,
    LONG_LOOP = 256, /* polls after which a few system calls no longer matter */
};

/* The processor time of the calling thread, and how often it has gone to sleep. */
static struct cs_thread_usage usage_now(void)
{
    const int saved_errno = errno;
    struct timespec used = {0};
    struct rusage usage = {0};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    getrusage(RUSAGE_THREAD, &usage);
    errno = saved_errno;
    return (struct cs_thread_usage){cs_ticks(), cs_now_ns(),
                                    (uint64_t)used.tv_sec * CS_SECOND + (uint64_t)used.tv_nsec,
                                    usage.ru_nvcsw};
}

/* Returns for how long other processes have had the thread's processor since `before`, or 0 if the
 * thread has also slept. */
static uint64_t preempted_since(const struct cs_thread_usage *before)
{
    const struct cs_thread_usage now = usage_now();
    const double passed = (double)(now.ns - before->ns),
                 ran = (double)(now.ran_ns - before->ran_ns);
    return now.sleeps == before->sleeps && passed > ran
               ? (uint64_t)((1 - ran / passed) * (double)(now.ticks - before->ticks))
               : 0;
}

static uint64_t since(uint64_t start, uint64_t end)
{
    return end > start ? end - start : 0;
}

static uint64_t sum_of(const uint64_t times[CS_POLLINGS])
{
    return times[CS_POLL_SPINNING] + times[CS_POLL_WORKING] + times[CS_POLL_UNKNOWN];
}

static void add_time(struct cs_loop *loop, enum cs_polling how, uint64_t ticks)
{
    loop->spent[how] += ticks;
    loop->run_spent[how] += ticks;
}

static void add_gap(struct cs_loop *loop, uint64_t gap)
{
    add_time(loop,
             gap <= LONGEST_IDLE_GAP    ? CS_POLL_SPINNING
             : gap >= SHORTEST_BUSY_GAP ? CS_POLL_WORKING
                                        : CS_POLL_UNKNOWN,
             gap);
}

/* Returns how long this many polls take at the pace of the last timed run. */
static uint64_t expected(const struct cs_loop *loop, uint64_t polls)
{
    return sum_of(loop->run_spent) / loop->run_polls * polls;
}

/* Shares out the time of untimed polls as that of the last run. Where they took far longer, the
 * rest is a stall of unknown cause, and the function returns false. */
static bool add_untimed(struct cs_loop *loop, uint64_t polls, uint64_t end)
{
    const uint64_t passed = since(loop->last, end), sampled = sum_of(loop->run_spent);
    const uint64_t explained = CS_MIN(passed, 4 * expected(loop, polls + 1));
    for (size_t how = CS_POLL_SPINNING; how < CS_POLLINGS && sampled; how++)
        loop->spent[how] +=
            (uint64_t)((double)explained * (double)loop->run_spent[how] / (double)sampled);
    loop->stalled += passed - explained;
    loop->polls += polls;
    return passed == explained;
}

static void start_run(struct cs_loop *loop, uint32_t length)
{
    memset(loop->run_spent, 0, sizeof loop->run_spent);
    loop->run_polls = loop->untimed = 0;
    loop->run_length = length;
}

static enum cs_polling verdict(const struct cs_loop *loop, uint64_t stalled)
{
    const uint64_t all = sum_of(loop->spent) + stalled;
    return loop->polls < 2                                ? CS_POLL_NONE
           : loop->spent[CS_POLL_SPINNING] >= all / 5 * 4 ? CS_POLL_SPINNING
           : loop->spent[CS_POLL_WORKING] >= all / 4 * 3  ? CS_POLL_WORKING
                                                          : CS_POLL_UNKNOWN;
}

/* Decides how many polls go untimed. A killed rank counts as inside MPI if it was spinning. */
static void end_run(struct cs_thread *thread)
{
    struct cs_loop *loop = &thread->loop;
    const uint64_t pace = since(loop->entered, loop->last) / loop->polls + 1;
    const uint64_t untimed = CS_MIN(CS_MIN(RUN_EVERY / pace, 4 * loop->polls), MOST_UNTIMED);
    if (loop->polls >= LONG_LOOP && verdict(loop, 0) == CS_POLL_SPINNING)
        cs_journal_enter(&thread->journal, loop->op, CS_NONE, loop->site, 0, loop->entered);
    else
        cs_journal_forget_entry(&thread->journal);
    if (untimed < RUN) {
        start_run(loop, RUN);
        return;
    }
    loop->untimed_left = loop->untimed = (uint32_t)untimed;
    if (loop->polls >= LONG_LOOP && !loop->usage.ticks)
        loop->usage = usage_now();
}

void cs_poll_add_timed(const struct cs_call *c)
{
    struct cs_loop *loop = &c->thread->loop;
    uint64_t left = cs_ticks();
    const uint64_t inside = since(c->entered, left);
    if (!loop->polls) {
        *loop = (struct cs_loop){
            .op = c->op, .site = cs_site(c), .entered = c->entered, .run_length = RUN};
        left = cs_ticks(); /* finding the site is not the program's work */
    } else if (loop->untimed) {
        start_run(loop, add_untimed(loop, loop->untimed, c->entered) ? RUN : RUN_AFTER_STALL);
    } else {
        add_gap(loop, since(loop->last, c->entered));
    }
    add_time(loop, CS_POLL_SPINNING, inside);
    loop->last = left;
    loop->polls++;
    if (++loop->run_polls == loop->run_length)
        end_run(c->thread);
}

/* Ends the loop, and notes its verdict for the call that is journalled next. */
static void end_loop(struct cs_thread *thread)
{
    struct cs_loop *loop = &thread->loop;
    enum cs_polling how = verdict(loop, loop->stalled);
    if (how == CS_POLL_UNKNOWN && loop->usage.ticks && thread == cs_this_thread)
        how = verdict(loop, since(preempted_since(&loop->usage), loop->stalled));
    if (how != CS_POLL_NONE)
        cs_stream_put(&thread->journal.stream,
                      cs_record_word(CS_RECORD_REQUEST, CS_POLLING_NOTE, how));
    loop->polls = loop->untimed_left = 0;
}

void cs_poll_succeeded(struct cs_call *c, uint64_t left)
{
    struct cs_loop *loop = &c->thread->loop;
    if (loop->polls) {
        if (loop->untimed)
            add_untimed(loop, loop->untimed - loop->untimed_left, c->entered ? c->entered : left);
        else
            add_gap(loop, since(loop->last, c->entered));
        if (c->entered)
            add_time(loop, CS_POLL_SPINNING, since(c->entered, left));
        loop->polls++;
        c->entered = loop->entered;
        end_loop(c->thread);
    }
    c->site = cs_site(c);
}

void cs_thread_end_loop(struct cs_thread *thread)
{
    struct cs_loop *loop = &thread->loop;
    uint64_t left = loop->last;
    if (loop->untimed) { /* the last poll was not timed, so its end is an estimate */
        const uint64_t polls = loop->untimed - loop->untimed_left, now = cs_ticks();
        left += CS_MIN(expected(loop, polls), since(left, now));
        add_untimed(loop, polls, left);
    }
    const uint32_t slot = cs_thread_plain_slot(
        &(struct cs_call){.thread = thread, .op = loop->op, .site = loop->site});
    end_loop(thread);
    cs_journal_call(&thread->journal, slot, loop->entered, left);
}
