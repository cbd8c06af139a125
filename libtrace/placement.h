/* Where this process runs. */
#ifndef CS_PLACEMENT_H
#define CS_PLACEMENT_H

#include "formats/journal/process.h"

/* Fills in the host's name and `about`, whose strings live in `texts`. Of the binding it gives only
 * the CPUs; the converter adds the rest from the host's topology. */
void cs_placement_find(struct cs_identity *identity, struct cs_buf *texts);

/* Records the host's topology. It loads hwloc, so one process of each host does it. */
void cs_placement_tell_host(void);

#endif
