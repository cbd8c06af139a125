/* The part of a canvas that cairo draws: all of an SVG or PDF, and the text of a PNG. Lengths are
 * in pixels. The library is loaded on demand, since linking it would slow every command's start. */
#ifndef CS_PLOTS_CAIRO_H
#define CS_PLOTS_CAIRO_H

#include "analyzer/plots/canvas.h"
#include "analyzer/plots/png.h"

struct cs_cairo;

/* The raster and the palette must outlive the result, which cs_cairo_close() releases. Returns NULL
 * if the build or the host lacks cairo, or if the host has no font. */
struct cs_cairo *cs_cairo_open(enum cs_picture_format format, const struct cs_raster *raster,
                               const uint32_t *palette, double scale, struct cs_error *err);

/* In a build without cairo, opening always fails, and the functions below stay undefined. */
#ifdef CS_HAVE_CAIRO
#define CS_WITH_CAIRO
#else
#define CS_WITH_CAIRO __attribute__((weak))
#endif

CS_WITH_CAIRO void cs_cairo_close(struct cs_cairo *cairo);

/* These two enclose each picture. A PNG is drawn into the raster. An SVG or PDF is appended to
 * `out`, and is complete once finished. Finishing fails if any drawing has failed. */
CS_WITH_CAIRO void cs_cairo_begin(struct cs_cairo *cairo, struct cs_buf *out);
CS_WITH_CAIRO int cs_cairo_finish(struct cs_cairo *cairo, struct cs_error *err);

CS_WITH_CAIRO double cs_cairo_text_length(struct cs_cairo *cairo, enum cs_font font,
                                          const char *text);

/* Draws text whose baseline starts at `at`. */
CS_WITH_CAIRO void cs_cairo_text(struct cs_cairo *cairo, enum cs_font font, uint8_t colour,
                                 struct cs_point at, const char *text);

/* These three are for SVG and PDF only. The last embeds a part of the raster as an image. */
CS_WITH_CAIRO void cs_cairo_fill(struct cs_cairo *cairo, uint8_t colour, struct cs_box box);
CS_WITH_CAIRO void cs_cairo_stroke(struct cs_cairo *cairo, uint8_t colour, struct cs_point from,
                                   struct cs_point to, double width);
CS_WITH_CAIRO void cs_cairo_embed(struct cs_cairo *cairo, struct cs_box box);

#endif
