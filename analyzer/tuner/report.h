/* Spelling the tuner's results. No other file of the tuner writes to a report. */
#ifndef CS_TUNER_REPORT_H
#define CS_TUNER_REPORT_H

#include "analyzer/report/out.h"
#include "analyzer/tuner/decide.h"
#include "analyzer/tuner/traced.h"
#include "analyzer/tuner/verify.h"

/* Lists the library's algorithms for the chosen collectives, with the promise that each needs. */
void cs_report_algorithms(struct cs_out *out, const struct cs_library *library,
                          const struct cs_tune_settings *settings);

/* Says which traced calls are tuned, and which promises the trace shows to be kept. */
void cs_report_traced(struct cs_out *out, const struct cs_traced_calls *counts,
                      struct cs_promises known);

/* Names the measurements file, and says how many cases were measured and why not all. */
void cs_report_measuring(struct cs_out *out, const char *raw, const struct cs_coverage *coverage);

/* Reports the results and the rules. `path` is the file that has the rules, or NULL. Text shows
 * every candidate, and the cases that keep the built-in choice, only with `detail`. */
void cs_report_decision(struct cs_out *out, const struct cs_results *results,
                        const struct cs_decision *decision, const char *path, bool detail);

/* Reports each step that the verification came to. */
void cs_report_verification(struct cs_out *out, const struct cs_verification *verification,
                            bool detail);

#endif
