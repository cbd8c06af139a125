/* The core's side of the entry points, which are in the preloaded library. */
#ifndef CS_ENTRY_H
#define CS_ENTRY_H

#include "libtrace/core.h"

/* The `bind` of struct cs_core. */
void *cs_entry_bind(size_t index, const char *symbol, void *next, const struct cs_preload *preload);

/* Marks the trace incomplete if calls that would have been recorded may have reached MPI past the
 * entry points. Call it once, before capture ends. */
void cs_entries_check(void);

#endif
