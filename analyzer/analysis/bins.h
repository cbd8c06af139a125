/* Message sizes: a histogram of them, their extremes, and histograms over calls. */
#ifndef CS_ANALYSIS_BINS_H
#define CS_ANALYSIS_BINS_H

#include "analyzer/analysis/tally.h"

struct cs_bins_options {
    bool own_edges;           /* use `edges` in place of the powers of two */
    CS_ARRAY(uint64_t) edges; /* rising, and above 0, where the first bin always starts */
    uint64_t threshold;       /* messages of up to this many bytes are small */
};

/* The sizes from `from` up to the next bin's. The last bin has no upper edge. */
struct cs_bin {
    uint64_t from, messages, bytes;
    uint64_t reductions; /* inputs of reductions, which are not counted as messages */
};

/* Describes a set of messages. The sizes are valid only if `nonzero` is not 0. */
struct cs_size_extremes {
    uint64_t messages, nonzero, least_nonzero, most;
};

/* What a histogram over calls counts them by. */
enum cs_call_measure {
    CS_MEASURE_TYPE_SIZE,
    CS_MEASURE_SEND_TYPE_SIZE,
    CS_MEASURE_RECV_TYPE_SIZE,
    CS_MEASURE_COMM_SIZE,
    CS_MEASURE_ZEROS, /* how many of the call's messages are empty */
    CS_MEASURE_LEAST,
    CS_MEASURE_LEAST_NONZERO,
    CS_MEASURE_MOST,
    CS_CALL_MEASURES
};

struct cs_bins {
    uint64_t calls; /* that pass the filter */
    bool known;     /* false if the figures of messages are 0 only for lack of counts */
    struct cs_size_extremes all;
    uint64_t bytes, least, zeros;
    uint64_t threshold, small, small_nonzero, large;

    bool own_edges;
    CS_ARRAY(struct cs_bin) bins;
    size_t used_bins; /* the first so many bins hold all that was counted or asked for */

    /* Each is sorted by `key`, which is the measure's value; only `totals.calls` is set. */
    struct cs_tallies by_measure[CS_CALL_MEASURES];
};

/* Fills `result`. The caller frees it with cs_bins_free(), also after a failure. */
int cs_bins_analyze(const struct cs_query *query, const struct cs_bins_options *options,
                    struct cs_bins *result, struct cs_error *err);
void cs_bins_free(struct cs_bins *result);

#endif
