/* Spells the report of `analyze`, whose text fits on one screen. */
#ifndef CS_REPORT_SUMMARY_H
#define CS_REPORT_SUMMARY_H

#include "analyzer/analysis/summary.h"
#include "analyzer/report/out.h"

void cs_summary_report(struct cs_out *out, const struct cs_query *query,
                       const struct cs_summary *summary);

#endif
