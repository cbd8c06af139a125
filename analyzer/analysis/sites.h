/* Time, waiting and bytes by MPI function and call site. */
#ifndef CS_ANALYSIS_SITES_H
#define CS_ANALYSIS_SITES_H

#include "analyzer/query/index.h"

struct cs_site_sum {
    uint32_t site;                  /* or CS_NONE */
    uint32_t op;                    /* CS_OPS for a function that only `region` names */
    const struct cs_region *region; /* NULL for calls that are indexed as collectives */
    struct cs_totals totals;
    uint64_t bytes, payload, flags; /* as in a cs_tally */
};

struct cs_sites {
    CS_ARRAY(struct cs_site_sum) list; /* in the order that was asked for, the largest first */
    uint64_t time;                     /* of them all */
};

enum cs_site_order { CS_SITES_BY_TIME, CS_SITES_BY_WAIT, CS_SITES_BY_CALLS, CS_SITES_BY_BYTES };
#define CS_SITE_ORDER_NAMES "time|wait|calls|bytes"

/* The figure that an order goes by. */
uint64_t cs_site_sum_figure(const struct cs_site_sum *sum, enum cs_site_order order);

/* The caller frees the result, also after a failure. It is valid while the index is open. */
int cs_sites_analyze(const struct cs_query *query, enum cs_site_order order, struct cs_sites *sites,
                     struct cs_error *err);
void cs_sites_free(struct cs_sites *sites);

#endif
