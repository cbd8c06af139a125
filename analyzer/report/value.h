/* Values with their unit, and how each is spelt for people, in JSON and in CSV. */
#ifndef CS_VALUE_H
#define CS_VALUE_H

#include "formats/base/bytes.h"

enum cs_format { CS_TEXT, CS_JSON, CS_CSV };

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

/* Appends the value. Texts stay text: control characters and invalid UTF-8 are escaped or
 * replaced, JSON is safe inside a script element, and no CSV cell starts a formula. */
void cs_value_put(struct cs_buf *buf, enum cs_format format, struct cs_value value);

/* A number as people read it, for use inside a sentence. */
struct cs_word {
    char text[40];
};
struct cs_word cs_word(struct cs_value value);
#define CS_WORD(value) (cs_word(value).text)

#endif
