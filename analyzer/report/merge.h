/* Spells what `merge` has written. */
#ifndef CS_REPORT_MERGE_H
#define CS_REPORT_MERGE_H

#include "analyzer/analysis/merged.h"
#include "analyzer/report/out.h"

/* Reports a merge of recorded chunks. It may sort the result's ranges. */
void cs_merge_report(struct cs_out *out, struct cs_merge_result *result);

/* Reports a merge of imported chunks. They have no windows, so it uses only the result's folder,
 * its definitions and the chunks' names. */
void cs_imported_merge_report(struct cs_out *out, const struct cs_merge_result *result);

#endif
