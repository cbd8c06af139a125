#include "analyzer/plots/axis.h"

#include <math.h>
#include <stdio.h>

/* The least of 1, 2, 5, 10, 20, ... that is not below `step`. */
static double round_step(double step)
{
    const double power = pow(10, floor(log10(step))), lead = step / power * (1 - 1e-9);
    return power * (lead <= 1 ? 1 : lead <= 2 ? 2 : lead <= 5 ? 5 : 10);
}

struct cs_axis cs_axis_linear(enum cs_quantity quantity, double low, double high, unsigned steps,
                              bool widen)
{
    struct cs_axis axis = {.low = low, .high = high > low ? high : low + 1};
    double size;
    axis.unit = cs_unit_of(quantity, axis.high, &size);
    const double step = fmax(round_step((axis.high - low) / size / steps) * size, 1);
    if (widen)
        axis.high = ceil(axis.high / step - 1e-9) * step;
    for (double first = ceil(low / step); axis.count < CS_MOST_TICKS; axis.count++) {
        struct cs_tick *tick = &axis.ticks[axis.count];
        tick->value = (first + (double)axis.count) * step;
        if (tick->value > axis.high + step * 1e-6)
            break;
        if (quantity == CS_NUMBER)
            tick->label = cs_word(cs_count(llround(tick->value)));
        else
            snprintf(tick->label.text, sizeof tick->label.text, "%.10g", tick->value / size);
    }
    return axis;
}

struct cs_axis cs_axis_log(enum cs_quantity quantity, double low, double high, unsigned steps)
{
    const double base = quantity == CS_SIZE ? 2 : 10;
    const int first = (int)floor(log(fmax(low, 1)) / log(base) + 1e-9);
    const int last = (int)fmax(ceil(log(fmax(high, 1)) / log(base) - 1e-9), first + 1);
    const int every = (last - first + (int)steps - 1) / (int)steps;
    const bool fine = quantity != CS_SIZE && 3 * (last - first) <= (int)steps;
    struct cs_axis axis = {
        .low = pow(base, first), .high = pow(base, last), .log = true, .unit = ""};
    for (int power = first; power <= last; power += every) {
        for (int k = 0; k < (fine && power < last ? 3 : 1) && axis.count < CS_MOST_TICKS; k++) {
            const double value = pow(base, power) * (const int[]){1, 2, 5}[k];
            axis.ticks[axis.count++] = (struct cs_tick){value, cs_amount(quantity, value)};
        }
    }
    return axis;
}

double cs_axis_place(const struct cs_axis *axis, double value)
{
    if (value <= axis->low || value >= axis->high)
        return value >= axis->high;
    return axis->log ? log(value / axis->low) / log(axis->high / axis->low)
                     : (value - axis->low) / (axis->high - axis->low);
}
