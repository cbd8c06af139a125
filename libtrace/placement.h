/* Who and where this process is. */
#ifndef CS_PLACEMENT_H
#define CS_PLACEMENT_H

#include "formats/journal/process.h"

/* Fills in the host's name and `about`, whose texts then live in `texts`. */
void cs_placement_find(struct cs_identity *identity, struct cs_buf *texts);

#endif
