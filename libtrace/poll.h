/* Polling loops. The tests and probes that find nothing, up to the next one that succeeds or the
 * next other call, are recorded as one call. A clock reading costs more than a poll, so only short
 * runs of polls are timed, and those between the runs are counted. */
#ifndef CS_POLL_H
#define CS_POLL_H

#include "libtrace/thread.h"

/* Call last before a poll that is recorded. It sets c->entered, to 0 if the poll is not timed. */
static inline void cs_poll_enter(struct cs_call *c)
{
    c->entered = CS_LIKELY(c->thread->loop.untimed_left) ? 0 : cs_ticks();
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

/* Records a poll that succeeded at `left`, with its marks and with the loop that led up to it. */
void cs_poll_record(struct cs_call *c, uint64_t left);

#endif
