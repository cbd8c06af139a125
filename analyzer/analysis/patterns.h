/* Groups of calls that look alike, for the run and by communicator. */
#ifndef CS_ANALYSIS_PATTERNS_H
#define CS_ANALYSIS_PATTERNS_H

#include "analyzer/analysis/call_set.h"
#include "analyzer/analysis/tally.h"

/* So many ranks have so many peers. */
struct cs_degree {
    uint32_t peers, ranks;
};

struct cs_degrees {
    struct cs_degree *at;
    size_t count;
};

struct cs_bin_count {
    uint64_t bin; /* see cs_bin_of() */
    uint64_t messages;
};

/* What a pattern has besides its sums. */
struct cs_pattern {
    uint64_t hash; /* cs_facts.pattern */
    struct cs_call_set calls;
    struct cs_degrees degrees[2];       /* by cs_direction */
    CS_ARRAY(struct cs_bin_count) bins; /* ascending */
};

/* The patterns of one communicator. */
struct cs_comm_patterns {
    uint32_t comm, size;
    uint64_t calls;
    const struct cs_tally *uses; /* its part of cs_patterns.uses */
    size_t use_count;
    size_t reference; /* the place of the first communicator that has its parent and its size */
};

struct cs_patterns {
    struct cs_tally all;
    CS_ARRAY(struct cs_pattern) list; /* in the order of a scan */
    struct cs_tallies sums;           /* one for each pattern, the most time first */
    struct cs_tallies uses;           /* one for each communicator and pattern, sorted by both */
    CS_ARRAY(struct cs_comm_patterns) comms;
};

/* The caller frees the result, also after a failure. It is valid while the index is open. */
int cs_patterns_analyze(const struct cs_query *query, struct cs_patterns *patterns,
                        struct cs_error *err);
void cs_patterns_free(struct cs_patterns *patterns);

/* Returns the pattern that one of `sums` or `uses` belongs to. */
static inline const struct cs_pattern *cs_pattern_of(const struct cs_patterns *patterns,
                                                     const struct cs_tally *tally)
{
    return &patterns->list.at[(uint32_t)tally->key];
}

struct cs_pattern_difference {
    uint64_t hash;
    uint64_t calls, reference_calls;
};

/* Finds the patterns of which a communicator and its reference have different numbers of calls.
 * Stores at most `room` of them, and returns how many it stored. */
size_t cs_pattern_differences(const struct cs_patterns *patterns,
                              const struct cs_comm_patterns *comm,
                              struct cs_pattern_difference *differences, size_t room);

#endif
