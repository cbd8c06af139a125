/* A square window of one call's matrix. Each cell of the answer is the largest of `step` x `step`
 * messages, so a single hot one survives at any size. */
#include "analyzer/base/xalloc.h"
#include "analyzer/web/answer.h"

enum { MOST_CELLS = 256 };

static const struct cs_option options[] = {
    {"row", 0, "MEMBER", "the first sender"},
    {"column", 0, "MEMBER", "the first receiver"},
    {"span", 0, "N", "how many of each (default: all)"},
    {0},
};

struct window {
    uint64_t row, column, span, step;
};

/* A window that reaches past the edge is moved back, so that one link fits calls of any size. */
static int parse_window(const struct cs_args *args, uint32_t size, struct window *w,
                        struct cs_error *err)
{
    *w = (struct window){.span = size};
    if (cs_args_number(args, "row", 0, INT64_MAX, &w->row, err) < 0 ||
        cs_args_number(args, "column", 0, INT64_MAX, &w->column, err) < 0 ||
        cs_args_number(args, "span", 1, INT64_MAX, &w->span, err) < 0)
        return -1;
    w->span = CS_MIN(w->span, size);
    w->row = CS_MIN(w->row, size - w->span);
    w->column = CS_MIN(w->column, size - w->span);
    w->step = CS_MAX((w->span + MOST_CELLS - 1) / MOST_CELLS, 1);
    return 0;
}

static void raise_cells(struct cs_row_spans row, const struct window *w, uint64_t *cells)
{
    CS_EACH (span, row) {
        const uint64_t first = CS_MAX(span->first, w->column);
        const uint64_t end = CS_MIN((uint64_t)span->first + span->count, w->column + w->span);
        if (first >= end)
            continue;
        for (uint64_t i = (first - w->column) / w->step; i * w->step < end - w->column; i++)
            cells[i] = CS_MAX(cells[i], span->bytes);
    }
}

/* A row is null where the trace has the counts of none of its senders. */
static void write_window(struct cs_out *out, const struct cs_matrix *matrix, const struct window *w)
{
    cs_out_field(out, "size", NULL, cs_id(matrix->size));
    cs_out_field(out, "row", NULL, cs_id(w->row));
    cs_out_field(out, "column", NULL, cs_id(w->column));
    cs_out_field(out, "span", NULL, cs_id(w->span));
    cs_out_field(out, "step", NULL, cs_id(w->step));
    cs_out_array(out, "cells");
    for (uint64_t top = 0; top < w->span; top += w->step) {
        uint64_t cells[MOST_CELLS] = {0};
        bool known = false;
        for (uint64_t i = top; i < CS_MIN(top + w->step, w->span); i++) {
            known = known || matrix->rows.at[w->row + i].counted;
            raise_cells(cs_matrix_row(matrix, (uint32_t)(w->row + i), CS_SEND), w, cells);
        }
        if (!known) {
            cs_out_field(out, NULL, NULL, cs_unknown());
            continue;
        }
        cs_out_array(out, NULL);
        for (uint64_t i = 0; i * w->step < w->span; i++)
            cs_out_field(out, NULL, NULL, cs_bytes(cells[i]));
        cs_out_close(out);
    }
    cs_out_close(out);
}

static int write_call(const struct cs_request *q, const struct cs_page *page, struct cs_error *err)
{
    const struct cs_call_shape *shape = &page->shapes.at[page->calls.at->shape];
    if (!shape->facts.cells) {
        cs_out_field(q->out, "cells", NULL, cs_unknown());
        return 0;
    }
    const struct cs_matrix *matrix = cs_page_sends(q->query->index, page, shape, err);
    struct window window;
    if (!matrix || parse_window(q->args, matrix->size, &window, err) < 0)
        return -1;
    write_window(q->out, matrix, &window);
    return 0;
}

static int report(const struct cs_request *q, struct cs_error *err)
{
    struct cs_page page = {0};
    int status = cs_page_find(q->query->index, q->args->words.at[1], &page, err);
    if (status == 0)
        status = write_call(q, &page, err);
    cs_page_free(&page);
    return status;
}

const struct cs_command cs_web_matrix = {
    .name = "matrix",
    .least_words = 2,
    .most_words = 2,
    .options = {options},
    .report = report,
};
