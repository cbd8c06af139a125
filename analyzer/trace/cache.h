/* Where an index or a snapshot goes when the trace's own folder may be read-only. */
#ifndef CS_CACHE_H
#define CS_CACHE_H

#include "formats/base/file.h"

/* Returns whether files can be made in the folder. One without any write permission counts as
 * read-only even for root. */
bool cs_is_writable(const char *folder);

/* What is derived from a trace goes to the path `beside` it, or else into the user's cache. This
 * returns the place in the cache. */
struct cs_path cs_cache_path(const char *beside);

/* Makes the first of the two that can be written, and sets *folder to it. A folder beside the trace
 * is closed to those who cannot read the trace. `beside` is the trace's stem and one suffix. */
int cs_make_derived(const char *beside, struct cs_path *folder, struct cs_error *err);

/* Makes the one in the cache, which only the user can enter, and sets *folder to it. */
int cs_make_cached(const char *beside, struct cs_path *folder, struct cs_error *err);

#endif
