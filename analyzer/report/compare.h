/* Writes the groups and the differing cells of `compare`. */
#ifndef CS_REPORT_COMPARE_H
#define CS_REPORT_COMPARE_H

#include "analyzer/analysis/compare.h"
#include "analyzer/report/out.h"

/* `query` is the one that the result was made with. */
void cs_compare_report(struct cs_out *out, const struct cs_query *query,
                       const struct cs_compare *result);

#endif
