/* Writing a PNG: indexed pixels, deflated by zlib, in five chunks.
 *
 * The libraries are slower at this, and it takes most of the 3.3 ms that a picture of a call on 64
 * ranks costs. This file needs 2.4 ms of processor time for it, libpng 1.6 with the same filter and
 * zlib settings needs 2.9 ms, and cairo 1.16, which writes only true colour, needs 39 ms. */
#ifndef CS_PNG_H
#define CS_PNG_H

#include "formats/base/bytes.h"

enum { CS_MOST_PIXELS = 8192 }; /* on a side */

/* Each pixel is one index into the palette. Rows start `stride` bytes apart. */
struct cs_raster {
    uint8_t *pixels;
    int width, height, stride;
};

/* Appends the whole file to `out`. `palette` has up to 256 colours as 0xRRGGBB. `comment` goes into
 * the last chunk with content, so that it can be found from the end of the file. */
void cs_png_put(struct cs_buf *out, const struct cs_raster *raster, const uint32_t *palette,
                size_t colours, const char *comment);

#endif
