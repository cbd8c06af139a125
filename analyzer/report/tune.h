/* Spelling the tuner's results. */
#ifndef CS_REPORT_TUNE_H
#define CS_REPORT_TUNE_H

#include "analyzer/analysis/tuning.h"
#include "analyzer/report/out.h"

/* Lists the algorithms, with the promise that each needs. */
void cs_algorithms_report(struct cs_out *out, const struct cs_algorithms *algorithms);

/* Says which traced calls are tuned, and which promises the trace shows to be kept. */
void cs_traced_calls_report(struct cs_out *out, const struct cs_traced_calls *counts,
                            struct cs_promises known);

/* Names the measurements file, and says how many cases were measured and why not all. */
void cs_coverage_report(struct cs_out *out, const char *raw, const struct cs_coverage *coverage);

/* Reports the results and the rules. `path` is the file that has the rules, or NULL. Text shows
 * every candidate, and the cases that keep the built-in choice, only with `detail`. */
void cs_decision_report(struct cs_out *out, const struct cs_results *results,
                        const struct cs_decision *decision, const char *path, bool detail);

/* Reports each step that the verification came to. */
void cs_verification_report(struct cs_out *out, const struct cs_verification *verification,
                            bool detail);

#endif
