/* Writing and reading byte strings: numbers, texts and blobs. doc/format.md has the encodings.
 * A fault sticks to the buffer or cursor, so callers test `failed` once, at the end. */
#ifndef CS_BYTES_H
#define CS_BYTES_H

#include "formats/base/array.h"

#include <endian.h>
#include <stdarg.h>
#include <string.h>

/* A growing byte string. A zeroed one is empty. */
struct cs_buf {
    uint8_t *at;
    size_t count, room;
    bool failed; /* memory ran out */
};

/* A read position in bytes that someone else owns. After a fault it yields zeros. */
struct cs_cursor {
    const uint8_t *at, *end;
    bool failed; /* the data ended early or held a value out of range */
};

enum { CS_NUMBER_MAX = 9 }; /* bytes that writing one number may touch */

void cs_buf_free(struct cs_buf *buf);

/* The end of the buffer with room for `size` more bytes, or NULL. The caller advances `count`. */
static inline uint8_t *cs_buf_room(struct cs_buf *buf, size_t size)
{
    if (CS_RESERVE(*buf, buf->count + size))
        return buf->at + buf->count;
    buf->failed = true;
    return NULL;
}

static inline void cs_put_bytes(struct cs_buf *buf, const void *bytes, size_t size)
{
    uint8_t *to = cs_buf_room(buf, size);
    if (to && size) {
        memcpy(to, bytes, size);
        buf->count += size;
    }
}

/* Stores a number and returns its end. The length is in the first byte, so that neither side
 * branches per byte. */
static inline uint8_t *cs_number_store(uint8_t *to, uint64_t value)
{
    if (CS_UNLIKELY(value >> 56)) {
        *to = 0;
        value = htole64(value);
        memcpy(to + 1, &value, 8);
        return to + 9;
    }
    const unsigned extra = (unsigned)(63 - __builtin_clzll(value | 1)) * 37 >> 8; /* bits / 7 */
    value = htole64((value << 1 | 1) << extra);
    memcpy(to, &value, 8);
    return to + extra + 1;
}

static inline void cs_put(struct cs_buf *buf, uint64_t value)
{
    uint8_t *to = cs_buf_room(buf, CS_NUMBER_MAX);
    if (to)
        buf->count = (size_t)(cs_number_store(to, value) - buf->at);
}

static inline uint64_t cs_zigzag(int64_t value)
{
    return (uint64_t)value << 1 ^ (value < 0 ? UINT64_MAX : 0);
}

static inline void cs_put_signed(struct cs_buf *buf, int64_t value)
{
    cs_put(buf, cs_zigzag(value));
}

/* A reference that may be CS_NONE. */
static inline void cs_put_ref(struct cs_buf *buf, uint32_t ref)
{
    cs_put(buf, (uint32_t)(ref + 1));
}

/* Bytes behind their length. */
void cs_put_blob(struct cs_buf *buf, const void *bytes, size_t size);

/* A struct that has nothing but uint64_t members, as that many numbers. */
void cs_put_numbers(struct cs_buf *buf, const void *numbers, size_t size);
void cs_get_numbers(struct cs_cursor *in, void *numbers, size_t size);

/* NULL is written as the empty text. */
void cs_put_text(struct cs_buf *buf, const char *text);

/* Appends plain characters, and keeps a NUL behind them that `count` leaves out. */
void cs_buf_printf(struct cs_buf *buf, const char *format, ...) CS_PRINTF(2, 3);
void cs_buf_vprintf(struct cs_buf *buf, const char *format, va_list list) CS_PRINTF(2, 0);

/* Appends a number in decimal, behind `before` unless that is 0. Several times faster than printf.
 */
static inline void cs_put_decimal(struct cs_buf *buf, char before, uint64_t number)
{
    char digits[24], *at = digits + sizeof digits;
    do
        *--at = (char)('0' + number % 10);
    while (number /= 10);
    if (before)
        *--at = before;
    cs_put_bytes(buf, at, (size_t)(digits + sizeof digits - at));
}

/* The buffer as a C string, valid until it changes. */
const char *cs_buf_text(struct cs_buf *buf);

static inline struct cs_cursor cs_cursor_over(const void *bytes, size_t size)
{
    const uint8_t *at = bytes ? bytes : "";
    return (struct cs_cursor){at, at + (bytes ? size : 0), false};
}

static inline struct cs_cursor cs_cursor_of(const struct cs_buf *buf)
{
    return cs_cursor_over(buf->at, buf->count);
}

static inline size_t cs_left(const struct cs_cursor *in)
{
    return (size_t)(in->end - in->at);
}

/* Marks the cursor failed and empties it. Returns 0. */
static inline uint64_t cs_cursor_fail(struct cs_cursor *in)
{
    in->failed = true;
    in->at = in->end;
    return 0;
}

static inline uint64_t cs_get(struct cs_cursor *in)
{
    uint64_t word = 0;
    const size_t left = cs_left(in);
    if (CS_LIKELY(left >= 8))
        memcpy(&word, in->at, 8);
    else
        for (size_t i = 0; i < left; i++)
            word |= htole64((uint64_t)in->at[i] << 8 * i);
    word = le64toh(word);
    const unsigned size = (unsigned)__builtin_ctzll(word | 256) + 1;
    if (CS_UNLIKELY(size > left))
        return cs_cursor_fail(in);
    in->at += size;
    if (CS_LIKELY(size <= 8))
        return word << ((64 - 8 * size) & 63) >> ((64 - 7 * size) & 63);
    memcpy(&word, in->at - 8, 8);
    return le64toh(word);
}

static inline int64_t cs_get_signed(struct cs_cursor *in)
{
    const uint64_t value = cs_get(in);
    return (int64_t)(value >> 1 ^ -(value & 1));
}

/* A number below `limit`; any other fails the cursor. */
static inline uint32_t cs_get_below(struct cs_cursor *in, uint64_t limit)
{
    const uint64_t value = cs_get(in);
    return (uint32_t)(value < limit && value <= UINT32_MAX ? value : cs_cursor_fail(in));
}

/* A reference below `limit`, or CS_NONE. */
static inline uint32_t cs_get_ref(struct cs_cursor *in, uint64_t limit)
{
    return cs_get_below(in, limit + 1) - 1;
}

/* A number of items that follow, of at least one byte each: safe to allocate for. */
static inline uint32_t cs_get_count(struct cs_cursor *in)
{
    return cs_get_below(in, cs_left(in));
}

/* The next `size` bytes. */
static inline struct cs_cursor cs_get_bytes(struct cs_cursor *in, uint64_t size)
{
    if (size > cs_left(in))
        size = cs_cursor_fail(in);
    in->at += size;
    return (struct cs_cursor){in->at - size, in->at, in->failed};
}

static inline struct cs_cursor cs_get_blob(struct cs_cursor *in)
{
    return cs_get_bytes(in, cs_get(in));
}

/* Points into the cursor's bytes; "" after a fault. */
const char *cs_get_text(struct cs_cursor *in);

#endif
