/* Translates the ranks that events name within a communicator into world ranks. */
#ifndef CS_PEERS_H
#define CS_PEERS_H

#include "formats/model/defs.h"
#include "formats/model/event.h"

/* Returns the world rank at the other end of a message that world rank `rank` sent or received, or
 * CS_NONE if the communicator has no such member. */
uint32_t cs_peer_rank(const struct cs_defs *defs, uint32_t rank,
                      const struct cs_message_mark *message);

/* Returns the world rank of the root of a collective that world rank `rank` called, or CS_NONE if
 * there is no root or the call does not name it. */
uint32_t cs_root_rank(const struct cs_defs *defs, uint32_t rank, const struct cs_head *head);

/* Returns the world rank of the one peer of a mark that is no collective's, or CS_NONE. */
uint32_t cs_mark_peer_rank(const struct cs_defs *defs, uint32_t rank, const struct cs_mark *mark);

#endif
