/* Remembers recent collectives. Most calls repeat an earlier one, and one comparison then stands in
 * for finding the site, the communicator and the description. It is inlined into the wrapper, where
 * the arguments stay in registers and those that the call lacks are constants. */
#ifndef CS_CALL_CACHE_H
#define CS_CALL_CACHE_H

#include "libtrace/request.h"
#include "libtrace/site.h"

/* One routine often makes all of a program's calls, so the cache is keyed by more than the caller.
 */
CS_INLINE struct cs_cached_call **cs_call_cache_of(struct cs_thread *thread,
                                                   const struct cs_call *c)
{
    const uintptr_t mixed = (uintptr_t)cs_caller(c) + (uintptr_t)c->comm +
                            (uintptr_t)c->send.counts + (uintptr_t)c->recv.counts +
                            (uintptr_t)c->send.count;
    return &thread->call_cache[cs_handle_place(mixed, CS_COUNT(thread->call_cache))];
}

CS_INLINE bool cs_call_cache_has_buffer(const struct cs_buffer *kept,
                                        const struct cs_buffer *buffer)
{
    return kept->count == buffer->count && kept->type == buffer->type &&
           CS_LIKELY(kept->address == buffer->address ||
                     (kept->address != MPI_IN_PLACE && buffer->address != MPI_IN_PLACE));
}

/* Returns whether `array` equals the cached row. It may be NULL, since MPI has not checked it yet.
 */
CS_INLINE bool cs_call_cache_has_row(const struct cs_cached_row *row, const void *array)
{
    enum { WORD = 4, MOST_INLINE = 4 * WORD };
    size_t left = row->size;
    if (!left || !array)
        return !left;
    if (left > MOST_INLINE)
        return memcmp(row->at, array, left) == 0;
    do {
        left -= WORD;
        if (CS_UNLIKELY(memcmp(row->at + left, (const char *)array + left, WORD) != 0))
            return false;
    } while (left);
    return true;
}

/* Compares all that a description depends on. The arrays come last: only then is it known that MPI
 * would read them too. */
CS_INLINE bool cs_call_cache_has(const struct cs_cached_call *cached, const struct cs_call *c,
                                 unsigned traits)
{
    const struct cs_call *kept = &cached->call;
    return cached->epoch == atomic_load_explicit(&cs_comm_epoch, memory_order_relaxed) &&
           kept->caller == cs_caller(c) && kept->op == c->op && kept->binding == c->binding &&
           kept->comm == c->comm && kept->root == c->root && kept->reduction == c->reduction &&
           cs_call_cache_has_buffer(&kept->send, &c->send) &&
           cs_call_cache_has_buffer(&kept->recv, &c->recv) &&
           (!(traits & CS_VECTOR) || (kept->count_width == c->count_width &&
                                      cs_call_cache_has_row(&cached->rows[0], c->send.counts) &&
                                      cs_call_cache_has_row(&cached->rows[1], c->send.displs) &&
                                      cs_call_cache_has_row(&cached->rows[2], c->recv.counts) &&
                                      cs_call_cache_has_row(&cached->rows[3], c->recv.displs)));
}

/* Stands in for cs_collective_before() if the call is a remembered one, and returns what to give to
 * cs_call_cache_after(). Otherwise it does nothing, and returns NULL. `traits` are the call's. */
CS_INLINE struct cs_call *cs_call_cache_repeat(const struct cs_call *c, unsigned traits)
{
    struct cs_thread *thread = cs_this_thread;
    struct cs_cached_call *cached = CS_LIKELY(thread && !thread->busy && !thread->loop.polls)
                                        ? *cs_call_cache_of(thread, c)
                                        : NULL;
    if (CS_UNLIKELY(!cached || !cs_call_cache_has(cached, c, traits) ||
                    !cs_number_is_wanted(cached->call.counter->next)))
        return NULL;
    struct cs_call *kept = &cached->call;
    thread->busy = true;
    if (traits & CS_NONBLOCKING)
        kept->requests = c->requests;
    kept->number = kept->counter->next++;
    kept->entered = cs_ticks();
    cs_journal_enter(&thread->journal, c->op, cached->comm, kept->site, kept->number,
                     kept->entered);
    return kept;
}

/* cs_collective_after() for the commonest case: a repeated blocking call that succeeded. */
void cs_collective_after_repeat(struct cs_call *c);

CS_INLINE void cs_call_cache_after(struct cs_call *kept, unsigned traits, int result)
{
    if (!(traits & CS_NONBLOCKING) && CS_LIKELY(result == MPI_SUCCESS))
        cs_collective_after_repeat(kept);
    else
        cs_collective_after(kept, result);
}

/* Remembers a call whose `slot` is set, unless it has handles that could be freed and reused, or
 * does not fit the thread's budget. */
void cs_call_cache_keep(const struct cs_call *c, const struct cs_layout *layout);

#endif
