/* The pixels are one deflate block with the fixed codes of RFC 1951, section 3.2.6. */
#include "analyzer/plots/png.h"

#include "analyzer/cli/need.h"

#include <zlib.h>

enum { LEAST_MATCH = 3, MOST_MATCH = 258, END_OF_BLOCK = 256, SYMBOLS = 286 };

struct code {
    uint32_t bits, length;
};

struct codes {
    struct code symbols[SYMBOLS], matches[MOST_MATCH + 1];
};

struct stream {
    uint8_t *to;
    uint64_t bits;
    uint32_t held;
};

static struct code reversed(uint32_t value, uint32_t length)
{
    struct code code = {0, length};
    for (uint32_t i = 0; i < length; i++)
        code.bits |= (value >> i & 1) << (length - 1 - i);
    return code;
}

static struct code joined(struct code first, struct code second)
{
    return (struct code){first.bits | second.bits << first.length, first.length + second.length};
}

/* Lengths and distances are a symbol and extra bits; 2^`fine` symbols share a power of two. */
static uint32_t split(uint32_t value, uint32_t fine, struct code *extra)
{
    const uint32_t length = value >> fine ? 31 - (uint32_t)__builtin_clz(value) - fine : 0;
    *extra = (struct code){value & ((1U << length) - 1), length};
    return (length << fine) + (value >> length);
}

static struct code distance_code(uint32_t distance)
{
    struct code extra;
    const uint32_t symbol = split(distance - 1, 1, &extra);
    return joined(reversed(symbol, 5), extra);
}

static const struct codes *fixed_codes(void)
{
    static _Thread_local struct codes codes;
    if (codes.symbols[0].length)
        return &codes;
    for (uint32_t i = 0; i < SYMBOLS; i++)
        codes.symbols[i] = i < 144   ? reversed(0x30 + i, 8)
                           : i < 256 ? reversed(0x190 + i - 144, 9)
                           : i < 280 ? reversed(i - 256, 7)
                                     : reversed(0xc0 + i - 280, 8);
    for (uint32_t length = LEAST_MATCH; length < MOST_MATCH; length++) {
        struct code extra;
        const uint32_t symbol = END_OF_BLOCK + 1 + split(length - LEAST_MATCH, 2, &extra);
        codes.matches[length] = joined(codes.symbols[symbol], extra);
    }
    codes.matches[MOST_MATCH] = codes.symbols[SYMBOLS - 1];
    return &codes;
}

static inline void emit(struct stream *s, struct code code)
{
    s->bits |= (uint64_t)code.bits << s->held;
    s->held += code.length;
    const uint64_t word = htole64(s->bits);
    memcpy(s->to, &word, sizeof word);
    s->to += s->held / 8;
    s->bits >>= s->held & ~7U;
    s->held %= 8;
}

static inline uint32_t common_length(const uint8_t *a, const uint8_t *b, uint32_t most)
{
    uint32_t n = 0;
    for (uint64_t x, y; n + 8 <= most; n += 8) {
        memcpy(&x, a + n, 8);
        memcpy(&y, b + n, 8);
        if (x != y)
            return n + (uint32_t)__builtin_ctzll(le64toh(x ^ y)) / 8;
    }
    while (n < most && a[n] == b[n])
        n++;
    return n;
}

/* Adler-32 is two sums: of the bytes, and of each byte times its distance from the end. A row's
 * sums are the last row's plus what differs, so repeats of the row above cost nothing. */
struct sums {
    int64_t plain, weighted;
};

static inline void add_changes(struct sums *sums, const uint8_t *row, const uint8_t *above,
                               uint32_t from, uint32_t to, uint32_t width)
{
    for (uint32_t x = from; x < to; x++) {
        sums->plain += row[x] - above[x];
        sums->weighted += (int64_t)(row[x] - above[x]) * (width - x);
    }
}

struct deflater {
    struct stream stream;
    const struct codes *codes;
    struct code left, up;
    struct sums row;
};

