/* Writes the facts, matrices and members of the one call of `show`. */
#ifndef CS_REPORT_SHOW_H
#define CS_REPORT_SHOW_H

#include "analyzer/analysis/show.h"
#include "analyzer/report/out.h"

/* `query` is the one that the result was made with. */
void cs_show_report(struct cs_out *out, const struct cs_query *query, const struct cs_show *show,
                    bool with_matrices);

#endif
