/* Wraps indexed pixels, deflated by zlib, in the chunks of a PNG. */
#ifndef CS_PNG_H
#define CS_PNG_H

#include "formats/base/bytes.h"

enum { CS_MOST_PIXELS = 8192 }; /* on a side */

/* One palette index a pixel. */
struct cs_raster {
    uint8_t *pixels;
    int width, height, stride;
};

/* Appends the file. `palette` has up to 256 of 0xRRGGBB. `comment` stands at the file's end. */
void cs_png_put(struct cs_buf *out, const struct cs_raster *raster, const uint32_t *palette,
                size_t colours, const char *comment);

#endif
