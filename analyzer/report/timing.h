/* Spells the report of `timing`. */
#ifndef CS_REPORT_TIMING_H
#define CS_REPORT_TIMING_H

#include "analyzer/analysis/timing.h"
#include "analyzer/report/out.h"

void cs_timing_report(struct cs_out *out, const struct cs_query *query,
                      const struct cs_timing *timing);

#endif
