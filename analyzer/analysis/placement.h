/* Where the ranks ran, and how far their bytes went. */
#ifndef CS_QUERY_PLACEMENT_H
#define CS_QUERY_PLACEMENT_H

#include "analyzer/query/index.h"

enum cs_binding_state {
    CS_BINDING_UNKNOWN,
    CS_BOUND,
    CS_UNBOUND, /* it may run on several cores that other ranks may use too */
    CS_SHARING, /* its cores have more ranks than they can run at once */
};
extern const char *const cs_binding_names[];

/* One per rank; to be freed. */
uint8_t *cs_find_bindings(const struct cs_defs *defs);

enum cs_distance { CS_SAME_RANK, CS_SAME_NUMA, CS_SAME_HOST, CS_NETWORK, CS_DISTANCES };

/* Beyond this, the host-by-host matrix is left out. */
enum { CS_MOST_MATRIX_HOSTS = 4096 };

/* Bytes of the matrices that pass the filter. With --rank, only what those ranks send. */
struct cs_traffic {
    uint64_t by_distance[CS_DISTANCES];
    uint64_t *sent, *received; /* by rank */
    uint64_t *between;         /* [from * hosts + to], or NULL */
    uint64_t uncounted;        /* calls that lack per-peer counts */
    uint64_t calls;            /* all that pass the filter */
};
int cs_find_traffic(const struct cs_query *query, struct cs_traffic *traffic, struct cs_error *err);
void cs_traffic_free(struct cs_traffic *traffic);

/* False if some rank ran on the host "unknown", as in an import without location files. */
bool cs_hosts_known(const struct cs_defs *defs);

#endif
