#include "analyzer/collective/ids.h"

#include "analyzer/base/units.h"
#include "formats/base/hash.h"
#include "formats/base/text.h"

#include <stdio.h>

struct cs_name cs_name_of(const char *format, ...)
{
    struct cs_name name;
    va_list list;
    va_start(list, format);
    vsnprintf(name.text, sizeof name.text, format, list);
    va_end(list);
    return name;
}

/* Listings name millions of calls, which printf is too slow for. */
static char *put_number(char *to, char separator, uint64_t number)
{
    *to++ = separator;
    return stpcpy(to, CS_WORD(cs_id(number)));
}

static char *put_series(char *to, const struct cs_defs *defs, uint64_t comm, uint64_t op,
                        uint64_t instance)
{
    const char *id = defs->comms.at[comm].id;
    to = stpcpy(mempcpy(to, id, strnlen(id, 64)), ":");
    to = stpcpy(to, cs_ops[op].name);
    return instance ? put_number(to, '.', instance) : to;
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
    put_number(put_series(name.text, defs, page->comm, page->op, page->instance), ':', number);
    return name;
}

struct cs_name cs_frame_text(const struct cs_frame *frame)
{
    const struct cs_name where =
        *frame->function ? cs_name_of("%.160s", frame->function)
                         : cs_name_of("%s+0x%" PRIx64, cs_base_name(frame->module), frame->offset);
    return *frame->file ? cs_name_of("%s (%s:%" PRIu32 ")", where.text, cs_base_name(frame->file),
                                     frame->line)
                        : where;
}

struct cs_name cs_site_text(const struct cs_defs *defs, uint32_t site)
{
    if (site >= (defs->foreign ? defs->regions.count : defs->sites.count))
        return cs_name_of("unknown");
    return defs->foreign ? cs_name_of("%s", defs->regions.at[site].name)
                         : cs_frame_text(&defs->frames.at[defs->sites.at[site].first]);
}

uint64_t cs_frame_key(const struct cs_frame *frame)
{
    return *frame->file ? cs_hash_text(frame->function, cs_hash_text(frame->file, frame->line))
                        : cs_hash_text(frame->module, frame->offset);
}

uint32_t cs_site_distinct_level(const struct cs_defs *defs, uint32_t site)
{
    uint32_t distinct = 0;
    if (!cs_site_frame(defs, site, 1))
        return 0;
    for (uint32_t other = 0; other < defs->sites.count; other++) {
        const uint32_t depth = CS_MIN(defs->sites.at[site].depth, defs->sites.at[other].depth);
        uint32_t level = 0;
        while (level < depth && cs_frame_key(cs_site_frame(defs, site, level)) ==
                                    cs_frame_key(cs_site_frame(defs, other, level)))
            level++;
        distinct = level < depth ? CS_MAX(distinct, level) : distinct;
    }
    return distinct;
}

struct cs_name cs_site_distinct_text(const struct cs_defs *defs, uint32_t site)
{
    const uint32_t level = cs_site_distinct_level(defs, site);
    return level ? cs_frame_text(cs_site_frame(defs, site, level)) : cs_site_text(defs, site);
}
