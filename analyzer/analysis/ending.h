/* Where the ranks of an incomplete run were when it ended: the diagnosis of a hang. */
#ifndef CS_ENDING_H
#define CS_ENDING_H

#include "analyzer/cli/request.h"
#include "analyzer/query/index.h"

/* Writes the tables "unfinished" and "endings", with their prose. */
int cs_ending_out(const struct cs_request *query, struct cs_error *err);

/* Writes the fields `complete` and `missed`, which is why the trace lacks calls that its ranks
 * made, or null. */
void cs_completeness_out(const struct cs_defs *defs, struct cs_out *out);

/* Says that cause in text, if there is one. */
void cs_missed_note(const struct cs_defs *defs, struct cs_out *out);

#endif
