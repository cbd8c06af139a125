#include "analyzer/query/names.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/collective/classify.h"
#include "analyzer/report/value.h"
#include "formats/base/text.h"

#include <stdio.h>

static CS_PRINTF(1, 2) struct cs_name name_of(const char *format, ...)
{
    struct cs_name name;
    va_list list;
    va_start(list, format);
    vsnprintf(name.text, sizeof name.text, format, list);
    va_end(list);
    return name;
}

/* Listings name millions of calls, which printf is too slow for. */
static char *put_series(char *to, const struct cs_defs *defs, uint64_t comm, uint64_t op,
                        uint64_t instance)
{
    const char *id = defs->comms.at[comm].id;
    to = stpcpy(mempcpy(to, id, strnlen(id, 64)), ":");
    to = stpcpy(to, cs_ops[op].name);
    return instance ? stpcpy(stpcpy(to, "."), CS_WORD(cs_id(instance))) : to;
}

struct cs_name cs_series_id(const struct cs_defs *defs, uint64_t comm, uint64_t op,
                            uint64_t instance)
{
    struct cs_name name;
    put_series(name.text, defs, comm, op, instance);
    return name;
}

struct cs_name cs_call_id(const struct cs_defs *defs, const struct cs_page_entry *page,
                          uint64_t number)
{
    struct cs_name name;
    stpcpy(stpcpy(put_series(name.text, defs, page->comm, page->op, page->instance), ":"),
           CS_WORD(cs_id(number)));
    return name;
}

struct cs_name cs_pattern_id(uint64_t pattern)
{
    return name_of("p%08" PRIx64, pattern >> 32);
}

struct cs_name cs_class_text(uint64_t class, uint64_t label)
{
    return label ? name_of("%s (%s)", cs_class_names[class], cs_label_names[label])
                 : name_of("%s", cs_class_names[class]);
}

struct cs_name cs_comm_text(const struct cs_defs *defs, uint64_t comm)
{
    const struct cs_comm *c = &defs->comms.at[comm];
    return *c->name ? name_of("%s (%s)", c->id, c->name) : name_of("%s", c->id);
}

struct cs_name cs_frame_text(const struct cs_frame *frame)
{
    const struct cs_name where =
        *frame->function ? name_of("%.160s", frame->function)
                         : name_of("%s+0x%" PRIx64, cs_base_name(frame->module), frame->offset);
    return *frame->file
               ? name_of("%s (%s:%" PRIu32 ")", where.text, cs_base_name(frame->file), frame->line)
               : where;
}

struct cs_name cs_site_text(const struct cs_defs *defs, uint32_t site)
{
    if (site >= (defs->foreign ? defs->regions.count : defs->sites.count))
        return name_of("unknown");
    return defs->foreign ? name_of("%s", defs->regions.at[site].name)
                         : cs_frame_text(&defs->frames.at[defs->sites.at[site].first]);
}

struct cs_name cs_ranges_text(struct cs_ranges *set)
{
    struct cs_buf text = {0};
    cs_ranges_sort(set);
    cs_ranges_print(set, 8, &text);
    const struct cs_name name = name_of("%s", cs_buf_text(&text));
    cs_buf_free(&text);
    return name;
}

struct cs_name cs_ranks_phrase(struct cs_ranges *set, const char *one, const char *several)
{
    const struct cs_name ranks = cs_ranges_text(set);
    const bool single = set->count == 1 && set->at->first == set->at->last;
    return name_of("%s %s %s", single ? "Rank" : "Ranks", ranks.text, single ? one : several);
}

struct cs_name cs_counted(uint64_t count, const char *noun)
{
    return name_of("%s %s%s", CS_WORD(cs_count(count)), noun, count == 1 ? "" : "s");
}

struct cs_name cs_comm_ranks_text(const struct cs_defs *defs, uint64_t comm)
{
    struct cs_ranges ranks = {0};
    const struct cs_comm *c = &defs->comms.at[comm];
    for (uint32_t member = 0, size = cs_comm_size(defs, c); member < size; member++)
        cs_xalloc_check(
            cs_ranges_add(&ranks, cs_comm_rank(defs, c, member), cs_comm_rank(defs, c, member)));
    const struct cs_name name = cs_ranges_text(&ranks);
    cs_ranges_free(&ranks);
    return name;
}
