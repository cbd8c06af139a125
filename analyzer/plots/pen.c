#include "analyzer/plots/pen.h"

#ifdef CS_HAVE_CAIRO

#include "analyzer/base/optional.h"
#include "analyzer/base/xalloc.h"
#include "formats/base/map.h"

#include <cairo-pdf.h>
#include <cairo-svg.h>
#include <math.h>

/* clang-format off */
#define FUNCTIONS(X) \
    X(create) X(destroy) X(status) X(status_to_string) X(surface_destroy) \
    X(surface_finish) X(surface_status) X(surface_flush) X(surface_mark_dirty) \
    X(image_surface_create_for_data) X(image_surface_create) X(image_surface_get_data) \
    X(svg_surface_create_for_stream) X(pdf_surface_create_for_stream) X(set_source_rgba) \
    X(set_source_surface) X(get_source) X(pattern_set_filter) X(rectangle) X(fill) X(move_to) \
    X(line_to) X(stroke) X(set_line_width) X(set_line_cap) X(toy_font_face_create) \
    X(font_face_destroy) X(font_options_create) X(font_options_destroy) \
    X(font_options_set_antialias) X(font_options_set_hint_style) X(font_options_set_hint_metrics) \
    X(scaled_font_create) X(scaled_font_destroy) X(scaled_font_get_type) \
    X(scaled_font_text_to_glyphs) X(scaled_font_glyph_extents) X(glyph_free) X(set_scaled_font) \
    X(show_glyphs)
/* clang-format on */

#define AS_MEMBER(name) __typeof__(cairo_##name) *(name);
static struct {
    FUNCTIONS(AS_MEMBER)
} cairo;

enum { MOST_GLYPHS = 512, ADVANCE_STEPS = 256 };

struct font {
    cairo_scaled_font_t *scaled;
    struct cs_map glyphs; /* from a character's bytes to its index << 32 | its advance */
};

struct pen {
    struct cs_pen base;
    enum cs_picture_format format;
    const struct cs_raster *raster;
    const uint32_t *palette;
    struct font fonts[CS_FONTS];
    cairo_surface_t *surface;
    cairo_t *context;
};

static int load_library(struct cs_error *err)
{
#define AS_NAME(name) "cairo_" #name,
    static const char *const names[] = {FUNCTIONS(AS_NAME) NULL};
    return cs_optional_load("libcairo.so.2", names, &cairo,
                            "pictures need the package libcairo2 (or cairo)", err);
}

