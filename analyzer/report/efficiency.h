/* Spells the split of all the ranks' time, and the POP efficiencies. */
#ifndef CS_REPORT_EFFICIENCY_H
#define CS_REPORT_EFFICIENCY_H

#include "analyzer/analysis/summary.h"
#include "analyzer/report/out.h"

/* Writes the fields time_by_kind, efficiency and messages_recorded. They are of the whole run, so
 * text has them only without a filter. */
void cs_efficiency_report(struct cs_out *out, const struct cs_query *query,
                          const struct cs_summary *summary);

#endif
