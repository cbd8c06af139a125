/* Writes the ranks, hosts, traffic and links of `hosts`. */
#ifndef CS_REPORT_HOSTS_H
#define CS_REPORT_HOSTS_H

#include "analyzer/analysis/hosts.h"
#include "analyzer/report/out.h"

/* `query` is the one that the result was made with. */
void cs_hosts_report(struct cs_out *out, const struct cs_query *query,
                     const struct cs_hosts *result);

#endif
