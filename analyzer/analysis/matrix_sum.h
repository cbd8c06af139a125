/* The sum of many matrices, by world rank. A row is kept as the places where its value changes, so
 * regular and sparse traffic takes memory in proportion to the ranks, not to their square. */
#ifndef CS_ANALYSIS_MATRIX_SUM_H
#define CS_ANALYSIS_MATRIX_SUM_H

#include "analyzer/collective/matrix.h"
#include "formats/base/ranges.h"

struct cs_matrix_sum {
    uint32_t ranks;

    /* private */
    struct cs_matrix_sum_row *rows;
    const struct cs_comm *comm;      /* the last one added, which the next two describe */
    struct cs_ranges members;        /* its world ranks */
    CS_ARRAY(uint32_t) stretch_ends; /* by member: where world ranks stop rising by one */
};

/* Returns a sum of `ranks` x `ranks` zeros. Release it with cs_matrix_sum_free(). */
struct cs_matrix_sum cs_matrix_sum_create(uint32_t ranks);
void cs_matrix_sum_free(struct cs_matrix_sum *sum);

/* Adds the run's bytes to each of its cells in a row. */
void cs_matrix_sum_add(struct cs_matrix_sum *sum, uint32_t row, struct cs_span run);

/* Adds what one member sends, `calls` times. */
void cs_matrix_sum_add_member(struct cs_matrix_sum *sum, const struct cs_matrix *matrix,
                              uint32_t member, uint64_t calls);

/* Replaces `runs` with the row's cells that are not zero. */
void cs_matrix_sum_row(struct cs_matrix_sum *sum, uint32_t row, struct cs_spans *runs);

#endif
