/* Who is late, who waits, and how fast the data moves. */
#ifndef CS_ANALYSIS_TIMING_H
#define CS_ANALYSIS_TIMING_H

#include "analyzer/analysis/blame.h"
#include "analyzer/analysis/clocks.h"
#include "analyzer/analysis/listing.h"
#include "analyzer/analysis/tally.h"

struct cs_host_timing {
    uint32_t host, ranks;
    uint64_t caused, wait; /* ns, summed over its ranks that left a record */
    bool recorded;         /* at least one of them did */
};

struct cs_timing {
    struct cs_tally all;
    struct cs_percentiles of_calls; /* of whole calls; `blame` has those of single members */
    struct cs_blame blame;
    struct cs_clocks clocks;
    CS_ARRAY(struct cs_host_timing) hosts; /* those that caused the most waiting first */
    struct cs_listing worst;               /* the calls with the most waiting */
};

/* Lists at most `worst_calls` calls. The caller frees the result, also after a failure. It is valid
 * while the index is open. */
int cs_timing_analyze(const struct cs_query *query, uint64_t worst_calls, struct cs_timing *timing,
                      struct cs_error *err);
void cs_timing_free(struct cs_timing *timing);

#endif
