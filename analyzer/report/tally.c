#include "analyzer/report/tally.h"

#include "analyzer/report/names.h"

struct cs_value cs_time_value(uint64_t flags, uint64_t ns)
{
    return cs_if(!(flags & CS_NO_TIMES), cs_ns(ns));
}

struct cs_value cs_wait_value(uint64_t flags, uint64_t ns)
{
    return cs_if(!(flags & CS_UNPLACED), cs_ns(ns));
}

struct cs_value cs_bytes_value(uint64_t flags, uint64_t bytes)
{
    return cs_if(bytes || !(flags & CS_NO_BYTES), cs_bytes(bytes));
}

struct cs_value cs_payload_value(uint64_t flags, uint64_t payload)
{
    return cs_if(payload || !(flags & CS_NO_PAYLOAD), cs_bytes(payload));
}

struct cs_value cs_volume_value(const struct cs_out *out, uint64_t flags, uint64_t bytes,
                                uint64_t payload)
{
    if (out->format != CS_TEXT)
        return cs_bytes_value(flags, bytes);
    return cs_if(bytes || payload || !(flags & (CS_NO_BYTES | CS_NO_PAYLOAD)),
                 cs_bytes(bytes + payload));
}

void cs_totals_out(struct cs_out *out, const struct cs_totals *totals, uint64_t flags)
{
    cs_out_field(out, "time_s", NULL, cs_time_value(flags, totals->time));
    cs_out_field(out, "wait_s", NULL, cs_wait_value(flags, totals->wait));
    cs_out_field(out, "overlap_s", NULL, cs_wait_value(flags, totals->overlap));
    cs_out_field(out, "tool_s", NULL, cs_wait_value(flags, totals->tool));
    cs_out_field(out, "transfer_s", NULL, cs_wait_value(flags, cs_transfer(totals)));
}

struct cs_value cs_mean_bytes(const struct cs_out *out, uint64_t bytes, uint64_t messages)
{
    if (!messages)
        return cs_unknown();
    return out->format == CS_TEXT ? cs_bytes(bytes / messages)
                                  : cs_real((double)bytes / (double)messages);
}

void cs_more_note(struct cs_out *out, uint64_t count, uint64_t shown, const char *noun,
                  const char *options)
{
    if (count > shown)
        cs_out_say(out, "  ... %s with %s",
                   cs_counted(count - shown, cs_path("more %s", noun).text).text, options);
}

void cs_counts_note(struct cs_out *out, const struct cs_defs *defs)
{
    cs_out_field(out, "per_peer_counts", NULL, cs_flag(!defs->foreign));
    if (defs->foreign)
        cs_out_say(out, "Another tool's archive: per-peer counts are absent, so matrices, "
                        "classes and sizes are unknown.");
}

bool cs_no_match_note(struct cs_out *out, const struct cs_filter *filter, uint64_t calls)
{
    if (calls || !filter->narrows)
        return false;
    cs_out_field(out, "no_call_matches", NULL, cs_flag(true));
    cs_out_say(out, "No call matches the filters.");
    return true;
}

void cs_no_calls_note(struct cs_out *out, const struct cs_filter *filter, uint64_t calls)
{
    if (!cs_no_match_note(out, filter, calls) && !calls)
        cs_out_say(out, "No calls.");
}
