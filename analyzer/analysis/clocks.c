#include "analyzer/analysis/clocks.h"

#include "analyzer/base/xalloc.h"

/* An exit that is too early shows only the part of the error that exceeds the data's travel time,
 * and only at the moment of a call. So the bound grows by more than the excess. */
enum { EXCESS_FACTOR = 2 };

enum { TEXT_HOSTS = 4 };

struct cs_value cs_rank_clock_uncertainty(const struct cs_index *index, uint32_t rank)
{
    const int64_t measured = index->defs->ranks.at[rank].number[CS_RANK_CLOCK_ERROR];
    return cs_if(
        measured != CS_UNKNOWN,
        cs_ns((uint64_t)measured + EXCESS_FACTOR * index->head->ranks.at[rank].clock_excess));
}

struct cs_value cs_clock_uncertainty(const struct cs_index *index)
{
    int64_t most = 0;
    for (uint32_t rank = 0; rank < index->defs->ranks.count; rank++) {
        if (index->defs->ranks.at[rank].number[CS_RANK_ENDING] == CS_ABSENT)
            continue;
        const struct cs_value own = cs_rank_clock_uncertainty(index, rank);
        if (own.unit == CS_UNIT_UNKNOWN)
            return own;
        most = CS_MAX(most, own.whole);
    }
    return cs_ns(most);
}

/* Lists the hosts whose clocks the calls contradict, and returns the largest excess. */
static uint64_t write_suspects(const struct cs_index *index, struct cs_out *out,
                               struct cs_buf *names)
{
    const struct cs_defs *defs = index->defs;
    bool *listed = CS_NEW(bool, defs->hosts.count);
    uint64_t most = 0;
    size_t count = 0;
    cs_out_array(out, "clock_suspects");
    for (size_t rank = 0; rank < defs->ranks.count; rank++) {
        const uint32_t host = defs->ranks.at[rank].host;
        const uint64_t excess = index->head->ranks.at[rank].clock_excess;
        if (!excess || listed[host])
            continue;
        listed[host] = true;
        most = CS_MAX(most, excess);
        cs_out_field(out, NULL, NULL, cs_text(defs->hosts.at[host]));
        if (count++ < TEXT_HOSTS)
            cs_buf_printf(names, "%s%s", count > 1 ? ", " : "", defs->hosts.at[host]);
    }
    cs_out_close(out);
    if (count > TEXT_HOSTS)
        cs_buf_printf(names, " and %zu more", count - TEXT_HOSTS);
    free(listed);
    return most;
}

static void say_excess(struct cs_out *out, uint64_t excess, bool measured, const char *hosts)
{
    struct cs_buf text = {0};
    if (measured)
        cs_buf_printf(&text,
                      "That bound was widened for %s: ranks leave a call before a rank that they "
                      "depend on enters it, by up to %s more than the measured uncertainty allows.",
                      hosts, CS_WORD(cs_ns(excess)));
    else
        cs_buf_printf(&text,
                      "Clocks differ by at least %s, on %s: ranks leave a call that long before a "
                      "rank that they depend on enters it.",
                      CS_WORD(cs_ns(excess)), hosts);
    cs_out_paragraph(out, "", cs_buf_text(&text));
    cs_buf_free(&text);
}

void cs_clock_out(const struct cs_index *index, struct cs_out *out)
{
    const struct cs_defs *defs = index->defs;
    const struct cs_value error = cs_clock_uncertainty(index);
    const bool measured = error.unit != CS_UNIT_UNKNOWN;
    struct cs_buf suspects = {0};
    cs_out_field(out, "clock_uncertainty_s", NULL, error);
    const uint64_t excess = write_suspects(index, out, &suspects);
    cs_out_field(out, "clock_excess_s", NULL, cs_if(measured || excess, cs_ns(excess)));
    /* EZTrace, for one, counts each rank's time from that rank's own start. */
    if (defs->foreign && defs->ranks.count > 1)
        cs_out_say(
            out,
            "Lateness and waiting are only as good as the recording tool's alignment of clocks.");
    else if (!measured && defs->hosts.count > 1)
        cs_out_say(out,
                   "The hosts' clocks were not compared, so lateness between hosts is uncertain.");
    else if (measured && error.whole)
        cs_out_say(out, "Each host's clock is within %s of rank 0's.", CS_WORD(error));
    if (excess)
        say_excess(out, excess, measured, cs_buf_text(&suspects));
    cs_buf_free(&suspects);
}
