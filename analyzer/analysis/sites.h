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
    CS_ARRAY(struct cs_site_sum) list; /* the most time first */
    uint64_t time;                     /* of them all */
};

/* The caller frees the result, also after a failure. It is valid while the index is open. */
int cs_sites_analyze(const struct cs_query *query, struct cs_sites *sites, struct cs_error *err);
void cs_sites_free(struct cs_sites *sites);

#endif
