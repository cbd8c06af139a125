/* How much this process receives over TCP, by the kernel's counters. */
#ifndef CS_LINKS_SOCKETS_H
#define CS_LINKS_SOCKETS_H

#include "formats/base/map.h"

/* Returns the bytes received since the last call with `seen`, or -1 if that cannot be known. `seen`
 * starts empty and keeps each descriptor's counter; the caller frees it. */
int64_t cs_tcp_received(struct cs_map *seen);

#endif
