#include "analyzer/base/units.h"

#include "formats/base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Each unit is `step` times the one before it. A NULL name ends the list. */
static const struct {
    double step;
    const char *names[8];
} units[] = {
    [CS_NUMBER] = {1, {""}},
    [CS_SIZE] = {1024, {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"}},
    [CS_TIME] = {1000, {"ns", "us", "ms", "s"}},
    [CS_RATE] = {1024, {"B/s", "KiB/s", "MiB/s", "GiB/s", "TiB/s", "PiB/s", "EiB/s"}},
    [CS_SHARE] = {1, {"%"}},
};

/* Converts *value to the largest unit that fits, and returns that unit's index. A value that falls
 * short of the next unit by no more than `slack` takes that one. */
static size_t convert(enum cs_quantity quantity, double *value, double slack)
{
    const double step = units[quantity].step;
    size_t unit = 0;
    for (; units[quantity].names[unit + 1] && *value >= step - slack; unit++)
        *value /= step;
    return unit;
}

/* Listings print millions of numbers, which printf is too slow for. */
static char *put_digits(char *to, uint64_t number, int least, bool grouped)
{
    int count = 1;
    for (uint64_t power = 10; count < 20 && number >= power; power *= 10)
        count++;
    count = CS_MAX(count, least);
    char *const end = to + count + (grouped ? (count - 1) / 3 : 0);
    char *at = end;
    for (int n = 0; grouped && n < count; n++, number /= 10) {
        if (n && n % 3 == 0)
            *--at = ',';
        *--at = (char)('0' + number % 10);
    }
    for (; at - to >= 2; number /= 100) { /* each division waits for the last, so take pairs */
        const unsigned pair = (unsigned)(number % 100);
        *--at = (char)('0' + pair % 10);
        *--at = (char)('0' + pair / 10);
    }
    if (at > to)
        *to = (char)('0' + number);
    return end;
}

static char *put_seconds(char *to, uint64_t ns, bool trimmed)
{
    to = put_digits(to, ns / CS_SECOND, 1, false);
    *to++ = '.';
    to = put_digits(to, ns % CS_SECOND, 9, false);
    while (trimmed && to[-1] == '0' && to[-2] != '.')
        to--;
    return to;
}

/* Writes three significant digits and the unit. */
static char *put_scaled(char *to, enum cs_quantity quantity, double value)
{
    const size_t unit = convert(quantity, &value, 0.5);
    const uint64_t scale = unit == 0 || value >= 99.95 ? 1 : value >= 9.995 ? 10 : 100;
    const uint64_t rounded = (uint64_t)(CS_MIN(value, 1e15) * (double)scale + 0.5);
    to = put_digits(to, rounded / scale, 1, true);
    if (scale > 1) {
        *to++ = '.';
        to = put_digits(to, rounded % scale, scale == 10 ? 1 : 2, false);
    }
    *to++ = ' ';
    return stpcpy(to, units[quantity].names[unit]);
}

static char *put_whole(char *to, bool readable, struct cs_value value)
{
    const uint64_t size = value.whole < 0 ? -(uint64_t)value.whole : (uint64_t)value.whole;
    if (value.whole < 0)
        *to++ = '-';
    if (readable && (value.unit == CS_UNIT_BYTES || value.unit == CS_UNIT_NS))
        return put_scaled(to, value.unit == CS_UNIT_NS ? CS_TIME : CS_SIZE, (double)size);
    if (value.unit == CS_UNIT_NS || value.unit == CS_UNIT_STAMP)
        return put_seconds(to, size, !readable);
    return put_digits(to, size, 1, readable && value.unit == CS_UNIT_COUNT);
}

char *cs_put_readable(char *to, struct cs_value value)
{
    if (!cs_is_number(value))
        return stpcpy(to, "-");
    if (value.unit == CS_UNIT_FLAG)
        return stpcpy(to, value.whole ? "yes" : "no");
    if (value.unit == CS_UNIT_RATE)
        return put_scaled(to, CS_RATE, fabs(value.real));
    if (value.unit == CS_UNIT_SHARE && fabs(value.real) < 1e9)
        return to + snprintf(to, sizeof(struct cs_word), "%.1f%%", 100 * value.real);
    if (value.unit == CS_UNIT_SHARE || value.unit == CS_UNIT_REAL)
        return to + snprintf(to, sizeof(struct cs_word), "%.4g", value.real);
    return put_whole(to, true, value);
}

char *cs_put_exact(char *to, struct cs_value value)
{
    if (value.unit == CS_UNIT_FLAG)
        return stpcpy(to, value.whole ? "true" : "false");
    if (value.unit == CS_UNIT_RATE)
        return put_digits(to, (uint64_t)CS_MIN(fabs(value.real) + 0.5, 1e19), 1, false);
    if (value.unit == CS_UNIT_SHARE || value.unit == CS_UNIT_REAL)
        return to + snprintf(to, sizeof(struct cs_word), "%.9g", value.real);
    return put_whole(to, false, value);
}

struct cs_word cs_word(struct cs_value value)
{
    struct cs_word word;
    *cs_put_readable(word.text, value) = '\0';
    return word;
}

const char *cs_unit_of(enum cs_quantity quantity, double value, double *size)
{
    const double step = units[quantity].step;
    const size_t unit = convert(quantity, &value, step * 1e-9);
    *size = quantity == CS_SHARE ? 1e4 : pow(step, (double)unit);
    return quantity == CS_TIME && unit == 1 ? "µs" : units[quantity].names[unit];
}

struct cs_word cs_amount(enum cs_quantity quantity, double value)
{
    struct cs_word word;
    double size;
    const char *unit = cs_unit_of(quantity, value, &size);
    snprintf(word.text, sizeof word.text, value / size < 999 ? "%.3g %s" : "%.0f %s", value / size,
             unit);
    return word;
}

double cs_parse_ns(const char *text)
{
    char *name;
    const double number = strtod(text, &name);
    for (size_t unit = 0; units[CS_TIME].names[unit]; unit++)
        if (strcasecmp(name + strspn(name, " "), units[CS_TIME].names[unit]) == 0)
            return number * pow(units[CS_TIME].step, (double)unit);
    return 0;
}
