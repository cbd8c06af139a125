/* Writes the message sizes of `bins`. */
#ifndef CS_REPORT_BINS_H
#define CS_REPORT_BINS_H

#include "analyzer/analysis/bins.h"
#include "analyzer/report/out.h"

/* `query` is the one that the result was made with. */
void cs_bins_report(struct cs_out *out, const struct cs_query *query, const struct cs_bins *bins);

#endif
