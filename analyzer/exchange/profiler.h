/* Exports a trace as a collective_profiler data set. */
#ifndef CS_EXCHANGE_PROFILER_H
#define CS_EXCHANGE_PROFILER_H

#include "analyzer/cli/command.h"

/* Collective. Writes the count, timing and location files of the calls that pass the filters. The
 * trace is the first word, and the folder, which must hold no data set, is the option "output". */
int cs_export_profiler(const struct cs_job *job, struct cs_error *err);

#endif
