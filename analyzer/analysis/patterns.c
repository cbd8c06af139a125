#include "analyzer/analysis/patterns.h"

#include "analyzer/base/xalloc.h"

struct grouping {
    struct cs_patterns *patterns;
    struct cs_map places;              /* in patterns->list, by hash */
    CS_ARRAY(uint32_t) place_of_shape; /* for the current page */
};

static struct cs_degrees get_degrees(struct cs_cursor *in)
{
    const uint64_t stated = cs_left(in) ? cs_get(in) : 0;
    struct cs_degrees degrees = {.count = CS_MIN(stated, cs_left(in))};
    degrees.at = CS_NEW(struct cs_degree, degrees.count);
    CS_EACH (degree, degrees) {
        degree->peers = (uint32_t)cs_get(in);
        degree->ranks = (uint32_t)cs_get(in);
    }
    return degrees;
}

static struct cs_pattern new_pattern(const struct cs_call_shape *shape)
{
    struct cs_pattern pattern = {.hash = shape->facts.pattern};
    struct cs_cursor in = shape->degrees;
    pattern.degrees[CS_SEND] = get_degrees(&in);
    pattern.degrees[CS_RECV] = get_degrees(&in);
    return pattern;
}

static void add_bins(struct cs_pattern *pattern, const struct cs_call_shape *shape)
{
    for (struct cs_cursor in = shape->bins; cs_left(&in); cs_get(&in)) {
        const uint64_t bin = cs_get_below(&in, CS_BINS);
        size_t i = 0;
        while (i < pattern->bins.count && pattern->bins.at[i].bin != bin)
            i++;
        if (i == pattern->bins.count)
            CS_ADD(pattern->bins, (struct cs_bin_count){bin, 0});
        pattern->bins.at[i].messages += cs_get(&in) * shape->totals.calls;
    }
}

static int add_page(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct grouping *g = data;
    struct cs_patterns *p = g->patterns;
    cs_xalloc_check(CS_RESERVE(g->place_of_shape, page->shapes.count));
    CS_EACH (shape, page->shapes) {
        if (!shape->totals.calls)
            continue;
        const uint64_t place =
            *(uint64_t *)cs_xalloc(cs_map_at(&g->places, shape->facts.pattern, p->list.count));
        if (place == p->list.count)
            CS_ADD(p->list, new_pattern(shape));
        g->place_of_shape.at[shape - page->shapes.at] = (uint32_t)place;
        cs_tally_add(&p->all, page, shape);
        cs_tally_add(cs_tallies_at(&p->sums, place), page, shape);
        cs_tally_add(cs_tallies_at(&p->uses, page->entry->comm << 32 | place), page, shape);
        add_bins(&p->list.at[place], shape);
    }
    CS_EACH (call, page->calls)
        cs_call_set_add(&p->list.at[g->place_of_shape.at[call->shape]].calls, page->entry,
                        call->number);
    return 0;
}

/* The uses must be sorted. */
static void list_communicators(const struct cs_defs *defs, struct cs_patterns *p)
{
    struct cs_map firsts = {0};
    CS_EACH (use, p->uses) {
        if (!p->comms.count || p->comms.at[p->comms.count - 1].comm != use->comm) {
            const uint64_t key = (uint64_t)defs->comms.at[use->comm].parent << 32 | use->size;
            const uint64_t *first = cs_xalloc(cs_map_at(&firsts, key, p->comms.count));
            CS_ADD(p->comms,
                   (struct cs_comm_patterns){
                       .comm = use->comm, .size = use->size, .uses = use, .reference = *first});
        }
        struct cs_comm_patterns *comm = &p->comms.at[p->comms.count - 1];
        comm->use_count++;
        comm->calls += use->totals.calls;
    }
    cs_map_free(&firsts);
}

int cs_patterns_analyze(const struct cs_query *query, struct cs_patterns *patterns,
                        struct cs_error *err)
{
    *patterns = (struct cs_patterns){0};
    struct grouping g = {.patterns = patterns};
    const int status = cs_index_scan(query->index, query->filter, CS_WITH_CALLS, add_page, &g, err);
    cs_map_free(&g.places);
    free(g.place_of_shape.at);
    if (status < 0)
        return -1;
    CS_EACH (pattern, patterns->list)
        CS_SORT(pattern->bins, cs_compare_u64);
    cs_tallies_sort(&patterns->sums);
    CS_SORT(patterns->uses, cs_compare_u64);
    list_communicators(query->defs, patterns);
    return 0;
}

void cs_patterns_free(struct cs_patterns *patterns)
{
    CS_EACH (pattern, patterns->list) {
        cs_call_set_free(&pattern->calls);
        free(pattern->degrees[CS_SEND].at);
        free(pattern->degrees[CS_RECV].at);
        free(pattern->bins.at);
    }
    free(patterns->list.at);
    cs_tallies_free(&patterns->sums);
    cs_tallies_free(&patterns->uses);
    free(patterns->comms.at);
    *patterns = (struct cs_patterns){0};
}

size_t cs_pattern_differences(const struct cs_patterns *patterns,
                              const struct cs_comm_patterns *comm,
                              struct cs_pattern_difference *differences, size_t room)
{
    const struct cs_comm_patterns *other = &patterns->comms.at[comm->reference];
    size_t count = 0;
    for (size_t i = 0, k = 0; (i < comm->use_count || k < other->use_count) && count < room;) {
        const uint32_t mine = i < comm->use_count ? (uint32_t)comm->uses[i].key : CS_NONE;
        const uint32_t theirs = k < other->use_count ? (uint32_t)other->uses[k].key : CS_NONE;
        const uint64_t here = mine <= theirs ? comm->uses[i++].totals.calls : 0;
        const uint64_t there = theirs <= mine ? other->uses[k++].totals.calls : 0;
        if (here != there)
            differences[count++] = (struct cs_pattern_difference){
                patterns->list.at[CS_MIN(mine, theirs)].hash, here, there};
    }
    return count;
}
