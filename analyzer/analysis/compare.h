/* Compares reference calls with all other calls, and two calls with each other cell by cell. */
#ifndef CS_ANALYSIS_COMPARE_H
#define CS_ANALYSIS_COMPARE_H

#include "analyzer/analysis/call_set.h"
#include "analyzer/query/index.h"

/* How alike two calls are. doc/analyses.md has the rules. */
enum cs_relation {
    CS_RELATION_IDENTICAL,
    CS_RELATION_SAME_STRUCTURE,
    CS_RELATION_SAME_PATTERN,
    CS_RELATION_DIFFERENT,
    CS_RELATION_UNKNOWN, /* one of them lacks a member, or its counts */
    CS_RELATIONS
};

/* A reference call, and the other calls that pass the filter, grouped by their relation to it. */
struct cs_reference_call {
    struct cs_page page; /* has this call alone */
    struct cs_call_set calls[CS_RELATIONS];
    uint64_t counts[CS_RELATIONS];
};

struct cs_compare {
    CS_ARRAY(struct cs_reference_call) references;
    uint64_t calls; /* that pass the filter */

    /* The rest is set only if there are exactly two references. */
    enum cs_relation relation;
    bool has_cells; /* both have a matrix, and of the same size */
    uint64_t differing_cells;

    /* private */
    struct cs_matrix first;
    const struct cs_matrix *second;
};

/* Compares the `count` calls that `ids` names, such as world:alltoallv:7. The result is valid until
 * the index is asked for another matrix. The caller frees it with cs_compare_free(), also after a
 * failure. */
int cs_compare_analyze(const struct cs_query *query, const char *const *ids, size_t count,
                       struct cs_compare *result, struct cs_error *err);
void cs_compare_free(struct cs_compare *result);

/* Neighbouring cells of one row, in which the two references send different sizes. Senders and
 * receivers are members of the communicator. */
struct cs_cell_difference {
    uint32_t from, first_to, count;
    uint64_t bytes[2]; /* by reference */
};

/* Returns true to go on. */
typedef bool cs_difference_visitor(void *data, const struct cs_cell_difference *difference);

/* Visits the differences of a result that `has_cells`, by sender and then receiver. They are not
 * stored, because their number can be the square of the ranks'. */
void cs_compare_differences(const struct cs_compare *result, cs_difference_visitor *visitor,
                            void *data);

#endif
