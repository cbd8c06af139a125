/* Spells what `export` and `import` have written. */
#ifndef CS_REPORT_EXPORT_H
#define CS_REPORT_EXPORT_H

#include "analyzer/analysis/exported.h"
#include "analyzer/report/out.h"
#include "formats/model/defs.h"

/* The line for people goes to standard error, since the file may be standard output. Call it on one
 * process only. */
void cs_chrome_report(struct cs_out *out, const struct cs_chrome_result *result);

/* The notes on calls that were left out go to standard error. They also explain why an export has
 * failed for lack of calls, so the result may be that of a failed one. */
void cs_profiler_report(struct cs_out *out, const struct cs_profiler_result *result);

/* Reports the trace that was imported into `folder`, with its definitions and number of calls. */
void cs_import_report(struct cs_out *out, const char *folder, const struct cs_defs *defs,
                      uint64_t calls);

#endif
