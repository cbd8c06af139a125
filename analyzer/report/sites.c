#include "analyzer/report/sites.h"

#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_SITES = 30 };

static void print_stack(const struct cs_defs *defs, uint32_t site, bool json, struct cs_buf *text)
{
    text->count = 0;
    cs_buf_printf(text, "%s", json ? "[" : "");
    for (uint32_t i = 0; site < defs->sites.count && i < defs->sites.at[site].depth; i++) {
        const struct cs_name frame =
            cs_frame_text(&defs->frames.at[defs->sites.at[site].first + i]);
        cs_buf_printf(text, "%s", !i ? "" : json ? ", " : " < ");
        cs_value_put(text, json ? CS_JSON : CS_TEXT, cs_text(frame.text));
    }
    cs_buf_printf(text, "%s", json ? "]" : "");
}

static struct cs_value known_text(const char *text)
{
    return cs_text(text && *text ? text : NULL);
}

static void write_site(struct cs_out *out, const struct cs_defs *defs, const struct cs_site_sum *t,
                       uint64_t time, struct cs_buf *stack)
{
    const uint32_t site = t->site;
    const bool text = cs_out_for_people(out), framed = site < defs->sites.count;
    const struct cs_frame frame =
        framed ? defs->frames.at[defs->sites.at[site].first] : (struct cs_frame){0};
    const struct cs_name name = cs_site_text(defs, site);
    print_stack(defs, site, out->format == CS_JSON, stack);
    CS_ROW(out, cs_if(site != CS_NONE, cs_id(site)),
           cs_text(t->op < CS_OPS ? cs_ops[t->op].name : t->region->name), cs_flag(!t->region),
           cs_count(t->totals.calls), cs_time_value(t->flags, t->totals.time),
           cs_share(t->totals.time, time), cs_wait_value(t->flags, t->totals.wait),
           cs_volume_value(out, t->flags, t->bytes, t->payload),
           cs_payload_value(t->flags, t->payload),
           cs_text(text && framed ? cs_buf_text(stack) : name.text),
           known_text(defs->foreign && site != CS_NONE ? name.text : frame.function),
           known_text(frame.file), cs_if(frame.line, cs_id(frame.line)), known_text(frame.module),
           known_text(frame.build_id), cs_if(framed, cs_id(frame.offset)),
           cs_json(cs_buf_text(stack)));
}

void cs_sites_report(struct cs_out *out, const struct cs_query *query, const struct cs_sites *sites)
{
    struct cs_buf stack = {0};
    cs_out_table(
        out, "sites", "",
        "id:site|op:operation|collective|calls:calls|time_s:time|time_share:share|wait_s:wait|"
        "bytes:bytes|reduced_bytes|site:where|function|file|line|module|build_id|offset|stack");
    for (size_t i = 0; i < cs_out_rows(out, sites->list.count, TEXT_SITES); i++)
        write_site(out, query->defs, &sites->list.at[i], sites->time, &stack);
    cs_out_table_end(out);
    cs_more_note(out, sites->list.count, TEXT_SITES, "site", "--csv");
    cs_no_calls_note(out, query->filter, sites->list.count);
    cs_buf_free(&stack);
}
