/* Call sites: the caller's address, or its whole stack. */
#ifndef CS_SITE_H
#define CS_SITE_H

#include "libtrace/thread.h"

/* Finds the site of a caller that is new to this thread, or of any call under --stack. */
uint32_t cs_site_slowly(struct cs_thread *thread, void *caller);

static inline void *cs_caller(const struct cs_call *c)
{
    return CS_UNLIKELY(cs_forwarded_caller) ? cs_forwarded_caller : c->caller;
}

/* The site's number in this process, or CS_NONE. */
static inline uint32_t cs_site(const struct cs_call *c)
{
    void *caller = cs_caller(c);
    const uint64_t *site = cs_map_find(&c->thread->sites, (uintptr_t)caller);
    return CS_LIKELY(site) ? (uint32_t)*site : cs_site_slowly(c->thread, caller);
}

/* Starts the clock for a call that will be recorded, and notes that the thread is inside it. */
static inline void cs_call_enter(struct cs_call *c, uint32_t comm, uint64_t number)
{
    c->site = cs_site(c);
    c->entered = cs_ticks();
    cs_journal_enter(&c->thread->journal, c->op, comm, c->site, number, c->entered);
}

static inline bool cs_call_is_wanted(const struct cs_call *c)
{
    return cs_capture.settings.ops[c->op] &&
           !atomic_load_explicit(&cs_capture.paused, memory_order_relaxed);
}

#endif
