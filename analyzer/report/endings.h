/* Spells whether a trace is complete, and where it ends if it is not. */
#ifndef CS_REPORT_ENDINGS_H
#define CS_REPORT_ENDINGS_H

#include "analyzer/analysis/endings.h"
#include "analyzer/report/out.h"

/* Writes the tables "unfinished" and "endings", with their prose. */
void cs_endings_report(struct cs_out *out, const struct cs_defs *defs,
                       const struct cs_endings *endings);

/* Writes the fields `complete` and `missed`. The second is why the trace lacks calls that its ranks
 * made, or null. */
void cs_completeness_out(const struct cs_defs *defs, struct cs_out *out);

/* Says that cause in text, if there is one. */
void cs_missed_note(const struct cs_defs *defs, struct cs_out *out);

#endif
