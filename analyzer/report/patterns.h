/* Spells the report of `patterns`. */
#ifndef CS_REPORT_PATTERNS_H
#define CS_REPORT_PATTERNS_H

#include "analyzer/analysis/patterns.h"
#include "analyzer/report/out.h"

/* Lists at most `limit` patterns, or all if it is 0. */
void cs_patterns_report(struct cs_out *out, const struct cs_query *query,
                        const struct cs_patterns *patterns, uint64_t limit);

#endif
