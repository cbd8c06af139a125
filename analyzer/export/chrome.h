/* Exports a trace as Trace Event JSON, with one slice for each MPI call. */
#ifndef CS_EXPORT_CHROME_H
#define CS_EXPORT_CHROME_H

#include "analyzer/analysis/exported.h"
#include "analyzer/query/filter.h"
#include "formats/runtime/team.h"

struct cs_chrome_options {
    const char *trace;
    const char *output; /* the file, which is compressed if its name ends in .gz */
    struct cs_filter_texts filter;
};

/* Collective: the processes share the trace's ranks, and all get the same result or error. A
 * regular file gets its name only when it is whole. */
int cs_export_chrome(const struct cs_team *team, const struct cs_chrome_options *options,
                     struct cs_chrome_result *result, struct cs_error *err);

#endif
