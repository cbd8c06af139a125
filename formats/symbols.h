/* Gives call sites their function, file and line. A helper program does the reading of debug
 * information, so that none of it, and no fault in it, is in the application's process. */
#ifndef CS_SYMBOLS_H
#define CS_SYMBOLS_H

#include "formats/defs.h"

#include <sys/types.h>

/* Below the installation's prefix. It reads frames and writes them back with names, both as
 * cs_site_put() writes a site of one frame. */
#define CS_SYMBOLS_HELPER "lib/collscope/symbols"

struct cs_lookup {
    pid_t helper; /* 0 when none runs */
    int alive;    /* closes when the helper ends */
    int answers;
};

/* Starts looking up the frames that have no function yet. */
void cs_lookup_start(struct cs_lookup *lookup, const struct cs_defs *defs);

/* Waits for the names, but not for ever. Frames that cannot be named stay as they are. */
void cs_lookup_finish(struct cs_lookup *lookup, struct cs_defs *defs);

#endif