/* For the first row, `above` holds zeros and must not be referred to. */
static void put_row(struct deflater *d, const uint8_t *row, const uint8_t *above, uint32_t width,
                    bool first)
{
    struct stream s = d->stream;
    struct sums sums = d->row;
    const struct codes *codes = d->codes;
    emit(&s, codes->symbols[0]); /* no filter */
    for (uint32_t x = 0, step; x < width; x += step) {
        const uint32_t most = CS_MIN(width - x, MOST_MATCH);
        const uint32_t up = first ? 0 : common_length(row + x, above + x, most);
        const uint32_t left = x ? common_length(row + x, row + x - 1, most) : 0;
        step = CS_MAX(up, left);
        if (step < LEAST_MATCH) {
            step = 1;
            emit(&s, codes->symbols[row[x]]);
        } else {
            emit(&s, joined(codes->matches[step], left == step ? d->left : d->up));
        }
        add_changes(&sums, row, above, x + up, x + step, width);
    }
    d->stream = s;
    d->row = sums;
}

static void put_be32(struct cs_buf *out, uint32_t value)
{
    value = htobe32(value);
    cs_put_bytes(out, &value, sizeof value);
}

static void put_pixels(struct cs_buf *out, const struct cs_raster *raster)
{
    enum { ADLER_BASE = 65521 };
    static const uint8_t zeros[CS_MOST_PIXELS];
    const uint32_t width = (uint32_t)raster->width;
    struct deflater d = {
        .codes = fixed_codes(), .left = distance_code(1), .up = distance_code(width + 1)};
    d.stream.to = cs_need(cs_buf_room(out, (size_t)(width + 1) * raster->height * 2 + 32));
    emit(&d.stream, (struct code){0x0178, 16}); /* zlib's header */
    emit(&d.stream, (struct code){3, 3});       /* the last block, with fixed codes */
    int64_t low = 1, high = 0;
    for (int y = 0; y < raster->height; y++) {
        const uint8_t *row = raster->pixels + (size_t)y * raster->stride;
        put_row(&d, row, y ? row - raster->stride : zeros, width, !y);
        high = (high + low * (width + 1) + d.row.weighted) % ADLER_BASE;
        low = (low + d.row.plain) % ADLER_BASE;
    }
    emit(&d.stream, d.codes->symbols[END_OF_BLOCK]);
    out->count = (size_t)(d.stream.to - out->at) + (d.stream.held > 0);
    put_be32(out, (uint32_t)(high << 16 | low));
}

static size_t begin_chunk(struct cs_buf *out, const char *type)
{
    put_be32(out, 0);
    cs_put_bytes(out, type, 4);
    return out->count;
}

static void end_chunk(struct cs_buf *out, size_t start)
{
    cs_must(!out->failed);
    const uint32_t size = (uint32_t)(out->count - start), stored = htobe32(size);
    memcpy(out->at + start - 8, &stored, sizeof stored);
    put_be32(out, (uint32_t)crc32(0, out->at + start - 4, size + 4));
}

void cs_png_put(struct cs_buf *out, const struct cs_raster *raster, const uint32_t *palette,
                size_t colours, const char *comment)
{
    cs_put_bytes(out, "\x89PNG\r\n\x1a\n", 8);
    size_t start = begin_chunk(out, "IHDR");
    put_be32(out, (uint32_t)raster->width);
    put_be32(out, (uint32_t)raster->height);
    cs_put_bytes(out, (const uint8_t[]){8, 3, 0, 0, 0}, 5); /* 8 bits, indexed */
    end_chunk(out, start);
    start = begin_chunk(out, "PLTE");
    for (size_t i = 0; i < colours; i++)
        cs_put_bytes(out, (const uint8_t[]){palette[i] >> 16, palette[i] >> 8, palette[i]}, 3);
    end_chunk(out, start);
    start = begin_chunk(out, "IDAT");
    put_pixels(out, raster);
    end_chunk(out, start);
    start = begin_chunk(out, "tEXt");
    cs_put_bytes(out, "Comment", sizeof "Comment");
    cs_put_bytes(out, comment, strlen(comment));
    end_chunk(out, start);
    end_chunk(out, begin_chunk(out, "IEND"));
}
