#include "analyzer/report/clocks.h"

enum { TEXT_HOSTS = 4 };

static void print_suspects(const struct cs_defs *defs, const struct cs_clocks *clocks,
                           struct cs_buf *text)
{
    const size_t count = clocks->suspects.count;
    for (size_t i = 0; i < CS_MIN(count, TEXT_HOSTS); i++)
        cs_buf_printf(text, "%s%s", i ? ", " : "", defs->hosts.at[clocks->suspects.at[i]]);
    if (count > TEXT_HOSTS)
        cs_buf_printf(text, " and %zu more", count - TEXT_HOSTS);
}

static void say_excess(struct cs_out *out, const struct cs_defs *defs,
                       const struct cs_clocks *clocks)
{
    struct cs_buf text = {0}, hosts = {0};
    print_suspects(defs, clocks, &hosts);
    if (clocks->uncertainty != CS_UNKNOWN)
        cs_buf_printf(&text,
                      "That bound was widened for %s: ranks leave a call before a rank that they "
                      "depend on enters it, by up to %s more than the measured uncertainty allows.",
                      cs_buf_text(&hosts), CS_WORD(cs_ns(clocks->excess)));
    else
        cs_buf_printf(&text,
                      "Clocks differ by at least %s, on %s: ranks leave a call that long before a "
                      "rank that they depend on enters it.",
                      CS_WORD(cs_ns(clocks->excess)), cs_buf_text(&hosts));
    cs_out_paragraph(out, "", cs_buf_text(&text));
    cs_buf_free(&text);
    cs_buf_free(&hosts);
}

void cs_clocks_report(struct cs_out *out, const struct cs_defs *defs,
                      const struct cs_clocks *clocks)
{
    const bool measured = clocks->uncertainty != CS_UNKNOWN;
    cs_out_field(out, "clock_uncertainty_s", NULL, cs_uncertainty_value(clocks->uncertainty));
    cs_out_array(out, "clock_suspects");
    CS_EACH (host, clocks->suspects)
        cs_out_field(out, NULL, NULL, cs_text(defs->hosts.at[*host]));
    cs_out_close(out);
    cs_out_field(out, "clock_excess_s", NULL,
                 cs_if(measured || clocks->excess, cs_ns(clocks->excess)));
    /* EZTrace, for one, counts each rank's time from that rank's own start. */
    if (defs->foreign && defs->ranks.count > 1)
        cs_out_say(
            out,
            "Lateness and waiting are only as good as the recording tool's alignment of clocks.");
    else if (!measured && defs->hosts.count > 1)
        cs_out_say(out,
                   "The hosts' clocks were not compared, so lateness between hosts is uncertain.");
    else if (measured && clocks->uncertainty)
        cs_out_say(out, "Each host's clock is within %s of rank 0's.",
                   CS_WORD(cs_ns(clocks->uncertainty)));
    if (clocks->excess)
        say_excess(out, defs, clocks);
}
