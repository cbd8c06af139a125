/* A square window of one call's matrix, scaled down to a bounded number of cells. */
#ifndef CS_ANALYSIS_MATRIX_WINDOW_H
#define CS_ANALYSIS_MATRIX_WINDOW_H

#include "analyzer/query/index.h"

/* The `span` senders from `row` on, and as many receivers from `column` on. */
struct cs_matrix_square {
    uint64_t row, column, span;
};

/* Each cell is the largest of `step` x `step` messages, so that a single large one stays visible.
 */
struct cs_matrix_window {
    uint32_t size; /* of the whole matrix */
    struct cs_matrix_square square;
    uint64_t step, width; /* the window has `width` x `width` cells */
    uint64_t *cells;      /* [row * width + column], or NULL if the call has no known matrix */
    bool *known_rows;     /* false where the trace has the counts of none of the row's senders */
};

/* Fills `result` from the call that `id` names. A square that reaches past the matrix is moved back
 * and shrunk, so that one web address fits calls of any size. The caller frees the result with
 * cs_matrix_window_free(), also after a failure. */
int cs_matrix_window_analyze(const struct cs_query *query, const char *id,
                             struct cs_matrix_square square, struct cs_matrix_window *result,
                             struct cs_error *err);
void cs_matrix_window_free(struct cs_matrix_window *result);

#endif
