/* A picture being drawn, in any format. Lengths are in units of which a picture has at least 1280
 * across and 800 down, whatever its pixels. One canvas serves any number of pictures. */
#ifndef CS_CANVAS_H
#define CS_CANVAS_H

#include "analyzer/plots/palette.h"
#include "formats/base/error.h"

enum cs_picture_format { CS_PNG, CS_SVG, CS_PDF };

struct cs_picture_spec {
    enum cs_picture_format format;
    int width, height; /* in pixels, or points */
};
#define CS_DEFAULT_PICTURE ((struct cs_picture_spec){CS_PNG, 1280, 800})

/* Returns the suffix of the file names, such as "png". */
const char *cs_picture_suffix(struct cs_picture_spec spec);

struct cs_point {
    double x, y;
};

struct cs_box {
    double x, y, width, height;
};

enum cs_font { CS_FONT_PLAIN, CS_FONT_NOTE, CS_FONT_TITLE, CS_FONT_UPWARD, CS_FONTS };
enum cs_align { CS_LEFT, CS_MIDDLE, CS_RIGHT };

static inline double cs_font_size(enum cs_font font)
{
    return font == CS_FONT_TITLE ? 20 : font == CS_FONT_NOTE ? 13 : 15;
}

struct cs_canvas;

/* Returns NULL if cairo or a font is missing. A canvas is for one thread at a time, and canvases
 * share nothing. Release it with cs_canvas_close(). */
struct cs_canvas *cs_canvas_open(struct cs_picture_spec spec, struct cs_error *err);

/* Releases the canvas, which may be NULL. */
void cs_canvas_close(struct cs_canvas *canvas);

/* Starts a blank picture and returns its whole area. Save it before starting the next. */
struct cs_box cs_canvas_begin(struct cs_canvas *canvas, const char *title);

/* Writes the file whole or not at all. The file records `fingerprint`, a hash of what
 * the picture was drawn from. */
int cs_canvas_save(struct cs_canvas *canvas, const char *path, uint64_t fingerprint,
                   struct cs_error *err);

/* Tells whether the file is a picture that was saved with this fingerprint. */
bool cs_picture_has_fingerprint(const char *path, uint64_t fingerprint);

/* Returns how many cells to draw for `count` items along a length, so that each cell gets at least
 * two pixels. */
uint32_t cs_canvas_fit(const struct cs_canvas *canvas, double length, uint64_t count);

/* Fills the box, or draws a line around it. Even the smallest box covers a pixel. */
void cs_fill(struct cs_canvas *canvas, uint8_t colour, struct cs_box box);
void cs_outline(struct cs_canvas *canvas, uint8_t colour, struct cs_box box);

/* Draws a line with round ends. The colour must be one that has tints. */
void cs_stroke(struct cs_canvas *canvas, uint8_t colour, struct cs_point from, struct cs_point to,
               double width);

/* Fills the box with a grid of colours, given row by row from the top. */
void cs_fill_cells(struct cs_canvas *canvas, struct cs_box box, const uint8_t *colours,
                   uint32_t columns, uint32_t rows);

/* Draws text, centred on `at` across its direction, and returns its length. In a PNG, the area
 * under it must still be blank. */
double cs_draw_text(struct cs_canvas *canvas, enum cs_font font, enum cs_align align,
                    struct cs_point at, const char *text);

/* Does the same from the left, but shortens the text with "..." to fit `room`. */
double cs_draw_text_within(struct cs_canvas *canvas, enum cs_font font, struct cs_point at,
                           double room, const char *text);
double cs_text_length(struct cs_canvas *canvas, enum cs_font font, const char *text);

#endif
