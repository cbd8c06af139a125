#include "analyzer/report/names.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/collective/classify.h"
#include "formats/base/file.h"
#include "formats/base/text.h"

struct cs_name cs_pattern_id(uint64_t pattern)
{
    return cs_name_of("p%08" PRIx64, pattern >> 32);
}

struct cs_name cs_class_text(uint64_t class, uint64_t label)
{
    return label ? cs_name_of("%s (%s)", cs_class_names[class], cs_label_names[label])
                 : cs_name_of("%s", cs_class_names[class]);
}

struct cs_name cs_comm_text(const struct cs_defs *defs, uint64_t comm)
{
    const struct cs_comm *c = &defs->comms.at[comm];
    return *c->name ? cs_name_of("%s (%s)", c->id, c->name) : cs_name_of("%s", c->id);
}

struct cs_name cs_comm_origin_text(const struct cs_defs *defs, uint64_t comm)
{
    const struct cs_comm *c = &defs->comms.at[comm];
    if (!c->origin.known)
        return (struct cs_name){""};
    return cs_name_of("%s%s%s at %s", cs_ops[c->origin.op].function,
                      c->parent == CS_NONE ? "" : " of ",
                      c->parent == CS_NONE ? "" : defs->comms.at[c->parent].id,
                      cs_site_distinct_text(defs, c->origin.site).text);
}

void cs_bare_frame_note(struct cs_out *out, const struct cs_frame *frame)
{
    if (!frame)
        return;
    /* The offset is a return address, so the call is the byte before it. */
    cs_out_paragraph(out, "",
                     cs_path("%s has no name. For names, build with -g and do not strip; or ask an "
                             "unstripped copy: addr2line -f -e %s 0x%" PRIx64,
                             cs_frame_text(frame).text, cs_base_name(frame->module),
                             frame->offset - 1)
                         .text);
}

struct cs_name cs_ranges_text(const struct cs_ranges *set)
{
    struct cs_buf text = {0};
    cs_ranges_print(set, 8, &text);
    const struct cs_name name = cs_name_of("%s", cs_buf_text(&text));
    cs_buf_free(&text);
    return name;
}

struct cs_name cs_ranks_phrase(const struct cs_ranges *set, const char *one, const char *several)
{
    const struct cs_name ranks = cs_ranges_text(set);
    const bool single = set->count == 1 && set->at->first == set->at->last;
    return cs_name_of("%s %s %s", single ? "Rank" : "Ranks", ranks.text, single ? one : several);
}

struct cs_name cs_counted(uint64_t count, const char *noun)
{
    return cs_name_of("%s %s%s", CS_WORD(cs_count(count)), noun, cs_plural(count));
}

struct cs_name cs_comm_ranks_text(const struct cs_defs *defs, uint64_t comm)
{
    struct cs_ranges ranks = {0};
    const struct cs_comm *c = &defs->comms.at[comm];
    for (uint32_t member = 0, size = cs_comm_size(defs, c); member < size; member++)
        cs_xalloc_check(
            cs_ranges_add(&ranks, cs_comm_rank(defs, c, member), cs_comm_rank(defs, c, member)));
    cs_ranges_sort(&ranks);
    const struct cs_name name = cs_ranges_text(&ranks);
    cs_ranges_free(&ranks);
    return name;
}

void cs_call_set_print(const struct cs_call_set *set, const struct cs_defs *defs, size_t most,
                       struct cs_buf *text)
{
    for (size_t i = 0; i < set->series.count && i < most; i++) {
        const struct cs_page_entry *page = set->series.at[i].page;
        cs_buf_printf(text, "%s", i ? " " : "");
        if (defs)
            cs_buf_printf(text,
                          "%s:", cs_series_id(defs, page->comm, page->op, page->instance).text);
        cs_ranges_print(&set->series.at[i].numbers, most, text);
    }
    if (set->series.count > most)
        cs_buf_printf(text, " ...");
}
