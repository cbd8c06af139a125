/* The duration of each call that has times, with its pattern and its place in the order of starts.
 */
#ifndef CS_ANALYSIS_DURATIONS_H
#define CS_ANALYSIS_DURATIONS_H

#include "analyzer/analysis/tally.h"

struct cs_durations {
    struct cs_tallies patterns; /* keyed by pattern, with the most time first */
    uint64_t count;
    uint64_t least, most; /* ns; `least` is of those above 0, and UINT64_MAX if there are none */

    /* private */
    uint64_t stride; /* One call in so many is in `starts`. */
    CS_ARRAY(uint64_t) starts;
};

/* Sums up the calls. The caller frees `result` with cs_durations_free(), also after a failure. */
int cs_durations_analyze(const struct cs_query *query, struct cs_durations *result,
                         struct cs_error *err);
void cs_durations_free(struct cs_durations *result);

struct cs_duration {
    uint64_t pattern;
    uint64_t
        place;   /* how many calls started earlier; beyond 65,536 calls, estimated from a sample */
    uint64_t ns; /* from the first entry to the last exit */
};

typedef void cs_duration_visitor(void *data, struct cs_duration call);

/* Reads the calls again and hands over each, in the order of the index, so that memory does not
 * grow with their number. `durations` must come from the same query. */
int cs_durations_each(const struct cs_query *query, const struct cs_durations *durations,
                      cs_duration_visitor *visit, void *data, struct cs_error *err);

#endif
