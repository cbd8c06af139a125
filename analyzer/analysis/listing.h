/* A sorted list of calls, as `calls` and `timing` show it. */
#ifndef CS_LISTING_H
#define CS_LISTING_H

#include "analyzer/cli/request.h"
#include "analyzer/query/index.h"

/* Rising for the first two, and falling for the rest. */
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
    uint64_t key; /* rising in the listing's order */
    const struct cs_page_entry *page;
    struct cs_instance call;
    uint64_t bytes, payload, away, pattern;
    uint32_t site, size;
    uint16_t flags;
    uint8_t class, label;
    bool whole; /* every member finished it */
};

/* Set the first three, and zero the rest. It keeps only the `most` first calls. */
struct cs_listing {
    enum cs_sort sort;
    bool reversed;
    uint64_t most;
    uint64_t total; /* calls offered */
    bool full;      /* calls behind `bar` can be dropped at once */
    uint64_t bar;
    CS_ARRAY(struct cs_listed_call) calls;
};

/* A cs_page_visitor, for a scan with calls. */
int cs_listing_add(void *listing, struct cs_page *page, struct cs_error *err);

/* Writes the calls from the `skip`-th on as a table, and releases them. */
void cs_listing_out(struct cs_listing *listing, const struct cs_request *query, const char *key,
                    const char *heading, uint64_t skip);

struct cs_series_calls {
    const struct cs_page_entry *page; /* any of the series */
    struct cs_ranges numbers;
};

/* Calls by series, as ranges of numbers. A zeroed one is empty. */
struct cs_call_set {
    CS_ARRAY(struct cs_series_calls) series;
};

/* Calls must come in the order of a scan. */
void cs_call_set_add(struct cs_call_set *set, const struct cs_page_entry *page, uint64_t number);

/* Appends "world:alltoallv:0-499 c1f2e3d4c:alltoallv:7", with at most `most` series and ranges
 * each. Without defs, only the ranges. */
void cs_call_set_print(const struct cs_call_set *set, const struct cs_defs *defs, size_t most,
                       struct cs_buf *text);
void cs_call_set_free(struct cs_call_set *set);

/* The order of a listing's calls, for qsort. */
int cs_listed_compare(const void *a, const void *b);

#endif
