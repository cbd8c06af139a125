/* A picture being drawn, in any format. Lengths are in units of which a picture has at least 1280
 * across and 800 down, whatever its pixels. One canvas serves any number of pictures. */
#ifndef CS_CANVAS_H
#define CS_CANVAS_H

#include "analyzer/plots/palette.h"
#include "formats/base/error.h"

enum cs_picture_format { CS_PNG, CS_SVG, CS_PDF };

struct cs_paper {
    enum cs_picture_format format;
    int width, height; /* in pixels, or points */
};
#define CS_DEFAULT_PAPER ((struct cs_paper){CS_PNG, 1280, 800})

/* "png" */
const char *cs_paper_suffix(struct cs_paper paper);

struct cs_spot {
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

/* NULL without cairo or a font. */
struct cs_canvas *cs_canvas_open(struct cs_paper paper, struct cs_error *err);

/* Accepts NULL. */
void cs_canvas_close(struct cs_canvas *canvas);

/* Starts a blank picture, and returns all of it. It must be saved before the next. */
struct cs_box cs_canvas_begin(struct cs_canvas *canvas, const char *title);

/* Writes the file whole or not at all. `mark` is for cs_picture_has_mark(). */
int cs_canvas_save(struct cs_canvas *canvas, const char *path, uint64_t mark, struct cs_error *err);

/* Whether the file is a picture that was saved with this mark. */
bool cs_picture_has_mark(const char *path, uint64_t mark);

/* How many of `count` things to show along a length, so that each gets two pixels or more. */
uint32_t cs_canvas_fit(const struct cs_canvas *canvas, double length, uint64_t count);

/* Covers at least one pixel. */
void cs_fill(struct cs_canvas *canvas, uint8_t colour, struct cs_box box);
void cs_outline(struct cs_canvas *canvas, uint8_t colour, struct cs_box box);

/* A line with round ends, in a colour that has tints. */
void cs_stroke(struct cs_canvas *canvas, uint8_t colour, struct cs_spot from, struct cs_spot to,
               double width);

/* Fills the box with a grid of colours, given row by row from the top. */
void cs_fill_cells(struct cs_canvas *canvas, struct cs_box box, const uint8_t *colours,
                   uint32_t columns, uint32_t rows);

/* Text stands on blank paper, centred on `at` across its direction. Returns its length. */
double cs_write(struct cs_canvas *canvas, enum cs_font font, enum cs_align align, struct cs_spot at,
                const char *text);

/* The same from the left, cut short to fit `room`. */
double cs_write_within(struct cs_canvas *canvas, enum cs_font font, struct cs_spot at, double room,
                       const char *text);
double cs_text_length(struct cs_canvas *canvas, enum cs_font font, const char *text);

#endif
