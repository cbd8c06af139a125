/* The overview of a run that `analyze` gives: where the time went, and what to change. */
#ifndef CS_ANALYSIS_SUMMARY_H
#define CS_ANALYSIS_SUMMARY_H

#include "analyzer/analysis/clocks.h"
#include "analyzer/analysis/efficiency.h"
#include "analyzer/analysis/endings.h"
#include "analyzer/analysis/findings.h"

enum { CS_COSTLIEST_RANKS = 3 };

struct cs_summary {
    struct cs_tally all;
    struct cs_tallies ops, comms, classes; /* each sorted, the most time first */
    struct cs_tallies others; /* the calls that are no collective, by region; none under a filter */
    uint64_t rank_time;       /* the ns that all ranks together spent in the run */
    unsigned top_bin;         /* the bin of message sizes that carries the most bytes */
    uint64_t top_bin_bytes;
    struct cs_efficiency efficiency;
    bool recorded[CS_TIME_KINDS];           /* if not, such calls count as computation */
    uint32_t costliest[CS_COSTLIEST_RANKS]; /* the root causes of the most waiting, then CS_NONE */
    struct cs_blame blame;
    struct cs_clocks clocks;
    struct cs_endings endings;
    struct cs_findings findings;
};

/* The caller frees the result, also after a failure. It is valid while the index is open. */
int cs_summary_analyze(const struct cs_query *query, struct cs_summary *summary,
                       struct cs_error *err);
void cs_summary_free(struct cs_summary *summary);

#endif
