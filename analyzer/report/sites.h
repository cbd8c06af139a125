/* Spells the report of `sites`. */
#ifndef CS_REPORT_SITES_H
#define CS_REPORT_SITES_H

#include "analyzer/analysis/sites.h"
#include "analyzer/report/out.h"

void cs_sites_report(struct cs_out *out, const struct cs_query *query,
                     const struct cs_sites *sites);

#endif
