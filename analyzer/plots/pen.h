/* What a canvas asks of cairo, in pixels. The library is loaded only here, when a pen is opened:
 * linking it would slow the start of every command. */
#ifndef CS_PEN_H
#define CS_PEN_H

#include "analyzer/plots/canvas.h"
#include "analyzer/plots/png.h"

struct cs_pen {
    /* A PNG's pen draws only text, into its raster. Others write their document to `out`. */
    void (*begin)(struct cs_pen *pen, struct cs_buf *out);
    int (*finish)(struct cs_pen *pen, struct cs_error *err);
    void (*close)(struct cs_pen *pen);

    double (*measure)(struct cs_pen *pen, enum cs_font font, const char *text);
    void (*write)(struct cs_pen *pen, enum cs_font font, uint8_t colour, struct cs_spot at,
                  const char *text);
    void (*fill)(struct cs_pen *pen, uint8_t colour, struct cs_box box);
    void (*stroke)(struct cs_pen *pen, uint8_t colour, struct cs_spot from, struct cs_spot to,
                   double width);
    void (*copy)(struct cs_pen *pen, struct cs_box box); /* that part of the raster, as an image */
};

/* The raster and the palette must outlive the pen. Fails without cairo, or without a font. */
struct cs_pen *cs_pen_open(enum cs_picture_format format, const struct cs_raster *raster,
                           const uint32_t *palette, double scale, struct cs_error *err);

#endif
