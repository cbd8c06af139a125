#include "analyzer/report/matrix.h"

void cs_matrix_row_out(struct cs_out *out, const uint64_t *bytes, size_t count)
{
    if (!bytes) {
        cs_out_field(out, NULL, NULL, cs_unknown());
        return;
    }
    cs_out_array(out, NULL);
    for (size_t i = 0; i < count; i++)
        cs_out_field(out, NULL, NULL, cs_bytes(bytes[i]));
    cs_out_close(out);
}

void cs_matrix_window_report(struct cs_out *out, const struct cs_matrix_window *window)
{
    if (!window->cells) {
        cs_out_field(out, "cells", NULL, cs_unknown());
        return;
    }
    cs_out_field(out, "size", NULL, cs_id(window->size));
    cs_out_field(out, "row", NULL, cs_id(window->square.row));
    cs_out_field(out, "column", NULL, cs_id(window->square.column));
    cs_out_field(out, "span", NULL, cs_id(window->square.span));
    cs_out_field(out, "step", NULL, cs_id(window->step));
    cs_out_array(out, "cells");
    for (uint64_t row = 0; row < window->width; row++)
        cs_matrix_row_out(out, window->known_rows[row] ? &window->cells[row * window->width] : NULL,
                          window->width);
    cs_out_close(out);
}
