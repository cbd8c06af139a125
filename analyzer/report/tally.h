/* The values and notes that several reports on sums of calls share. */
#ifndef CS_REPORT_TALLY_H
#define CS_REPORT_TALLY_H

#include "analyzer/analysis/tally.h"
#include "analyzer/report/out.h"

/* Unknown where no call has that: an imported trace may lack times, or entry times. */
struct cs_value cs_time_value(uint64_t flags, uint64_t ns);
struct cs_value cs_wait_value(uint64_t flags, uint64_t ns);

/* A sum of matrices, and one of the inputs of reductions. They are unknown where they would be 0
 * for lack of counts. */
struct cs_value cs_bytes_value(uint64_t flags, uint64_t bytes);
struct cs_value cs_payload_value(uint64_t flags, uint64_t payload);

/* For a column that text shares between the two sums, while programs get only the first. */
struct cs_value cs_volume_value(const struct cs_out *out, uint64_t flags, uint64_t bytes,
                                uint64_t payload);

/* The fields time_s, wait_s, overlap_s, tool_s and transfer_s. */
void cs_totals_out(struct cs_out *out, const struct cs_totals *totals, uint64_t flags);

/* Scaled for people, and exact for programs. */
struct cs_value cs_mean_bytes(const struct cs_out *out, uint64_t bytes, uint64_t messages);

/* Under a text table that shows only `shown` of its `count` rows: how many more there are, and
 * the options that list them. */
void cs_more_note(struct cs_out *out, uint64_t count, uint64_t shown, const char *noun,
                  const char *options);

/* Says so if the archive is another tool's, which has no per-peer counts. */
void cs_counts_note(struct cs_out *out, const struct cs_defs *defs);

/* If a filter has left none of the `calls`, says so, writes the field no_call_matches, and returns
 * true. */
bool cs_no_match_note(struct cs_out *out, const struct cs_filter *filter, uint64_t calls);

/* The same, but it also says so if there are no calls although nothing was filtered out. */
void cs_no_calls_note(struct cs_out *out, const struct cs_filter *filter, uint64_t calls);

#endif
