/* The tables and lines that tune prints. */
#ifndef CS_TUNER_REPORT_H
#define CS_TUNER_REPORT_H

#include "analyzer/cli/out.h"
#include "analyzer/tuner/measure.h"
#include "analyzer/tuner/results.h"
#include "analyzer/tuner/safety.h"

/* How many cases were measured, and why not all. */
void cs_report_coverage(struct cs_out *out, const struct cs_measuring *measure);

/* The tables "best" and "detail". Text shows the second, and the rows of the first that keep the
 * built-in choice, only with `detail`. */
void cs_report_results(struct cs_out *out, const struct cs_results *results,
                       struct cs_promises promises, bool detail);

/* The table "failures". Returns its length. */
size_t cs_report_failures(struct cs_out *out, const struct cs_results *results);

/* The table "undecided": collectives that get no rule because the budget left sizes out. */
void cs_report_undecided(struct cs_out *out, const struct cs_results *results);

/* The table "withheld": the rules of `possible` that are left out for want of --valid-types. */
void cs_report_withheld(struct cs_out *out, const struct cs_rules *possible);

/* What the rules should save a traced application; nothing without a trace. */
void cs_report_saving(struct cs_out *out, const struct cs_results *results);

/* The line that makes a job use the rules at `path`, and what it gives up for them. It excludes
 * the components that the results show to outrank tuned, or else those in `other` (may be empty).
 */
void cs_report_job_line(struct cs_out *out, const struct cs_results *results, const char *path,
                        const char *other);

#endif
