/* Where the ranks ran, what each rank and host sent, and the links between the hosts. */
#ifndef CS_ANALYSIS_HOSTS_H
#define CS_ANALYSIS_HOSTS_H

#include "analyzer/analysis/clocks.h"
#include "analyzer/analysis/placement.h"
#include "analyzer/analysis/traffic.h"
#include "formats/runtime/links/links.h"

struct cs_exchanged {
    bool known;
    uint64_t sent, received; /* bytes */
};

struct cs_placed_rank {
    enum cs_binding_state binding;
    struct cs_exchanged bytes;
};

struct cs_host_summary {
    struct cs_ranges ranks;
    uint64_t rank_count;
    struct cs_exchanged bytes;
};

struct cs_hosts {
    CS_ARRAY(struct cs_placed_rank) ranks;  /* all of them, by world rank */
    CS_ARRAY(struct cs_host_summary) hosts; /* in the order of the trace's definitions */
    struct cs_ranges unbound, sharing;      /* the ranks in those binding states */
    struct cs_traffic traffic;
    struct cs_clocks clocks;
    bool matrix_known; /* whether traffic.between means anything */
    bool has_messages; /* whether the trace tells of point-to-point messages */
    bool distance_known[CS_DISTANCES];
    struct cs_links links; /* its host_count is 0 unless the run probed its links */
};

/* Fills `result`. The caller frees it with cs_hosts_free(), also after a failure. */
int cs_hosts_analyze(const struct cs_query *query, struct cs_hosts *result, struct cs_error *err);
void cs_hosts_free(struct cs_hosts *result);

/* The bytes that a host sent to each host, or NULL if they are unknown. */
const uint64_t *cs_hosts_row(const struct cs_hosts *result, size_t from);

#endif
