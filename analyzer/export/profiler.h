/* Exports a trace as a collective_profiler data set. */
#ifndef CS_EXCHANGE_PROFILER_H
#define CS_EXCHANGE_PROFILER_H

#include "analyzer/cli/command.h"
#include "formats/base/file.h"

/* Collective. Writes the count, timing and location files of the calls that pass the filters. The
 * trace is the first word, and the folder, which must hold no data set, is the option "output". */
int cs_export_profiler(const struct cs_job *job, struct cs_error *err);

/* On one process. Writes all that an imported trace got from its data set, with its stacks and the
 * job's size. Each collective that it has goes into its subfolder of `folder`. */
int cs_restore_dataset(const char *trace, const char *folder, struct cs_error *err);

/* Count files do not name their collective, so several need subfolders. */
struct cs_path cs_profiler_subfolder(const char *folder, uint32_t op);

#endif
