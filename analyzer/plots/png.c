#include "analyzer/plots/png.h"

#include "analyzer/base/xalloc.h"

#include <zlib.h>

static void put_be32(struct cs_buf *out, uint32_t value)
{
    value = htobe32(value);
    cs_put_bytes(out, &value, sizeof value);
}

static void subtract(uint8_t *restrict to, const uint8_t *row, const uint8_t *above, size_t width)
{
    enum { BLOCK = 16 }; /* at -O2, gcc vectorizes only a loop of known length */
    size_t x = 0;
    for (; x + BLOCK <= width; x += BLOCK)
        for (size_t i = 0; i < BLOCK; i++)
            to[x + i] = (uint8_t)(row[x + i] - above[x + i]);
    for (; x < width; x++)
        to[x] = (uint8_t)(row[x] - above[x]);
}

/* Charts are mostly flat, so a row less the one above is mostly runs. Looking for those alone is
 * both quicker and tighter here than deflate's level 1. */
static void put_pixels(struct cs_buf *out, const struct cs_raster *raster)
{
    enum { FILTER_UP = 2, MEMORY_LEVEL = 8 };
    static const uint8_t zeros[CS_MOST_PIXELS];
    uint8_t line[1 + CS_MOST_PIXELS] = {FILTER_UP};
    const size_t width = (size_t)raster->width;
    z_stream z = {0};
    cs_xalloc_check(deflateInit2(&z, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS, MEMORY_LEVEL, Z_RLE) ==
                    Z_OK);
    z.avail_out = (uInt)deflateBound(&z, (width + 1) * raster->height);
    z.next_out = cs_xalloc(cs_buf_room(out, z.avail_out));
    for (int y = 0; y < raster->height; y++) {
        const uint8_t *row = raster->pixels + (size_t)y * raster->stride;
        subtract(line + 1, row, y ? row - raster->stride : zeros, width);
        z.next_in = line;
        z.avail_in = (uInt)width + 1;
        deflate(&z, Z_NO_FLUSH);
    }
    cs_xalloc_check(deflate(&z, Z_FINISH) == Z_STREAM_END);
    out->count += z.total_out;
    deflateEnd(&z);
}

static size_t begin_chunk(struct cs_buf *out, const char *type)
{
    put_be32(out, 0);
    cs_put_bytes(out, type, 4);
    return out->count;
}

static void end_chunk(struct cs_buf *out, size_t start)
{
    cs_xalloc_check(!out->failed);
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
