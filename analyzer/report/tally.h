/* The values and notes that several reports on sums of calls share. */
#ifndef CS_REPORT_TALLY_H
#define CS_REPORT_TALLY_H

#include "analyzer/analysis/tally.h"
#include "analyzer/report/out.h"

/* The values below take the flags of a tally or a shape. A time is unknown if the calls have no
 * times, and a wait also if they have no entry times. An imported trace may lack either. */
struct cs_value cs_time_value(uint64_t flags, uint64_t ns);
struct cs_value cs_wait_value(uint64_t flags, uint64_t ns);

/* These are the sum of matrices, and the sum of what members put into reductions. Each is unknown
 * where it would be 0 for lack of counts. */
struct cs_value cs_bytes_value(uint64_t flags, uint64_t bytes);
struct cs_value cs_payload_value(uint64_t flags, uint64_t payload);

/* Text has one column for both sums, and gets their total. JSON and CSV get only `bytes`. */
struct cs_value cs_volume_value(const struct cs_out *out, uint64_t flags, uint64_t bytes,
                                uint64_t payload);

/* Writes the fields time_s, wait_s, overlap_s, tool_s and transfer_s. */
void cs_totals_out(struct cs_out *out, const struct cs_totals *totals, uint64_t flags);

/* The mean size of a message is rounded and scaled in text, and exact in JSON and CSV. */
struct cs_value cs_mean_bytes(const struct cs_out *out, uint64_t bytes, uint64_t messages);

/* If a text table shows only `shown` of its `count` rows, says how many more there are and which
 * options list them. */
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
