/* What windows and open files have in common. Members agree on one without talking: it is the n-th
 * that was made on its communicator. It is followed in the table of requests. */
#ifndef CS_HANDLE_H
#define CS_HANDLE_H

#include "libtrace/request.h"

/* Starts handling a call on a window or file, and sets c->handle to the record of that, or to NULL.
 * The record is the caller's while a call frees it. Returns false if the call is nested. */
bool cs_handle_before(struct cs_call *c);

/* Follows the window or file that a successful call has made, and sets c->handle. */
void cs_handle_follow(struct cs_call *c, const char *name);

/* Journals a mark for c->handle, as cs_journal_handle() does. */
static inline void cs_handle_mark(const struct cs_call *c, enum cs_mark_kind kind, uint64_t request,
                                  uint32_t peer, uint32_t flags, uint64_t amount)
{
    cs_journal_handle(&c->thread->journal, kind, request, (uint32_t)c->handle->id, peer, flags,
                      amount);
}

/* Ends the call, which returned at `left`. It adds the mark of a collective call, records the call,
 * and forgets a window or file that is gone. */
void cs_handle_after(struct cs_call *c, int result, uint64_t left);

/* Follows the request that the call has made for a transfer, a read or a write with this id. */
void cs_handle_follow_request(const struct cs_call *c, enum cs_request_kind kind, uint64_t id,
                              uint64_t bytes);

#endif
