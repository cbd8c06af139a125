/* Writes matrices of bytes as nested JSON arrays. */
#ifndef CS_REPORT_MATRIX_H
#define CS_REPORT_MATRIX_H

#include "analyzer/analysis/matrix_window.h"
#include "analyzer/report/out.h"

/* Adds one row to the open array: `count` sizes, or null if `bytes` is NULL. */
void cs_matrix_row_out(struct cs_out *out, const uint64_t *bytes, size_t count);

/* Writes the window for the web page. The member "cells" is null if the call has no matrix. */
void cs_matrix_window_report(struct cs_out *out, const struct cs_matrix_window *window);

#endif
