#include "analyzer/analysis/durations.h"

#include "analyzer/base/xalloc.h"

/* Calls are put in order by a sample of at most this many of their starts. */
enum { MOST_STARTS = 1 << 16 };

static void sample_start(struct cs_durations *d, uint64_t start)
{
    if (d->count++ % d->stride)
        return;
    if (d->starts.count == MOST_STARTS) {
        for (size_t i = 0; i < MOST_STARTS / 2; i++)
            d->starts.at[i] = d->starts.at[2 * i];
        d->starts.count /= 2;
        d->stride *= 2;
    }
    CS_ADD(d->starts, start);
}

static int survey_durations(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct cs_durations *d = data;
    CS_EACH (shape, page->shapes)
        if (shape->totals.calls && !(shape->facts.flags & CS_NO_TIMES))
            cs_tally_add(cs_tallies_at(&d->patterns, shape->facts.pattern), page, shape);
    CS_EACH (call, page->calls) {
        if (page->shapes.at[call->shape].facts.flags & CS_NO_TIMES)
            continue;
        sample_start(d, call->start);
        d->least = call->span ? CS_MIN(d->least, call->span) : d->least;
        d->most = CS_MAX(d->most, call->span);
    }
    return 0;
}

/* Returns how many calls started before this time. It is exact if the sample has every call. */
static uint64_t count_before(const struct cs_durations *d, uint64_t start)
{
    size_t low = 0;
    for (size_t high = d->starts.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (d->starts.at[middle] < start)
            low = middle + 1;
        else
            high = middle;
    }
    return CS_MIN(low * d->stride, d->count - 1);
}

int cs_durations_analyze(const struct cs_query *query, struct cs_durations *result,
                         struct cs_error *err)
{
    *result = (struct cs_durations){.least = UINT64_MAX, .stride = 1};
    const int status =
        cs_index_scan(query->index, query->filter, CS_WITH_CALLS, survey_durations, result, err);
    CS_SORT(result->starts, cs_compare_u64);
    cs_tallies_sort(&result->patterns);
    return status;
}

void cs_durations_free(struct cs_durations *result)
{
    free(result->starts.at);
    cs_tallies_free(&result->patterns);
}

struct visiting {
    const struct cs_durations *durations;
    cs_duration_visitor *visit;
    void *data;
};

static int visit_page(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    const struct visiting *v = data;
    CS_EACH (call, page->calls) {
        const struct cs_matrix_summary *facts = &page->shapes.at[call->shape].facts;
        if (!(facts->flags & CS_NO_TIMES))
            v->visit(v->data,
                     (struct cs_duration){facts->pattern, count_before(v->durations, call->start),
                                          call->span});
    }
    return 0;
}

int cs_durations_each(const struct cs_query *query, const struct cs_durations *durations,
                      cs_duration_visitor *visit, void *data, struct cs_error *err)
{
    struct visiting visiting = {durations, visit, data};
    return cs_index_scan(query->index, query->filter, CS_WITH_CALLS, visit_page, &visiting, err);
}
