#include "analyzer/report/efficiency.h"

static const struct {
    const char *key, *words;
} kinds[CS_TIME_KINDS] = {
    [CS_TIME_COMPUTATION] = {"computation_s", "computation"},
    [CS_TIME_COLLECTIVES] = {"collectives_s", "collectives"},
    [CS_TIME_POINT_TO_POINT] = {"point_to_point_s", "messages"},
    [CS_TIME_ONE_SIDED] = {"one_sided_s", "one-sided"},
    [CS_TIME_IO] = {"io_s", "I/O"},
    [CS_TIME_OTHER] = {"other_s", "other"},
};

static struct cs_value fraction(double value)
{
    return cs_share(value, 1);
}

/* Names the kinds whose share does not round to 0, the longest first. */
static void say_split(struct cs_out *out, const struct cs_efficiency *e)
{
    uint64_t left[CS_TIME_KINDS], all = 0, wait = 0;
    for (size_t kind = 0; kind < CS_TIME_KINDS; kind++) {
        all += left[kind] = e->time[kind];
        wait += e->wait[kind];
    }
    if (!all)
        return;
    struct cs_buf line = {0};
    cs_buf_printf(&line, "All ranks, %s:", CS_WORD(cs_ns(all)));
    for (size_t told = 0; told < CS_TIME_KINDS; told++) {
        size_t most = 0;
        for (size_t kind = 1; kind < CS_TIME_KINDS; kind++)
            most = left[kind] > left[most] ? kind : most;
        if (2000 * (double)left[most] >= (double)all)
            cs_buf_printf(&line, "%s %s %s", told ? "," : "", kinds[most].words,
                          CS_WORD(cs_share(left[most], all)));
        left[most] = 0;
    }
    cs_buf_printf(&line, "; %s is waiting.", CS_WORD(cs_share(wait, all)));
    cs_out_paragraph(out, "", cs_buf_text(&line));
    cs_buf_free(&line);
    cs_out_say(out, "Parallel efficiency %s = load balance %s x serialization %s x transfer %s.",
               CS_WORD(fraction(e->parallel)), CS_WORD(fraction(e->load_balance)),
               CS_WORD(fraction(e->serialization)), CS_WORD(fraction(e->transfer)));
}

void cs_efficiency_report(struct cs_out *out, const struct cs_query *query,
                          const struct cs_summary *summary)
{
    const struct cs_efficiency *e = &summary->efficiency;
    const bool messages = summary->recorded[CS_TIME_POINT_TO_POINT];
    if (e->known && !query->filter->narrows)
        say_split(out, e);
    if (e->known && !messages && query->defs->ranks.count > 1)
        cs_out_say(
            out,
            "Messages were not recorded: they count as computation, and causes may be hidden.");
    cs_out_object(out, "time_by_kind");
    for (size_t kind = 0; kind < CS_TIME_KINDS; kind++)
        cs_out_field(out, kinds[kind].key, NULL,
                     cs_if(e->known && summary->recorded[kind], cs_ns(e->time[kind])));
    cs_out_close(out);
    cs_out_object(out, "efficiency");
    cs_out_field(out, "parallel", NULL, fraction(e->parallel));
    cs_out_field(out, "load_balance", NULL, fraction(e->load_balance));
    cs_out_field(out, "serialization", NULL, fraction(e->serialization));
    cs_out_field(out, "transfer", NULL, fraction(e->transfer));
    cs_out_close(out);
    cs_out_field(out, "messages_recorded", NULL, cs_flag(messages));
}
