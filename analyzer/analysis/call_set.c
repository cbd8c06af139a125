#include "analyzer/analysis/call_set.h"

#include "analyzer/base/xalloc.h"

void cs_call_set_add(struct cs_call_set *set, const struct cs_page_entry *page, uint64_t number)
{
    const struct cs_page_entry *last =
        set->series.count ? set->series.at[set->series.count - 1].page : NULL;
    if (!last || cs_entry_series(last) != cs_entry_series(page))
        CS_ADD(set->series, (struct cs_series_calls){page, {0}});
    cs_xalloc_check(cs_ranges_add(&set->series.at[set->series.count - 1].numbers, number, number));
}

struct cs_ranges cs_call_set_numbers(const struct cs_call_set *set)
{
    struct cs_ranges numbers = {0};
    CS_EACH (series, set->series)
        CS_EACH (range, series->numbers)
            CS_ADD(numbers, *range);
    cs_ranges_sort(&numbers);
    return numbers;
}

void cs_call_set_free(struct cs_call_set *set)
{
    CS_EACH (series, set->series)
        cs_ranges_free(&series->numbers);
    free(set->series.at);
    *set = (struct cs_call_set){0};
}
