/* Writes the matrices and arguments of one call, whose layout differs most between the formats. */
#ifndef CS_REPORT_SHOW_MATRICES_H
#define CS_REPORT_SHOW_MATRICES_H

#include "analyzer/analysis/show.h"
#include "analyzer/report/out.h"

/* JSON gets whole matrices, and CSV the tables "cells" and "blocks". Text gets a small matrix in
 * full, and the largest messages of a large one. With a filter on ranks, all get their blocks. */
void cs_show_matrices_out(struct cs_out *out, const struct cs_show *show);

#endif
