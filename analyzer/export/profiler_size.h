/* The size of a collective_profiler data set before it is written. Its count files spell out every
 * zero, so they grow with the square of the ranks however sparse the calls are. */
#ifndef CS_EXPORT_PROFILER_SIZE_H
#define CS_EXPORT_PROFILER_SIZE_H

#include "analyzer/query/index.h"

/* Sets *narrowed, which borrows from `filter`, to those of its calls that are of `op`. Returns
 * false if it takes none of them. */
bool cs_filter_only_op(const struct cs_filter *filter, enum cs_op op, struct cs_filter *narrowed);

/* Sets *bytes to about the size of the export, or fails if `folder` has no room for it. */
int cs_profiler_check_room(const struct cs_query *query, const char *folder, uint64_t *bytes,
                           struct cs_error *err);

#endif
