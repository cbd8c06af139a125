#include "analyzer/analysis/notable_calls.h"

#include "analyzer/analysis/listing.h"
#include "analyzer/base/xalloc.h"

enum { RANKINGS = 3, RANKED_CALLS = 8, PATTERN_CALLS = 16 };

struct candidate {
    uint64_t key; /* the complement of the call's time, so that the longest sorts first */
    const struct cs_page_entry *page;
    uint64_t number;
};

struct search {
    struct cs_listing rankings[RANKINGS];
    struct cs_map by_pattern; /* positions in `longest` */
    CS_ARRAY(struct candidate) longest;
};

/* Appends the call, unless it was chosen before. */
static void choose(struct cs_notable_calls *result, const struct cs_defs *defs,
                   const struct cs_page_entry *page, uint64_t number)
{
    const struct cs_name id = cs_call_id(defs, page, number);
    CS_EACH (chosen, *result)
        if (strcmp(chosen->text, id.text) == 0)
            return;
    CS_ADD(*result, id);
}

static int search_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct search *s = data;
    for (size_t i = 0; i < RANKINGS; i++)
        cs_listing_add(&s->rankings[i], page, err);
    CS_EACH (call, page->calls) {
        const struct candidate own = {~call->totals.time, page->entry, call->number};
        const uint64_t *place = cs_xalloc(cs_map_at(
            &s->by_pattern, page->shapes.at[call->shape].facts.pattern, s->longest.count));
        if (*place == s->longest.count)
            CS_ADD(s->longest, own);
        else if (own.key < s->longest.at[*place].key)
            s->longest.at[*place] = own;
    }
    return 0;
}

int cs_notable_calls_analyze(const struct cs_query *query, struct cs_notable_calls *result,
                             struct cs_error *err)
{
    *result = (struct cs_notable_calls){0};
    struct search s = {.rankings = {{.sort = CS_BY_WAIT, .most = RANKED_CALLS},
                                    {.sort = CS_BY_TIME, .most = RANKED_CALLS},
                                    {.sort = CS_BY_BYTES, .most = RANKED_CALLS}}};
    const int status =
        cs_index_scan(query->index, query->filter, CS_WITH_CALLS, search_page, &s, err);
    CS_SORT(s.longest, cs_compare_u64);
    for (size_t k = 0; k < RANKINGS; k++)
        cs_listing_trim(&s.rankings[k]);
    for (size_t i = 0; i < PATTERN_CALLS; i++) {
        for (size_t k = 0; k < RANKINGS; k++)
            if (i < s.rankings[k].calls.count)
                choose(result, query->defs, s.rankings[k].calls.at[i].page,
                       s.rankings[k].calls.at[i].call.number);
        if (i < s.longest.count)
            choose(result, query->defs, s.longest.at[i].page, s.longest.at[i].number);
    }
    for (size_t k = 0; k < RANKINGS; k++)
        cs_listing_free(&s.rankings[k]);
    free(s.longest.at);
    cs_map_free(&s.by_pattern);
    return status;
}
