/* Spells each finding as its evidence and a next step. */
#ifndef CS_REPORT_FINDINGS_H
#define CS_REPORT_FINDINGS_H

#include "analyzer/analysis/findings.h"
#include "analyzer/report/out.h"

/* Writes the table "findings", and the first few as text. `all` sums the calls that were judged. */
void cs_findings_report(struct cs_out *out, const struct cs_query *query,
                        const struct cs_findings *findings, const struct cs_tally *all);

#endif
