/* The findings about waiting and I/O. They name root causes, which come from the replay of the run.
 * Private to findings.c. */
#ifndef CS_ANALYSIS_WAIT_FINDINGS_H
#define CS_ANALYSIS_WAIT_FINDINGS_H

#include "analyzer/analysis/findings.h"

/* Returns the new finding, which is valid until the next is added, or NULL if its stake is below
 * `percent` of the ranks' time. `where` may be NULL. */
struct cs_finding *cs_finding_add(struct cs_findings *findings, enum cs_finding_kind kind,
                                  uint64_t stake, unsigned percent, const struct cs_tally *where);

/* Adds to the findings about counts, which must be there. `worst` sums the collectives at the site
 * with the most waiting, and is NULL if there is no collective. */
void cs_wait_findings_add(const struct cs_query *query, const struct cs_tally *worst,
                          const struct cs_blame *blame, struct cs_findings *findings);

#endif
