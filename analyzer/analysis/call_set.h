/* A set of calls, held as ranges of call numbers for each series. */
#ifndef CS_ANALYSIS_CALL_SET_H
#define CS_ANALYSIS_CALL_SET_H

#include "formats/base/ranges.h"
#include "formats/index/records.h"

struct cs_series_calls {
    const struct cs_page_entry *page; /* any page of the series; it belongs to the index */
    struct cs_ranges numbers;
};

/* A zeroed set is empty. */
struct cs_call_set {
    CS_ARRAY(struct cs_series_calls) series;
};

/* Adds a call. Calls must be added in the order in which a scan visits them. */
void cs_call_set_add(struct cs_call_set *set, const struct cs_page_entry *page, uint64_t number);

/* Returns the numbers that occur in any series, sorted. The caller frees them. */
struct cs_ranges cs_call_set_numbers(const struct cs_call_set *set);

void cs_call_set_free(struct cs_call_set *set);

#endif
