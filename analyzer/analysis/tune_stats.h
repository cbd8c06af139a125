/* Telling a gain from noise in the tuner's times. Medians are used throughout, since a busy machine
 * adds outliers. */
#ifndef CS_ANALYSIS_TUNE_STATS_H
#define CS_ANALYSIS_TUNE_STATS_H

#include "formats/base/common.h"

enum { CS_LEAST_ROUNDS = 5 }; /* Fewer rounds give no verdict. */

/* Smaller differences are not worth a rule, however steady. */
#define CS_MARGIN 0.05

struct cs_spread {
    double median, sigma; /* sigma is estimated from the median absolute deviation */
};

/* Returns the spread of `values`, which it overwrites. Both figures are NaN for a count of 0. */
struct cs_spread cs_spread_of(double *values, size_t count);

/* One time against another, as a logarithm of their ratio: negative is faster. */
struct cs_contrast {
    double log, noise; /* The noise is infinite if there were too few rounds. */
};

/* Returns the contrast that the logarithms of each round's ratio show. It overwrites them. */
struct cs_contrast cs_contrast_of(double *logs, size_t count);

/* Returns the logarithm of the ratio that a difference must exceed to be beyond both the noise and
 * the margin. */
double cs_least_clear_log(struct cs_contrast contrast);

/* These tell whether the difference exceeds that ratio. */
bool cs_faster(struct cs_contrast contrast);
bool cs_slower(struct cs_contrast contrast);

#endif
