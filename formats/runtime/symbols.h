/* Gives call sites their function, file and line. A helper program does the reading of debug
 * information, so that none of it, and no fault in it, is in the application's process. */
#ifndef CS_SYMBOLS_H
#define CS_SYMBOLS_H

#include "formats/model/defs.h"

/* Below the installation's prefix. It reads frames and writes them back with names, both as
 * cs_site_put() writes a site of one frame. */
#define CS_SYMBOLS_HELPER "lib/collscope/symbols"

/* Names the frames that have no function yet, and waits at most a minute for that. Frames that
 * cannot be named stay as they are. The process gets no SIGCHLD, and wait() does not see the
 * helper. */
void cs_symbols_look_up(struct cs_defs *defs);

#endif
