/* Asks hwloc for the host's topology. */
#ifndef CS_DESCRIBE_HOST_H
#define CS_DESCRIBE_HOST_H

#include "formats/base/bytes.h"

/* Appends the topology of the real machine, or nothing if hwloc cannot tell it. */
void cs_describe_host(struct cs_buf *topology);

#endif
