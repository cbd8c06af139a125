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

/* Returns an axis from `low` to `high` in at most `steps` steps. With `widen`, its end is rounded
 * up to a tick. */
struct cs_axis cs_axis_linear(enum cs_quantity quantity, double low, double high, unsigned steps,
                              bool widen);

/* Returns a logarithmic axis that covers `low` and `high`. It starts and ends at powers of two for
 * sizes, and otherwise at powers of ten. */
struct cs_axis cs_axis_log(enum cs_quantity quantity, double low, double high, unsigned steps);

/* Returns where a value lies on the axis, from 0 to 1. One beyond an end lies at that end. */
double cs_axis_place(const struct cs_axis *axis, double value);

#endif
