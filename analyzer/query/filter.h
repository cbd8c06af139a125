/* A filter chooses the calls that a query covers. */
#ifndef CS_FILTER_H
#define CS_FILTER_H

#include "formats/base/ranges.h"
#include "formats/index/records.h"

/* The conditions of a filter as the user wrote them. Each is NULL if it was not given. */
struct cs_filter_texts {
    const char *op, *comm, *calls, *time, *rank, *site, *pattern;
};

/* A zeroed filter passes every call. Each array is NULL unless its condition was given. */
struct cs_filter {
    bool narrows; /* some condition was given */
    bool by_op, ops[CS_OPS];
    bool *comms;      /* by communicator */
    bool *rank_comms; /* the communicators that have one of `ranks` */
    bool *sites;      /* by site */
    bool *classes;
    uint32_t instance; /* of the series, plus one; only a call's id sets it */
    size_t site_count;
    struct cs_ranges calls, ranks, patterns;
    bool by_time;
    uint64_t from, to; /* ns since the trace's start: a call must overlap them */
};

/* Sets the filter from the texts. The caller frees it, also after a failure. */
int cs_filter_parse(struct cs_filter *filter, const struct cs_filter_texts *texts,
                    const struct cs_defs *defs, struct cs_error *err);

/* Sets the filter to the calls that an id such as "world:alltoallv:7" or "world:alltoallv:0-99"
 * names. The caller frees it, also after a failure. */
int cs_filter_parse_id(struct cs_filter *filter, const char *id, const struct cs_defs *defs,
                       struct cs_error *err);

void cs_filter_free(struct cs_filter *filter);

bool cs_filter_takes_page(const struct cs_filter *filter, const struct cs_page_entry *page);
bool cs_filter_takes_shape(const struct cs_filter *filter, const struct cs_call_shape *shape);

/* Whether it can take some calls of an operation, communicator and site, and leave others. */
static inline bool cs_filter_picks_calls(const struct cs_filter *filter)
{
    return filter->calls.count || filter->by_time || filter->classes;
}

static inline bool cs_filter_takes_time(const struct cs_filter *filter, uint64_t start,
                                        uint64_t end)
{
    return !filter->by_time || (start <= filter->to && end >= filter->from);
}

static inline bool cs_filter_takes_number(const struct cs_filter *filter, uint64_t number)
{
    return !filter->calls.count || cs_ranges_have(&filter->calls, number);
}

static inline bool cs_filter_takes_rank(const struct cs_filter *filter, uint32_t rank)
{
    return !filter->ranks.count || cs_ranges_have(&filter->ranks, rank);
}

static inline bool cs_filter_takes_site(const struct cs_filter *filter, uint64_t site)
{
    return !filter->sites || (site < filter->site_count && filter->sites[site]);
}

#endif
