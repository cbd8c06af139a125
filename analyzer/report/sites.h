/* Spells the report of `sites`. */
#ifndef CS_REPORT_SITES_H
#define CS_REPORT_SITES_H

#include "analyzer/analysis/site_tree.h"
#include "analyzer/report/out.h"

/* Writes a row for each of the first `most` sums. */
void cs_sites_report(struct cs_out *out, const struct cs_query *query, const struct cs_sites *sites,
                     uint64_t most);

/* Writes the rows of a tree that was built from `sites`. */
void cs_site_tree_report(struct cs_out *out, const struct cs_query *query,
                         const struct cs_sites *sites, const struct cs_site_tree *tree);

#endif
