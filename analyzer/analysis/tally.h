/* Sums over calls, grouped by a key that the analysis chooses. */
#ifndef CS_TALLY_H
#define CS_TALLY_H

#include "analyzer/query/index.h"

/* A zeroed one is empty. */
struct cs_tally {
    uint64_t key;
    struct cs_totals totals;
    uint64_t bytes, payload, away;
    uint64_t messages, nonzero, least_nonzero, most; /* of the known cells */
    uint64_t counted_bytes;                          /* in those cells */
    uint64_t flags; /* of all shapes; those for missing times are set only if all have them */

    /* These are of the first call; `label` is CS_LABEL_NONE where calls differ in it. */
    uint32_t comm, op, site, class, label, size;
};

/* Adds those calls of the shape that pass the filter. */
void cs_tally_add(struct cs_tally *tally, const struct cs_page *page,
                  const struct cs_call_shape *shape);

/* The part of cs_tally_add() that sets `flags`. Call it before the shape's calls are counted. */
void cs_tally_add_flags(struct cs_tally *tally, const struct cs_call_shape *shape);

/* Returns the size of the smallest message, which is 0 if any was empty. */
static inline uint64_t cs_tally_least(const struct cs_tally *tally)
{
    return tally->nonzero < tally->messages ? 0 : tally->least_nonzero;
}

/* Returns the flags for the figures of a region's calls that are not indexed as collectives. */
uint64_t cs_other_flags(const struct cs_defs *defs, uint64_t region);

/* Whether the rank left a record. If it did not, all its figures are unknown. */
static inline bool cs_rank_is_recorded(const struct cs_defs *defs, uint32_t rank)
{
    return defs->ranks.at[rank].number[CS_RANK_ENDING] != CS_ABSENT;
}

/* Whether a report has figures of the rank: it left a record, and --rank does not leave it out. */
static inline bool cs_query_covers_rank(const struct cs_query *query, uint32_t rank)
{
    return cs_rank_is_recorded(query->defs, rank) && cs_filter_takes_rank(query->filter, rank);
}

/* A zeroed one is empty. */
struct cs_tallies {
    struct cs_tally *at;
    size_t count, room;
    struct cs_map by_key;
};

/* Returns the tally of the key, which is empty if it is new. It is valid until the next call. */
struct cs_tally *cs_tallies_at(struct cs_tallies *tallies, uint64_t key);

/* Sorts by time and then by bytes, the largest first. Afterwards no tally may be added. */
void cs_tallies_sort(struct cs_tallies *tallies);
void cs_tallies_free(struct cs_tallies *tallies);

/* Counts the calls that pass the filter. */
int cs_count_calls(struct cs_index *index, const struct cs_filter *filter, uint64_t *calls,
                   struct cs_error *err);

#endif
