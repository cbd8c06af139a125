#include "analyzer/report/endings.h"

#include "analyzer/report/names.h"

enum { TEXT_CALLS = 4, TEXT_GROUPS = 8 };

/* JSON gets an array of ranks, and the other formats get ranges. The value lives in `text`. */
static struct cs_value ranks_value(const struct cs_out *out, const struct cs_ranges *ranks,
                                   struct cs_buf *text)
{
    const bool json = out->format == CS_JSON;
    if (!json)
        cs_ranges_print(ranks, SIZE_MAX, text);
    for (size_t i = 0; json && i < ranks->count; i++)
        for (uint64_t rank = ranks->at[i].first; rank <= ranks->at[i].last; rank++)
            cs_buf_printf(text, "%s%" PRIu64, text->count ? "," : "[", rank);
    if (json)
        cs_buf_printf(text, text->count ? "]" : "[]");
    return json ? cs_json(cs_buf_text(text)) : cs_text(cs_buf_text(text));
}

static void say_call(struct cs_out *out, const char *id, const char *site,
                     const struct cs_ranges ranks[CS_PROGRESS_STATES])
{
    static const char *const words[CS_PROGRESS_STATES] = {[CS_RETURNED] = "already left by",
                                                          [CS_NEVER_REACHED] = "never reached by",
                                                          [CS_NOT_ON_RECORD] = "no record of"};
    struct cs_buf others = {0};
    for (size_t i = CS_RETURNED; i < CS_PROGRESS_STATES; i++)
        if (ranks[i].count)
            cs_buf_printf(&others, "; %s %s", words[i], cs_ranges_text(&ranks[i]).text);
    cs_out_say(out, "  %s at %s: ranks %s were inside%s", id, site,
               cs_ranges_text(&ranks[CS_STILL_INSIDE]).text, cs_buf_text(&others));
    cs_buf_free(&others);
}

static void write_call(struct cs_out *out, const struct cs_defs *defs,
                       const struct cs_unfinished_call *call)
{
    enum { NAMES = 2 };
    const struct cs_name id = cs_call_id(defs, call->page, call->number);
    const struct cs_name site = cs_site_text(defs, call->site);
    struct cs_buf texts[CS_PROGRESS_STATES] = {0};
    struct cs_value row[NAMES + CS_PROGRESS_STATES] = {cs_text(id.text), cs_text(site.text)};
    for (size_t i = 0; i < CS_PROGRESS_STATES; i++)
        row[NAMES + i] = ranks_value(out, &call->ranks[i], &texts[i]);
    cs_out_row(out, row, CS_COUNT(row));
    say_call(out, id.text, site.text, call->ranks);
    for (size_t i = 0; i < CS_PROGRESS_STATES; i++)
        cs_buf_free(&texts[i]);
}

static void write_group(struct cs_out *out, const struct cs_defs *defs,
                        const struct cs_ending_group *group)
{
    const char *function = group->function ? group->function->name : NULL;
    const char *ending = cs_ending_names[group->ending];
    const struct cs_name site = cs_site_text(defs, group->site),
                         ranks = cs_ranges_text(&group->ranks);
    struct cs_buf text = {0};
    CS_ROW(out, ranks_value(out, &group->ranks, &text), cs_text(ending), cs_text(function),
           cs_if(function, cs_text(site.text)), cs_flag(group->inside));
    if (function)
        cs_out_say(out, "  ranks %s: %s %s %s at %s", ranks.text, ending,
                   group->inside ? "inside" : "after", function, site.text);
    else
        cs_out_say(out, "  ranks %s: %s", ranks.text, ending);
    cs_buf_free(&text);
}

void cs_endings_report(struct cs_out *out, const struct cs_defs *defs,
                       const struct cs_endings *endings)
{
    cs_missed_note(defs, out);
    if (endings->groups.count) {
        cs_out_gap(out);
        cs_out_say(out, "The trace is incomplete. Where it ends:");
    }
    cs_out_table(out, "unfinished", NULL, "call|site|inside|returned|never_reached|unknown");
    for (size_t i = 0; i < cs_out_rows(out, endings->calls.count, TEXT_CALLS); i++)
        write_call(out, defs, &endings->calls.at[i]);
    cs_out_table_end(out);
    if (endings->calls.count > TEXT_CALLS)
        cs_out_say(out, "  %zu more with --table unfinished.", endings->calls.count - TEXT_CALLS);

    cs_out_table(out, "endings", NULL, "ranks|ending|function|site|inside");
    for (size_t i = 0; i < cs_out_rows(out, endings->groups.count, TEXT_GROUPS); i++)
        write_group(out, defs, &endings->groups.at[i]);
    cs_out_table_end(out);
    if (endings->groups.count > TEXT_GROUPS)
        cs_out_say(out, "  %zu more with --table endings.", endings->groups.count - TEXT_GROUPS);
    bool absent = false;
    CS_EACH (rank, defs->ranks)
        absent = absent || rank->number[CS_RANK_ENDING] == CS_ABSENT;
    if (absent)
        cs_out_say(out,
                   "  If ranks wrote to other folders, 'collscope recover T1 T2 ...' joins them.");
}

void cs_completeness_out(const struct cs_defs *defs, struct cs_out *out)
{
    cs_out_field(out, "complete", NULL, cs_flag(cs_defs_complete(defs)));
    cs_out_field(out, "missed", NULL, cs_text(cs_defs_property(defs, CS_PROPERTY_MISSED)));
}

void cs_missed_note(const struct cs_defs *defs, struct cs_out *out)
{
    const char *cause = cs_defs_property(defs, CS_PROPERTY_MISSED);
    if (!cause)
        return;
    struct cs_buf text = {0};
    cs_buf_printf(&text, "The trace is incomplete, because calls were missed: %s", cause);
    cs_out_paragraph(out, "", cs_buf_text(&text));
    cs_buf_free(&text);
}
