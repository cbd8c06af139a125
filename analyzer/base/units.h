/* Values with their unit, and how numbers are written: rounded for people, or in full. */
#ifndef CS_BASE_UNITS_H
#define CS_BASE_UNITS_H

#include "formats/base/common.h"

#include <math.h>

enum cs_unit {
    CS_UNIT_UNKNOWN, /* "-", null, or an empty cell */
    CS_UNIT_TEXT,
    CS_UNIT_JSON, /* text that is JSON already, and goes into JSON as it is */
    CS_UNIT_FLAG,
    CS_UNIT_ID,    /* a rank or index: never grouped or scaled */
    CS_UNIT_COUNT, /* 1,234 */
    CS_UNIT_BYTES, /* 1.21 KiB */
    CS_UNIT_NS,    /* 1.23 ms; seconds in JSON and CSV */
    CS_UNIT_STAMP, /* a moment: seconds to the nanosecond everywhere */
    CS_UNIT_SHARE, /* 12.3%; a fraction in JSON and CSV */
    CS_UNIT_RATE,  /* 1.21 GiB/s; bytes per second in JSON and CSV */
    CS_UNIT_REAL,
};

struct cs_value {
    enum cs_unit unit;
    union {
        const char *text;
        int64_t whole;
        double real;
    };
};

#define cs_unknown() ((struct cs_value){.unit = CS_UNIT_UNKNOWN})
#define cs_text(x) ((struct cs_value){CS_UNIT_TEXT, .text = (x)}) /* NULL is unknown */
#define cs_json(x) ((struct cs_value){CS_UNIT_JSON, .text = (x)})
#define cs_flag(x) ((struct cs_value){CS_UNIT_FLAG, .whole = (x)})
#define cs_id(x) ((struct cs_value){CS_UNIT_ID, .whole = (int64_t)(x)})
#define cs_count(x) ((struct cs_value){CS_UNIT_COUNT, .whole = (int64_t)(x)})
#define cs_bytes(x) ((struct cs_value){CS_UNIT_BYTES, .whole = (int64_t)(x)})
#define cs_ns(x) ((struct cs_value){CS_UNIT_NS, .whole = (int64_t)(x)})
#define cs_stamp(x) ((struct cs_value){CS_UNIT_STAMP, .whole = (int64_t)(x)})
#define cs_rate(x) ((struct cs_value){CS_UNIT_RATE, .real = (x)}) /* NaN is unknown */
#define cs_real(x) ((struct cs_value){CS_UNIT_REAL, .real = (x)})

/* Unknown when the whole is 0. */
#define cs_share(part, all)                                                                        \
    ((struct cs_value){CS_UNIT_SHARE, .real = (double)(part) / (double)(all)})

static inline struct cs_value cs_if(bool known, struct cs_value value)
{
    return known ? value : cs_unknown();
}

/* Tells whether the value is a known number or flag, rather than text or unknown. */
static inline bool cs_is_number(struct cs_value value)
{
    if (value.unit == CS_UNIT_SHARE || value.unit == CS_UNIT_RATE || value.unit == CS_UNIT_REAL)
        return isfinite(value.real);
    return value.unit != CS_UNIT_UNKNOWN && value.unit != CS_UNIT_TEXT &&
           value.unit != CS_UNIT_JSON;
}

struct cs_word {
    char text[40];
};

/* Returns a number as people read it, such as "1.50 KiB", or "-" for a value that is no number. */
struct cs_word cs_word(struct cs_value value);
#define CS_WORD(value) (cs_word(value).text)

/* These two write fewer bytes than a cs_word holds, and return the end, where there need not be a
 * NUL. The first writes what cs_word() returns. The second takes only a value that cs_is_number(),
 * and writes it for programs: in bytes or seconds, and without a unit. */
char *cs_put_readable(char *to, struct cs_value value);
char *cs_put_exact(char *to, struct cs_value value);

/* What an axis of a picture measures. Sizes are in bytes, times in ns, rates in bytes a second, and
 * shares in millionths. */
enum cs_quantity { CS_NUMBER, CS_SIZE, CS_TIME, CS_RATE, CS_SHARE };

/* Returns the name of the largest unit of which `value` is at least one, and sets *size to the
 * value of one such unit. The name is a constant, and need not be ASCII. */
const char *cs_unit_of(enum cs_quantity quantity, double value, double *size);

/* Returns a label for a picture, such as "1.5 KiB": in that unit, and without trailing zeros. */
struct cs_word cs_amount(enum cs_quantity quantity, double value);

/* Returns the ns in a text such as "1.5ms", or 0 if the text is no time with a unit. */
double cs_parse_ns(const char *text);

#endif
