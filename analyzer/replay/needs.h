/* Which members a rank needs in a collective, as far as its own description tells.
 *
 * The result is a blob of numbers: flags, and then two lists, of the sources and of the
 * destinations. A list is a count and that many runs of peers, each as its first and its length. */
#ifndef CS_NEEDS_H
#define CS_NEEDS_H

#include "formats/model/defs.h"
#include "formats/model/description.h"

enum cs_need_flag {
    CS_NEED_CERTAIN = 1,  /* the call cannot end before its sources have entered */
    CS_NEED_EARLIER = 2,  /* only the sources that stand before the member count */
    CS_NEED_TOGETHER = 4, /* the sources count only if all of them had entered */
    CS_NEED_ROOTED = 8,   /* the other members need only the root, whatever the root needs */
};

/* The length of a run that has all peers. */
enum { CS_ALL_PEERS = 0 };

/* Appends the needs of world rank `rank`. `spans` is scratch memory that the caller frees. */
void cs_needs_put(struct cs_buf *buf, const struct cs_defs *defs, uint32_t rank,
                  const struct cs_head *head, struct cs_cursor body, struct cs_spans *spans);

/* Appends the needs of a call that may or may not act as a barrier, such as a fence. */
void cs_needs_put_together(struct cs_buf *buf);

#endif
