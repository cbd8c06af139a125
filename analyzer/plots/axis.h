/* Scales with round ticks. */
#ifndef CS_AXIS_H
#define CS_AXIS_H

#include "analyzer/base/units.h"

enum { CS_MOST_TICKS = 16 };

struct cs_tick {
    double value;
    struct cs_word label;
};

struct cs_axis {
    double low, high;
    bool log;
    const char *unit; /* of all labels; "" where each has its own */
    size_t count;
    struct cs_tick ticks[CS_MOST_TICKS];
};

/* From `low` to `high` in at most `steps` steps. With `widen`, it goes on to a round value. */
struct cs_axis cs_axis_linear(enum cs_quantity quantity, double low, double high, unsigned steps,
                              bool widen);

/* Between the round values around `low` and `high`: powers of two for sizes, else of ten. */
struct cs_axis cs_axis_log(enum cs_quantity quantity, double low, double high, unsigned steps);

/* Where a value lies, from 0 to 1. */
double cs_axis_place(const struct cs_axis *axis, double value);

#endif
