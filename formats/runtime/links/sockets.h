/* How much this process receives over TCP, by the kernel's counters. */
#ifndef CS_LINKS_SOCKETS_H
#define CS_LINKS_SOCKETS_H

#include "formats/base/map.h"

/* The bytes received since the last call with `seen`, which starts empty and holds each
 * descriptor's counter. -1 where that cannot be known. */
int64_t cs_tcp_received(struct cs_map *seen);

#endif
