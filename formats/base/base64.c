#include "formats/base/base64.h"

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

static inline void put_group(uint8_t *to, const uint8_t *from)
{
    const unsigned bits = (unsigned)(from[0] << 16 | from[1] << 8 | from[2]);
#pragma GCC unroll 4
    for (unsigned k = 0; k < 4; k++)
        to[k] = (uint8_t)digits[bits >> (18 - 6 * k) & 63];
}

void cs_base64_put(struct cs_buf *text, const uint8_t *bytes, size_t size)
{
    const size_t whole = size / 3, rest = size % 3;
    uint8_t *to = cs_buf_room(text, 4 * whole + 4);
    if (!to)
        return;
    for (size_t i = 0; i < whole; i++)
        put_group(to + 4 * i, bytes + 3 * i);
    if (rest) {
        uint8_t last[3] = {0};
        memcpy(last, bytes + 3 * whole, rest);
        put_group(to + 4 * whole, last);
        memset(to + 4 * whole + rest + 1, '=', 3 - rest);
    }
    text->count += 4 * (whole + (rest > 0));
}

enum { STRAY = 64 };

/* Returns the digits' values ored together, which has STRAY if one of them is none. */
static inline unsigned get_group(uint8_t *to, const char *from, const uint8_t *values)
{
    unsigned bits = 0, all = 0;
#pragma GCC unroll 4
    for (size_t k = 0; k < 4; k++) {
        all |= values[(uint8_t)from[k]];
        bits = bits << 6 | values[(uint8_t)from[k]];
    }
#pragma GCC unroll 3
    for (size_t k = 0; k < 3; k++)
        to[k] = (uint8_t)(bits >> (16 - 8 * k));
    return all;
}

bool cs_base64_get(const char *text, struct cs_buf *bytes)
{
    const size_t length = strlen(text), groups = length / 4;
    uint8_t *to = cs_buf_room(bytes, 3 * groups + 1);
    if (!to || length % 4 || !length)
        return to && !length;
    uint8_t values[256];
    memset(values, STRAY, sizeof values);
    for (uint8_t i = 0; i < 64; i++)
        values[(uint8_t)digits[i]] = i;
    unsigned all = 0;
    for (size_t i = 0; i + 1 < groups; i++)
        all |= get_group(to + 3 * i, text + 4 * i, values);
    char last[4];
    size_t padding = 0;
    memcpy(last, text + length - 4, sizeof last);
    for (; padding < 2 && last[3 - padding] == '='; padding++)
        last[3 - padding] = digits[0];
    all |= get_group(to + 3 * (groups - 1), last, values);
    bytes->count += 3 * groups - padding;
    return !(all & STRAY);
}
