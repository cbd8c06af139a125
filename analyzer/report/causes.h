/* Spells the causes of waiting, their chains and the critical path. */
#ifndef CS_REPORT_CAUSES_H
#define CS_REPORT_CAUSES_H

#include "analyzer/collective/ids.h"
#include "analyzer/report/out.h"

/* "after solve (a.c:10), before solve (a.c:20)", or "inside MPI_File_write in dump (io.c:5)". */
struct cs_name cs_activity_text(const struct cs_defs *defs, const struct cs_activity *activity);

/* "MPI_Recv", or "unknown". It lives as long as the definitions. */
const char *cs_place_function(const struct cs_defs *defs, struct cs_place place);

/* Appends " -> Recv on rank 1 -> Allreduce on world". */
void cs_hops_print(const struct cs_index_head *head, const struct cs_cause *cause,
                   struct cs_buf *text);

/* Appends "rank 3, after solve (a.c:10) -> Recv on rank 1 -> Allreduce on world". */
void cs_chain_print(const struct cs_index_head *head, const struct cs_cause *cause,
                    struct cs_buf *text);

/* Writes the report of `causes`, with at most `limit` rows a table, or all for 0. */
void cs_causes_report(struct cs_out *out, const struct cs_index_head *head, uint64_t limit);

#endif
