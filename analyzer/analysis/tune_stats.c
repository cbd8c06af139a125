#include "analyzer/analysis/tune_stats.h"

#include <math.h>
#include <stdlib.h>

static int by_value(const void *a, const void *b)
{
    return CS_ORDER(*(const double *)a, *(const double *)b);
}

static double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, by_value);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

struct cs_spread cs_spread_of(double *values, size_t count)
{
    if (!count)
        return (struct cs_spread){NAN, NAN};
    const double median = median_of(values, count);
    for (size_t i = 0; i < count; i++)
        values[i] = fabs(values[i] - median);
    return (struct cs_spread){median, 1.4826 * median_of(values, count)};
}

struct cs_contrast cs_contrast_of(double *logs, size_t count)
{
    const struct cs_spread spread = cs_spread_of(logs, count);
    if (count < CS_LEAST_ROUNDS)
        return (struct cs_contrast){spread.median, INFINITY};
    /* Three standard errors of a median, and more while sigma itself rests on few rounds. */
    const double rounds = (double)count, error = 1.2533 * spread.sigma / sqrt(rounds);
    return (struct cs_contrast){spread.median, (3 + 10 / rounds) * error};
}

double cs_least_clear_log(struct cs_contrast contrast)
{
    return fmax(contrast.noise, log1p(CS_MARGIN));
}

bool cs_faster(struct cs_contrast contrast)
{
    return -contrast.log > cs_least_clear_log(contrast);
}

bool cs_slower(struct cs_contrast contrast)
{
    return cs_faster((struct cs_contrast){-contrast.log, contrast.noise});
}
