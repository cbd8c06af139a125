/* Exports a trace as a collective_profiler data set. Nothing here is collective. */
#ifndef CS_EXPORT_PROFILER_H
#define CS_EXPORT_PROFILER_H

#include "analyzer/analysis/exported.h"
#include "analyzer/query/index.h"

/* Fails if the folder holds a data set, whose files would be read as part of a new one. */
int cs_profiler_check_unused(const char *folder, struct cs_error *err);

/* Writes the count, timing and location files of the query's calls. The first collective that has
 * any goes into `folder`, and each further one into its subfolder. It fails if there is no such
 * call. After a failure, *result covers the collectives that were finished, and their files stay.
 */
int cs_export_profiler(const struct cs_query *query, const char *folder,
                       struct cs_profiler_result *result, struct cs_error *err);

/* Writes all that an imported trace got from its data set, with its stacks and the job's size. Each
 * collective that it has goes into its subfolder of `folder`. */
int cs_restore_dataset(const char *trace, const char *folder, struct cs_error *err);

/* Count files do not name their collective, so several need subfolders. */
struct cs_path cs_profiler_subfolder(const char *folder, uint32_t op);

#endif
