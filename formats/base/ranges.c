#include "formats/base/ranges.h"

#include "formats/base/text.h"

void cs_ranges_free(struct cs_ranges *set)
{
    free(set->at);
    *set = (struct cs_ranges){0};
}

void cs_ranges_sort(struct cs_ranges *set)
{
    CS_SORT(*set, cs_compare_u64);
    size_t kept = 0;
    CS_EACH (range, *set) {
        struct cs_range *before = kept ? &set->at[kept - 1] : NULL;
        if (before && (range->first <= before->last || range->first - 1 == before->last))
            before->last = CS_MAX(before->last, range->last);
        else
            set->at[kept++] = *range;
    }
    set->count = kept;
}

bool cs_ranges_meet(const struct cs_ranges *set, uint64_t first, uint64_t last)
{
    size_t low = 0, high = set->count;
    while (low < high) {
        const size_t middle = (low + high) / 2;
        if (set->at[middle].last < first)
            low = middle + 1;
        else
            high = middle;
    }
    return low < set->count && set->at[low].first <= last;
}

static bool scan_range(const char **at, struct cs_range *range)
{
    if (!cs_scan_number(at, &range->first))
        return false;
    range->last = range->first;
    if (cs_scan_char(at, '-') && !cs_scan_number(at, &range->last))
        range->last = UINT64_MAX;
    return range->first <= range->last;
}

int cs_ranges_parse(struct cs_ranges *set, const char *text, struct cs_error *err)
{
    const char *at = text;
    for (struct cs_range range; scan_range(&at, &range);) {
        if (!CS_PUSH(*set, range))
            return cs_fail_memory(err);
        if (cs_scan_char(&at, '\0')) {
            cs_ranges_sort(set);
            return 0;
        }
        if (!cs_scan_char(&at, ','))
            break;
    }
    return cs_fail_usage(err, "'%s' is not a list of rising ranges such as 0-999,1500,2000-", text);
}

void cs_ranges_print(const struct cs_ranges *set, size_t most, struct cs_buf *text)
{
    for (size_t i = 0; i < set->count && i < most; i++) {
        const struct cs_range range = set->at[i];
        cs_buf_printf(text, "%s%" PRIu64, i ? "," : "", range.first);
        if (range.last == UINT64_MAX)
            cs_buf_printf(text, "-");
        else if (range.last != range.first)
            cs_buf_printf(text, "-%" PRIu64, range.last);
    }
    if (set->count > most)
        cs_buf_printf(text, ",...");
}

void cs_ranges_put(struct cs_buf *buf, const struct cs_ranges *set)
{
    cs_put(buf, set->count);
    CS_EACH (range, *set) {
        cs_put(buf, range->first);
        cs_put(buf, range->last - range->first);
    }
}

void cs_ranges_get(struct cs_cursor *in, struct cs_ranges *set)
{
    for (uint32_t left = cs_get_count(in); left && !in->failed; left--) {
        struct cs_range range = {.first = cs_get(in)};
        range.last = range.first + cs_get(in);
        if (range.last < range.first || !CS_PUSH(*set, range))
            cs_cursor_fail(in);
    }
}
