#include "analyzer/analysis/matrix_window.h"

#include "analyzer/base/xalloc.h"

enum { MOST_WIDTH = 256 };

/* Raises each of one row's `cells` to the largest of the sender's messages that it covers. */
static void add_sender(const struct cs_matrix_window *w, struct cs_row_spans sends, uint64_t *cells)
{
    const uint64_t left = w->square.column;
    CS_EACH (span, sends) {
        const uint64_t first = CS_MAX(span->first, left);
        const uint64_t end = CS_MIN((uint64_t)span->first + span->count, left + w->square.span);
        if (first >= end)
            continue;
        for (uint64_t i = (first - left) / w->step; i * w->step < end - left; i++)
            cells[i] = CS_MAX(cells[i], span->bytes);
    }
}

static void fill(struct cs_matrix_window *w, const struct cs_matrix *matrix,
                 struct cs_matrix_square wanted)
{
    const uint64_t span = CS_MIN(wanted.span, matrix->size), last = matrix->size - span;
    w->size = matrix->size;
    w->square =
        (struct cs_matrix_square){CS_MIN(wanted.row, last), CS_MIN(wanted.column, last), span};
    w->step = CS_MAX((span + MOST_WIDTH - 1) / MOST_WIDTH, 1);
    w->width = (span + w->step - 1) / w->step;
    w->cells = CS_NEW(uint64_t, w->width * w->width);
    w->known_rows = CS_NEW(bool, w->width);
    for (uint64_t i = 0; i < span; i++) {
        const uint32_t sender = (uint32_t)(w->square.row + i);
        const uint64_t row = i / w->step;
        w->known_rows[row] = w->known_rows[row] || matrix->rows.at[sender].counted;
        add_sender(w, cs_matrix_row(matrix, sender, CS_SEND), &w->cells[row * w->width]);
    }
}

static int fill_from_page(struct cs_matrix_window *w, struct cs_index *index,
                          const struct cs_page *page, struct cs_matrix_square wanted,
                          struct cs_error *err)
{
    const struct cs_call_shape *shape = &page->shapes.at[page->calls.at->shape];
    if (!shape->facts.rows)
        return 0;
    const struct cs_matrix *matrix = cs_page_sends(index, page, shape, err);
    if (!matrix)
        return -1;
    fill(w, matrix, wanted);
    return 0;
}

int cs_matrix_window_analyze(const struct cs_query *query, const char *id,
                             struct cs_matrix_square square, struct cs_matrix_window *result,
                             struct cs_error *err)
{
    *result = (struct cs_matrix_window){0};
    struct cs_page page = {0};
    int status = cs_page_find(query->index, id, &page, err);
    if (status == 0)
        status = fill_from_page(result, query->index, &page, square, err);
    cs_page_free(&page);
    return status;
}

void cs_matrix_window_free(struct cs_matrix_window *result)
{
    free(result->cells);
    free(result->known_rows);
    *result = (struct cs_matrix_window){0};
}
