/* Writes the totals, the matrix, the pairs, the sites and the bins of `messages`. */
#ifndef CS_REPORT_MESSAGES_H
#define CS_REPORT_MESSAGES_H

#include "analyzer/analysis/messages.h"
#include "analyzer/report/out.h"

/* Lists at most `limit` pairs and as many sites, or all if it is 0. */
void cs_messages_report(struct cs_out *out, const struct cs_query *query,
                        const struct cs_messages *messages, uint64_t limit);

#endif
