/* Sets of numbers, kept and written as ranges: "0-499,700,1000-". A zeroed set is empty. */
#ifndef CS_RANGES_H
#define CS_RANGES_H

#include "formats/base/bytes.h"
#include "formats/base/error.h"

struct cs_range {
    uint64_t first, last; /* both included; an open end is UINT64_MAX */
};

struct cs_ranges {
    struct cs_range *at;
    size_t count, room;
};

void cs_ranges_free(struct cs_ranges *set);

/* Adds a range; false when memory is out. If ranges came out of order, sort the set before use. */
static inline bool cs_ranges_add(struct cs_ranges *set, uint64_t first, uint64_t last)
{
    if (set->count && first && set->at[set->count - 1].last == first - 1) {
        set->at[set->count - 1].last = last;
        return true;
    }
    return CS_PUSH(*set, (struct cs_range){first, last});
}

/* Sorts, and joins ranges that touch or overlap. */
void cs_ranges_sort(struct cs_ranges *set);

/* Whether any number from first to last is in the set. */
bool cs_ranges_meet(const struct cs_ranges *set, uint64_t first, uint64_t last);

static inline bool cs_ranges_have(const struct cs_ranges *set, uint64_t number)
{
    return cs_ranges_meet(set, number, number);
}

/* Adds the ranges in `text` and sorts. Fails as a usage error. */
int cs_ranges_parse(struct cs_ranges *set, const char *text, struct cs_error *err);

/* Appends the set as text, ending in ",..." after `most` ranges. */
void cs_ranges_print(const struct cs_ranges *set, size_t most, struct cs_buf *text);

void cs_ranges_put(struct cs_buf *buf, const struct cs_ranges *set);

/* Adds the ranges that cs_ranges_put() wrote, without joining any. */
void cs_ranges_get(struct cs_cursor *in, struct cs_ranges *set);

#endif
