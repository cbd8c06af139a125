/* The first calls in some order, as `calls` and `timing` list them. */
#ifndef CS_ANALYSIS_LISTING_H
#define CS_ANALYSIS_LISTING_H

#include "analyzer/query/index.h"

/* The first two orders are ascending, and the others put the largest value first. */
#define CS_SORT_NAMES "start|id|time|wait|lateness|duration|bytes"
enum cs_sort {
    CS_BY_START,
    CS_BY_ID,
    CS_BY_TIME,
    CS_BY_WAIT,
    CS_BY_LATENESS,
    CS_BY_SPAN,
    CS_BY_BYTES
};

struct cs_listed_call {
    uint64_t key; /* ascending in the listing's order */
    const struct cs_page_entry *page;
    struct cs_indexed_call call;
    uint64_t bytes, payload, away, pattern;
    uint32_t site, size;
    uint16_t flags;
    uint8_t class, label;
    bool whole; /* every member finished it */
};

/* The caller sets the first three members and zeroes the rest. The calls point into the index. */
struct cs_listing {
    enum cs_sort sort;
    bool reversed;
    uint64_t most;  /* how many calls to keep */
    uint64_t total; /* how many calls were seen */
    CS_ARRAY(struct cs_listed_call) calls;

    /* private */
    bool full; /* calls whose key is above `cutoff` can no longer be among the first */
    uint64_t cutoff;
};

/* Fills the listing with the query's calls. The caller frees it, also after a failure. */
int cs_listing_analyze(const struct cs_query *query, struct cs_listing *listing,
                       struct cs_error *err);
void cs_listing_free(struct cs_listing *listing);

/* An analysis with a scan of its own calls these two instead. The first is a cs_page_visitor for a
 * scan with calls, and never fails. The second sorts the calls and drops all but the first. */
int cs_listing_add(void *listing, struct cs_page *page, struct cs_error *err);
void cs_listing_trim(struct cs_listing *listing);

#endif