static cairo_scaled_font_t *create_font(enum cs_font font, double scale, bool hinted)
{
    const double size = scale * cs_font_size(font);
    const cairo_matrix_t plain = {.xx = 1, .yy = 1};
    const cairo_matrix_t matrix = font == CS_FONT_UPWARD ? (cairo_matrix_t){.yx = -size, .xy = size}
                                                         : (cairo_matrix_t){.xx = size, .yy = size};
    cairo_font_face_t *face = cairo.toy_font_face_create(
        "sans-serif", CAIRO_FONT_SLANT_NORMAL,
        font == CS_FONT_TITLE ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_font_options_t *options = cairo.font_options_create();
    cairo.font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo.font_options_set_hint_style(options,
                                      hinted ? CAIRO_HINT_STYLE_FULL : CAIRO_HINT_STYLE_NONE);
    cairo.font_options_set_hint_metrics(options,
                                        hinted ? CAIRO_HINT_METRICS_ON : CAIRO_HINT_METRICS_OFF);
    cairo_scaled_font_t *scaled = cairo.scaled_font_create(face, &matrix, &plain, options);
    cairo.font_options_destroy(options);
    cairo.font_face_destroy(face);
    return scaled;
}

/* 0 if the bytes are no character of the font. */
static uint64_t look_up(const struct font *font, const char *text, int length)
{
    cairo_glyph_t *glyphs = NULL;
    cairo_text_extents_t extents;
    int count = 0;
    uint64_t glyph = 0;
    if (!cairo.scaled_font_text_to_glyphs(font->scaled, 0, 0, text, length, &glyphs, &count, NULL,
                                          NULL, NULL) &&
        count == 1 && glyphs->index) {
        cairo.scaled_font_glyph_extents(font->scaled, glyphs, 1, &extents);
        glyph = (uint64_t)glyphs->index << 32 |
                (uint32_t)(hypot(extents.x_advance, extents.y_advance) * ADVANCE_STEPS);
    }
    cairo.glyph_free(glyphs);
    return glyph;
}

/* Takes one character. One that cannot be drawn, or is not UTF-8, becomes a question mark. */
static uint64_t next_glyph(struct font *font, const char **text)
{
    const char *first = (*text)++;
    uint64_t key = (uint8_t)*first;
    while ((*first & 0x80) && (**text & 0xc0) == 0x80 && *text - first < 4)
        key = key << 8 | (uint8_t) * (*text)++;
    uint64_t *glyph = cs_xalloc(cs_map_at(&font->glyphs, key, 0));
    if (!*glyph)
        *glyph = look_up(font, first, (int)(*text - first)) ?: look_up(font, "?", 1);
    return *glyph;
}

static double advance_of(uint64_t glyph)
{
    return (double)(uint32_t)glyph / ADVANCE_STEPS;
}

static double measure(struct cs_pen *base, enum cs_font font, const char *text)
{
    double width = 0;
    while (*text)
        width += advance_of(next_glyph(&((struct pen *)base)->fonts[font], &text));
    return width;
}

/* A PNG's surface has only alpha, which serves as the index into the palette. The greys come
 * first there, so that cairo's smoothing of letters picks the right ones. */
static cairo_t *dipped(struct cs_pen *base, uint8_t colour)
{
    const struct pen *pen = (struct pen *)base;
    const uint32_t rgb = pen->palette[colour];
    cairo.set_source_rgba(pen->context, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0,
                          (rgb & 255) / 255.0, pen->format == CS_PNG ? colour / 255.0 : 1);
    return pen->context;
}

static void write_text(struct cs_pen *base, enum cs_font font, uint8_t colour, struct cs_spot at,
                       const char *text)
{
    struct pen *pen = (struct pen *)base;
    cairo_glyph_t glyphs[MOST_GLYPHS];
    int count = 0;
    while (*text && count < MOST_GLYPHS) {
        const uint64_t glyph = next_glyph(&pen->fonts[font], &text);
        glyphs[count++] = (cairo_glyph_t){glyph >> 32, at.x, at.y};
        if (font == CS_FONT_UPWARD)
            at.y -= advance_of(glyph);
        else
            at.x += advance_of(glyph);
    }
    if (pen->format == CS_PNG)
        cairo.surface_mark_dirty(pen->surface);
    cairo.set_scaled_font(pen->context, pen->fonts[font].scaled);
    cairo.show_glyphs(dipped(base, colour), glyphs, count);
    if (pen->format == CS_PNG)
        cairo.surface_flush(pen->surface);
}

static void fill(struct cs_pen *base, uint8_t colour, struct cs_box box)
{
    cairo_t *context = dipped(base, colour);
    cairo.rectangle(context, box.x, box.y, box.width, box.height);
    cairo.fill(context);
}

static void stroke(struct cs_pen *base, uint8_t colour, struct cs_spot from, struct cs_spot to,
                   double width)
{
    cairo_t *context = dipped(base, colour);
    cairo.set_line_width(context, width);
    cairo.set_line_cap(context, CAIRO_LINE_CAP_ROUND);
    cairo.move_to(context, from.x, from.y);
    cairo.line_to(context, to.x + 0.01, to.y); /* some viewers drop a line without length */
    cairo.stroke(context);
}

static void copy(struct cs_pen *base, struct cs_box box)
{
    const struct pen *pen = (struct pen *)base;
    const int width = (int)box.width, height = (int)box.height, stride = pen->raster->stride;
    const uint8_t *from = pen->raster->pixels + (int)box.y * stride + (int)box.x;
    cairo_surface_t *image = cairo.image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    uint32_t *to = cs_xalloc(cairo.image_surface_get_data(image));
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            *to++ = pen->palette[from[y * stride + x]];
    cairo.surface_mark_dirty(image);
    cairo.set_source_surface(pen->context, image, box.x, box.y);
    cairo.pattern_set_filter(cairo.get_source(pen->context), CAIRO_FILTER_NEAREST);
    cairo.rectangle(pen->context, box.x, box.y, width, height);
    cairo.fill(pen->context);
    cairo.surface_destroy(image);
}

static cairo_status_t append(void *out, const unsigned char *bytes, unsigned size)
{
    cs_put_bytes(out, bytes, size);
    return ((struct cs_buf *)out)->failed ? CAIRO_STATUS_NO_MEMORY : CAIRO_STATUS_SUCCESS;
}

static void begin(struct cs_pen *base, struct cs_buf *out)
{
    struct pen *pen = (struct pen *)base;
    const struct cs_raster *r = pen->raster;
    if (pen->format == CS_PNG)
        pen->surface = cairo.image_surface_create_for_data(r->pixels, CAIRO_FORMAT_A8, r->width,
                                                           r->height, r->stride);
    else if (pen->format == CS_SVG)
        pen->surface = cairo.svg_surface_create_for_stream(append, out, r->width, r->height);
    else
        pen->surface = cairo.pdf_surface_create_for_stream(append, out, r->width, r->height);
    pen->context = cairo.create(pen->surface);
}

static int finish(struct cs_pen *base, struct cs_error *err)
{
    struct pen *pen = (struct pen *)base;
    cairo_status_t status = cairo.status(pen->context);
    cairo.destroy(pen->context);
    cairo.surface_finish(pen->surface);
    status = status ? status : cairo.surface_status(pen->surface);
    cairo.surface_destroy(pen->surface);
    return status ? cs_fail(err, "cairo: %s", cairo.status_to_string(status)) : 0;
}

static void close_pen(struct cs_pen *base)
{
    struct pen *pen = (struct pen *)base;
    for (enum cs_font font = 0; font < CS_FONTS; font++) {
        cairo.scaled_font_destroy(pen->fonts[font].scaled);
        cs_map_free(&pen->fonts[font].glyphs);
    }
    free(pen);
}

struct cs_pen *cs_pen_open(enum cs_picture_format format, const struct cs_raster *raster,
                           const uint32_t *palette, double scale, struct cs_error *err)
{
    if (load_library(err) < 0)
        return NULL;
    struct pen *pen = CS_NEW(struct pen, 0);
    *pen = (struct pen){.base = {begin, finish, close_pen, measure, write_text, fill, stroke, copy},
                        .format = format,
                        .raster = raster,
                        .palette = palette};
    for (enum cs_font font = 0; font < CS_FONTS; font++)
        pen->fonts[font].scaled = create_font(font, scale, format == CS_PNG);
    /* Where it finds no font, cairo puts in a crude one of its own, as a user font. */
    const struct font *plain = &pen->fonts[CS_FONT_PLAIN];
    if (cairo.scaled_font_get_type(plain->scaled) != CAIRO_FONT_TYPE_USER && look_up(plain, "0", 1))
        return &pen->base;
    close_pen(&pen->base);
    cs_error_set(err, false,
                 "this host has no font for the labels: install fonts-dejavu-core, "
                 "or copy a .ttf file into ~/.local/share/fonts");
    return NULL;
}

#else

struct cs_pen *cs_pen_open(CS_UNUSED enum cs_picture_format format,
                           CS_UNUSED const struct cs_raster *raster,
                           CS_UNUSED const uint32_t *palette, CS_UNUSED double scale,
                           struct cs_error *err)
{
    cs_error_set(err, false,
                 "this build draws no pictures: install libcairo2-dev (or cairo-devel), "
                 "and run make again");
    return NULL;
}

#endif
