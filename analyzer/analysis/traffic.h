/* How far the bytes of collectives, messages and one-sided transfers went: between ranks, between
 * hosts, and by distance. */
#ifndef CS_ANALYSIS_TRAFFIC_H
#define CS_ANALYSIS_TRAFFIC_H

#include "analyzer/query/index.h"

enum cs_distance { CS_SAME_RANK, CS_SAME_NUMA, CS_SAME_HOST, CS_NETWORK, CS_DISTANCES };

/* With more hosts than this, the host-by-host matrix is left out. */
enum { CS_MOST_MATRIX_HOSTS = 4096 };

/* The sums of the matrices, messages and transfers that pass the filter. A filter on ranks keeps
 * only what those ranks send, and in `received` what they receive. */
struct cs_traffic {
    uint64_t calls;     /* the collectives that pass the filter */
    uint64_t uncounted; /* those of them that lack per-peer counts */
    uint64_t messages;  /* the messages and one-sided transfers that pass it */
    bool known;         /* false if the sums are 0 only for lack of counts, or of matching calls */
    uint64_t total, by_distance[CS_DISTANCES];
    uint64_t *sent, *received; /* by rank */
    uint64_t *between;         /* [from * hosts + to], or NULL if there are too many hosts */
    bool *covered_hosts;       /* by host: it has a rank that left a record and passes the filter */
};

/* Fills `traffic`. The caller frees it with cs_traffic_free(), also after a failure. */
int cs_traffic_analyze(const struct cs_query *query, struct cs_traffic *traffic,
                       struct cs_error *err);
void cs_traffic_free(struct cs_traffic *traffic);

#endif
