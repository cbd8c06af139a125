/* The sum of many matrices, by world rank. A row is kept as the places where its value changes, so
 * regular and sparse traffic takes memory in proportion to the ranks, not to their square. */
#ifndef CS_PLOTS_SUM_H
#define CS_PLOTS_SUM_H

#include "analyzer/collective/matrix.h"
#include "formats/base/ranges.h"

struct cs_sum {
    uint32_t ranks;

    /* private */
    struct cs_sum_row *rows;
    const struct cs_comm *comm;      /* the last one added, of which the next two tell */
    struct cs_ranges members;        /* its world ranks */
    CS_ARRAY(uint32_t) stretch_ends; /* by member: where world ranks stop rising by one */
};

struct cs_sum cs_sum_create(uint32_t ranks);
void cs_sum_free(struct cs_sum *sum);

/* Adds to `count` cells of a row. */
void cs_sum_add(struct cs_sum *sum, uint32_t row, struct cs_span run);

/* Adds what one member sends, `calls` times. */
void cs_sum_add_member(struct cs_sum *sum, const struct cs_matrix *matrix, uint32_t member,
                       uint64_t calls);

/* Replaces `runs` with the row's cells that are not zero. */
void cs_sum_row(struct cs_sum *sum, uint32_t row, struct cs_spans *runs);

#endif
