/* Each rank's sums over a query's calls, and whether one rank or host causes the waiting. */
#ifndef CS_ANALYSIS_BLAME_H
#define CS_ANALYSIS_BLAME_H

#include "analyzer/query/index.h"

enum cs_culprit { CS_BLAME_NONE, CS_BLAME_RANK, CS_BLAME_HOST, CS_BLAME_CHANGING };

struct cs_blame {
    const struct cs_rank_totals *ranks;       /* by world rank */
    const struct cs_percentiles *percentiles; /* by world rank, then one entry for all */
    uint32_t *order; /* all ranks, those that caused the most waiting first */

    enum cs_culprit culprit;
    uint32_t rank, host;       /* that caused the most waiting */
    uint64_t by_rank, by_host; /* the ns that each of the two caused */
    uint64_t wait;             /* the ns that all ranks caused */

    /* private: these are NULL while `ranks` and `percentiles` point into the index */
    struct cs_rank_totals *own_ranks;
    struct cs_percentiles *own_percentiles;
};

/* The caller frees the result, also after a failure. It is valid while the index is open. */
int cs_blame_analyze(const struct cs_query *query, struct cs_blame *blame, struct cs_error *err);
void cs_blame_free(struct cs_blame *blame);

#endif
