/* What is worth changing in a run, ranked by the time at stake. doc/analyses.md has the rules. */
#ifndef CS_FINDINGS_H
#define CS_FINDINGS_H

#include "analyzer/analysis/tally.h"
#include "analyzer/cli/request.h"

/* Evidence that a scan gathers. A zeroed one is empty. */
struct cs_evidence_sums {
    struct cs_tallies by_site; /* by operation and site */
    struct cs_tallies traits;  /* by those, a trait, and a rank */
    struct cs_map matrices;    /* by site and communicator, the first matrix */
    struct cs_map fixed; /* by site, its number of communicators; 0 once a matrix has changed */
};

void cs_evidence_add(struct cs_evidence_sums *sums, const struct cs_page *page,
                     const struct cs_call_shape *shape);

/* Writes the table "findings". `rank_time` is all ranks' time in the run. */
void cs_findings_out(const struct cs_request *query, struct cs_evidence_sums *sums,
                     const struct cs_tally *all, const struct cs_rank_report *ranks,
                     uint64_t rank_time);
void cs_evidence_free(struct cs_evidence_sums *sums);

/* Whether the waiting goes back to one rank or one host. */
struct cs_blame {
    enum { CS_BLAME_NONE, CS_BLAME_RANK, CS_BLAME_HOST, CS_BLAME_CHANGING } verdict;
    uint32_t rank, host; /* that caused the most */
    uint64_t by_rank, by_host, wait;
};
struct cs_blame cs_find_blame(const struct cs_defs *defs, const struct cs_rank_report *ranks);

#endif
