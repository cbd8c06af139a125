/* Polling loops. The tests and probes that find nothing, up to the next one that succeeds or the
 * next other call, are recorded as one call. A clock reading costs more than a poll, so only short
 * runs of polls are timed, and those between the runs are counted. */
#ifndef CS_POLL_H
#define CS_POLL_H

#include "libtrace/site.h"

/* Call last before a recorded call of a role that has polls. It sets c->entered, to 0 for a poll
 * that is not timed. */
static inline void cs_poll_or_call_enter(struct cs_call *c)
{
    if (c->polls)
        c->entered = CS_LIKELY(c->thread->loop.untimed_left) ? 0 : cs_ticks();
    else
        cs_call_enter(c, CS_NONE, 0);
}

void cs_poll_add_timed(const struct cs_call *c);

/* Adds a poll that found nothing to the thread's loop, which it starts if there is none. */
static inline void cs_poll_failed(const struct cs_call *c)
{
    if (CS_LIKELY(!c->entered))
        c->thread->loop.untimed_left--;
    else
        cs_poll_add_timed(c);
}

/* Adds the loop that led up to a poll which succeeded at `left`, and sets the poll's site. */
void cs_poll_succeeded(struct cs_call *c, uint64_t left);

/* Records a call of a role that has polls, with its marks. A poll must have succeeded. */
static inline void cs_poll_or_call_record(struct cs_call *c, uint64_t left)
{
    if (c->polls)
        cs_poll_succeeded(c, left);
    cs_thread_record(c, cs_thread_plain_slot(c), left);
}

#endif
