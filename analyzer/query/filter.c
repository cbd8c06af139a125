#include "analyzer/query/filter.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/collective/classify.h"
#include "analyzer/collective/ids.h"
#include "formats/base/text.h"

#include <stdio.h>
#include <strings.h>

/* Sets one condition of the filter from a text that is not empty. */
typedef int parser(struct cs_filter *filter, const char *text, const struct cs_defs *defs,
                   struct cs_error *err);

static int parse_ops(struct cs_filter *filter, const char *text,
                     CS_UNUSED const struct cs_defs *defs, struct cs_error *err)
{
    filter->by_op = true;
    return cs_ops_parse(text, filter->ops, err);
}

static bool choose_comm(struct cs_filter *filter, const char *name, const struct cs_defs *defs)
{
    bool found = false;
    name = strcasecmp(name, "MPI_COMM_WORLD") == 0 ? "world" : name;
    for (size_t i = 0; i < defs->comms.count && *name; i++)
        if (strcasecmp(defs->comms.at[i].id, name) == 0 ||
            strcmp(defs->comms.at[i].name, name) == 0)
            found = filter->comms[i] = true;
    return found;
}

static int parse_comms(struct cs_filter *filter, const char *text, const struct cs_defs *defs,
                       struct cs_error *err)
{
    filter->comms = CS_NEW(bool, defs->comms.count);
    if (choose_comm(filter, text, defs)) /* a name may have commas and spaces */
        return 0;
    char name[256];
    while (cs_scan_item(&text, name, sizeof name))
        if (!choose_comm(filter, name, defs))
            return cs_fail(err, "the trace has no communicator '%s'; 'analyze' lists them", name);
    return 0;
}

static int parse_calls(struct cs_filter *filter, const char *text,
                       CS_UNUSED const struct cs_defs *defs, struct cs_error *err)
{
    return cs_ranges_parse(&filter->calls, text, err);
}

/* Leaves *ns alone where there is no number. */
static const char *scan_seconds(const char *at, uint64_t *ns)
{
    char *end;
    at += strspn(at, " ");
    const double seconds = strtod(at, &end);
    if (*at == '-' || end == at || !(seconds >= 0 && seconds < 9e9))
        return at;
    *ns = (uint64_t)(seconds * 1e9 + 0.5);
    return end + strspn(end, " ");
}

static int parse_time(struct cs_filter *filter, const char *text,
                      CS_UNUSED const struct cs_defs *defs, struct cs_error *err)
{
    filter->by_time = true;
    filter->to = UINT64_MAX;
    const char *at = scan_seconds(text, &filter->from);
    if (*at != '-' || *scan_seconds(at + 1, &filter->to) || filter->from > filter->to)
        return cs_fail_usage(err, "'%s' is not a range of seconds such as 1.5-2, 10- or -3", text);
    return 0;
}

static int parse_ranks(struct cs_filter *filter, const char *text, const struct cs_defs *defs,
                       struct cs_error *err)
{
    if (cs_ranges_parse(&filter->ranks, text, err) < 0)
        return -1;
    if (filter->ranks.at[filter->ranks.count - 1].first >= defs->ranks.count)
        return cs_fail_usage(err, "the trace has only the ranks 0 to %zu", defs->ranks.count - 1);
    bool *groups = CS_NEW(bool, defs->groups.count);
    for (size_t i = 0; i < defs->groups.count; i++)
        for (uint32_t k = 0; k < defs->groups.at[i].size && !groups[i]; k++)
            groups[i] = cs_ranges_have(&filter->ranks, defs->groups.at[i].ranks[k]);
    filter->rank_comms = CS_NEW(bool, defs->comms.count);
    for (size_t i = 0; i < defs->comms.count; i++) {
        const struct cs_comm *comm = &defs->comms.at[i];
        filter->rank_comms[i] =
            groups[comm->group] || (comm->second != CS_NONE && groups[comm->second]);
    }
    free(groups);
    return 0;
}

static bool site_mentions(const struct cs_defs *defs, uint32_t site, const char *text)
{
    if (defs->foreign)
        return strstr(defs->regions.at[site].name, text);
    const struct cs_site *s = &defs->sites.at[site];
    for (uint32_t i = 0; i < s->depth; i++)
        if (strstr(cs_frame_text(&defs->frames.at[s->first + i]).text, text))
            return true;
    return false;
}

static int parse_site(struct cs_filter *filter, const char *text, const struct cs_defs *defs,
                      struct cs_error *err)
{
    filter->site_count = defs->foreign ? defs->regions.count : defs->sites.count;
    filter->sites = CS_NEW(bool, filter->site_count);
    uint64_t number;
    const bool numbered = cs_parse_number(text, &number);
    bool found = false;
    for (uint32_t i = 0; i < filter->site_count; i++)
        found = (filter->sites[i] = numbered ? i == number : site_mentions(defs, i, text)) || found;
    return found ? 0 : cs_fail(err, "the trace has no site '%s'; 'sites' lists them", text);
}

static int parse_patterns(struct cs_filter *filter, const char *text,
                          CS_UNUSED const struct cs_defs *defs, struct cs_error *err)
{
    filter->classes = CS_NEW(bool, CS_CLASSES);
    for (char word[32]; cs_scan_item(&text, word, sizeof word);) {
        size_t class = 0;
        while (class < CS_CLASSES && strcasecmp(word, cs_class_names[class]) != 0)
            class ++;
        char *end;
        const uint64_t id = strtoull(word + 1, &end, 16);
        if (class < CS_CLASSES)
            filter->classes[class] = true;
        else if (word[0] == 'p' && end == word + 9 && !*end)
            cs_xalloc_check(cs_ranges_add(&filter->patterns, id, id));
        else
            return cs_fail_usage(err, "'%s' is neither a class nor an id from 'patterns'", word);
    }
    cs_ranges_sort(&filter->patterns);
    return 0;
}

int cs_filter_parse(struct cs_filter *filter, const struct cs_filter_texts *texts,
                    const struct cs_defs *defs, struct cs_error *err)
{
    const struct {
        const char *name, *text;
        parser *parse;
    } parts[] = {
        {"op", texts->op, parse_ops},
        {"comm", texts->comm, parse_comms},
        {"calls", texts->calls, parse_calls},
        {"time", texts->time, parse_time},
        {"rank", texts->rank, parse_ranks},
        {"site", texts->site, parse_site},
        {"pattern", texts->pattern, parse_patterns},
    };
    *filter = (struct cs_filter){0};
    for (size_t i = 0; i < CS_COUNT(parts); i++) {
        if (!parts[i].text)
            continue;
        filter->narrows = true;
        if (!*parts[i].text)
            return cs_fail_usage(err, "--%s needs a value", parts[i].name);
        if (parts[i].parse(filter, parts[i].text, defs, err) < 0)
            return cs_fail_in(err, "--%s", parts[i].name);
    }
    return 0;
}

int cs_filter_parse_id(struct cs_filter *filter, const char *id, const struct cs_defs *defs,
                       struct cs_error *err)
{
    *filter = (struct cs_filter){.narrows = true, .instance = 1};
    char text[512];
    snprintf(text, sizeof text, "%s", id);
    char *numbers = strrchr(text, ':');
    char *op = numbers ? memrchr(text, ':', (size_t)(numbers - text)) : NULL;
    if (!op)
        return cs_fail_usage(
            err, "'%s' is not a call such as world:alltoallv:7; 'calls' lists them", id);
    *op++ = *numbers++ = '\0';
    char *dot = strchr(op, '.');
    uint64_t instance;
    if (dot && cs_parse_number(dot + 1, &instance) && instance < UINT32_MAX) {
        *dot = '\0';
        filter->instance += (uint32_t)instance;
    }
    if (parse_ops(filter, op, defs, err) < 0 || parse_calls(filter, numbers, defs, err) < 0 ||
        parse_comms(filter, text, defs, err) < 0)
        return cs_fail_in(err, "%s", id);
    return 0;
}

void cs_filter_free(struct cs_filter *filter)
{
    free(filter->comms);
    free(filter->rank_comms);
    free(filter->sites);
    free(filter->classes);
    cs_ranges_free(&filter->calls);
    cs_ranges_free(&filter->ranks);
    cs_ranges_free(&filter->patterns);
    *filter = (struct cs_filter){0};
}

bool cs_filter_takes_page(const struct cs_filter *filter, const struct cs_page_entry *page)
{
    return (!filter->by_op || filter->ops[page->op]) &&
           (!filter->comms || filter->comms[page->comm]) &&
           (!filter->rank_comms || filter->rank_comms[page->comm]) &&
           (!filter->instance || filter->instance == page->instance + 1) &&
           (!filter->calls.count || cs_ranges_meet(&filter->calls, page->first, page->last)) &&
           cs_filter_takes_time(filter, page->start, page->end);
}

bool cs_filter_takes_shape(const struct cs_filter *filter, const struct cs_call_shape *shape)
{
    bool site = !filter->sites;
    for (struct cs_cursor in = shape->sites; !site && cs_left(&in);)
        site = cs_filter_takes_site(filter, cs_get(&in));
    return site && (!filter->classes || filter->classes[shape->facts.class] ||
                    cs_ranges_have(&filter->patterns, shape->facts.pattern >> 32));
}
