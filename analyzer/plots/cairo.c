#include "analyzer/plots/cairo.h"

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
struct library {
    FUNCTIONS(AS_MEMBER)
};

enum { MOST_GLYPHS = 512, ADVANCE_STEPS = 256 };

struct font {
    cairo_scaled_font_t *scaled;
    struct cs_map glyphs; /* from a character's bytes to its index << 32 | its advance */
};

struct cs_cairo {
    struct library lib;
    enum cs_picture_format format;
    const struct cs_raster *raster;
    const uint32_t *palette;
    struct font fonts[CS_FONTS];
    cairo_surface_t *surface;
    cairo_t *context;
};

static cairo_scaled_font_t *create_font(const struct cs_cairo *cairo, enum cs_font font,
                                        double scale, bool hinted)
{
    const double size = scale * cs_font_size(font);
    const cairo_matrix_t plain = {.xx = 1, .yy = 1};
    const cairo_matrix_t matrix = font == CS_FONT_UPWARD ? (cairo_matrix_t){.yx = -size, .xy = size}
                                                         : (cairo_matrix_t){.xx = size, .yy = size};
    cairo_font_face_t *face = cairo->lib.toy_font_face_create(
        "sans-serif", CAIRO_FONT_SLANT_NORMAL,
        font == CS_FONT_TITLE ? CAIRO_FONT_WEIGHT_BOLD : CAIRO_FONT_WEIGHT_NORMAL);
    cairo_font_options_t *options = cairo->lib.font_options_create();
    cairo->lib.font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
    cairo->lib.font_options_set_hint_style(options,
                                           hinted ? CAIRO_HINT_STYLE_FULL : CAIRO_HINT_STYLE_NONE);
    cairo->lib.font_options_set_hint_metrics(options, hinted ? CAIRO_HINT_METRICS_ON
                                                             : CAIRO_HINT_METRICS_OFF);
    cairo_scaled_font_t *scaled = cairo->lib.scaled_font_create(face, &matrix, &plain, options);
    cairo->lib.font_options_destroy(options);
    cairo->lib.font_face_destroy(face);
    return scaled;
}

/* Returns the character's index << 32 | its advance, or 0 if the font lacks it. */
static uint64_t look_up(const struct cs_cairo *cairo, const struct font *font, const char *text,
                        int length)
{
    cairo_glyph_t *glyphs = NULL;
    cairo_text_extents_t extents;
    int count = 0;
    uint64_t glyph = 0;
    if (!cairo->lib.scaled_font_text_to_glyphs(font->scaled, 0, 0, text, length, &glyphs, &count,
                                               NULL, NULL, NULL) &&
        count == 1 && glyphs->index) {
        cairo->lib.scaled_font_glyph_extents(font->scaled, glyphs, 1, &extents);
        glyph = (uint64_t)glyphs->index << 32 |
                (uint32_t)(hypot(extents.x_advance, extents.y_advance) * ADVANCE_STEPS);
    }
    cairo->lib.glyph_free(glyphs);
    return glyph;
}

/* Takes one character. One that cannot be drawn, or is not UTF-8, becomes a question mark. */
static uint64_t next_glyph(const struct cs_cairo *cairo, struct font *font, const char **text)
{
    const char *first = (*text)++;
    uint64_t key = (uint8_t)*first;
    while ((*first & 0x80) && (**text & 0xc0) == 0x80 && *text - first < 4)
        key = key << 8 | (uint8_t) * (*text)++;
    uint64_t *glyph = cs_xalloc(cs_map_at(&font->glyphs, key, 0));
    if (!*glyph)
        *glyph = look_up(cairo, font, first, (int)(*text - first)) ?: look_up(cairo, font, "?", 1);
    return *glyph;
}

static double advance_of(uint64_t glyph)
{
    return (double)(uint32_t)glyph / ADVANCE_STEPS;
}

double cs_cairo_text_length(struct cs_cairo *cairo, enum cs_font font, const char *text)
{
    double width = 0;
    while (*text)
        width += advance_of(next_glyph(cairo, &cairo->fonts[font], &text));
    return width;
}

/* A PNG's surface has only alpha, which serves as the index into the palette. The greys come
 * first there, so that cairo's smoothing of letters picks the right ones. */
static cairo_t *use_colour(struct cs_cairo *cairo, uint8_t colour)
{
    const uint32_t rgb = cairo->palette[colour];
    cairo->lib.set_source_rgba(cairo->context, (rgb >> 16) / 255.0, (rgb >> 8 & 255) / 255.0,
                               (rgb & 255) / 255.0, cairo->format == CS_PNG ? colour / 255.0 : 1);
    return cairo->context;
}

void cs_cairo_text(struct cs_cairo *cairo, enum cs_font font, uint8_t colour, struct cs_point at,
                   const char *text)
{
    cairo_glyph_t glyphs[MOST_GLYPHS];
    int count = 0;
    while (*text && count < MOST_GLYPHS) {
        const uint64_t glyph = next_glyph(cairo, &cairo->fonts[font], &text);
        glyphs[count++] = (cairo_glyph_t){glyph >> 32, at.x, at.y};
        if (font == CS_FONT_UPWARD)
            at.y -= advance_of(glyph);
        else
            at.x += advance_of(glyph);
    }
    if (cairo->format == CS_PNG)
        cairo->lib.surface_mark_dirty(cairo->surface);
    cairo->lib.set_scaled_font(cairo->context, cairo->fonts[font].scaled);
    cairo->lib.show_glyphs(use_colour(cairo, colour), glyphs, count);
    if (cairo->format == CS_PNG)
        cairo->lib.surface_flush(cairo->surface);
}

void cs_cairo_fill(struct cs_cairo *cairo, uint8_t colour, struct cs_box box)
{
    cairo_t *context = use_colour(cairo, colour);
    cairo->lib.rectangle(context, box.x, box.y, box.width, box.height);
    cairo->lib.fill(context);
}

void cs_cairo_stroke(struct cs_cairo *cairo, uint8_t colour, struct cs_point from,
                     struct cs_point to, double width)
{
    cairo_t *context = use_colour(cairo, colour);
    cairo->lib.set_line_width(context, width);
    cairo->lib.set_line_cap(context, CAIRO_LINE_CAP_ROUND);
    cairo->lib.move_to(context, from.x, from.y);
    cairo->lib.line_to(context, to.x + 0.01, to.y); /* some viewers drop a line without length */
    cairo->lib.stroke(context);
}

void cs_cairo_embed(struct cs_cairo *cairo, struct cs_box box)
{
    const int width = (int)box.width, height = (int)box.height, stride = cairo->raster->stride;
    const uint8_t *from = cairo->raster->pixels + (int)box.y * stride + (int)box.x;
    cairo_surface_t *image = cairo->lib.image_surface_create(CAIRO_FORMAT_RGB24, width, height);
    uint32_t *to = cs_xalloc(cairo->lib.image_surface_get_data(image));
    for (int y = 0; y < height; y++)
        for (int x = 0; x < width; x++)
            *to++ = cairo->palette[from[y * stride + x]];
    cairo->lib.surface_mark_dirty(image);
    cairo->lib.set_source_surface(cairo->context, image, box.x, box.y);
    cairo->lib.pattern_set_filter(cairo->lib.get_source(cairo->context), CAIRO_FILTER_NEAREST);
    cairo->lib.rectangle(cairo->context, box.x, box.y, width, height);
    cairo->lib.fill(cairo->context);
    cairo->lib.surface_destroy(image);
}

static cairo_status_t append(void *out, const unsigned char *bytes, unsigned size)
{
    cs_put_bytes(out, bytes, size);
    return ((struct cs_buf *)out)->failed ? CAIRO_STATUS_NO_MEMORY : CAIRO_STATUS_SUCCESS;
}

void cs_cairo_begin(struct cs_cairo *cairo, struct cs_buf *out)
{
    const struct cs_raster *r = cairo->raster;
    if (cairo->format == CS_PNG)
        cairo->surface = cairo->lib.image_surface_create_for_data(r->pixels, CAIRO_FORMAT_A8,
                                                                  r->width, r->height, r->stride);
    else if (cairo->format == CS_SVG)
        cairo->surface = cairo->lib.svg_surface_create_for_stream(append, out, r->width, r->height);
    else
        cairo->surface = cairo->lib.pdf_surface_create_for_stream(append, out, r->width, r->height);
    cairo->context = cairo->lib.create(cairo->surface);
}

int cs_cairo_finish(struct cs_cairo *cairo, struct cs_error *err)
{
    cairo_status_t status = cairo->lib.status(cairo->context);
    cairo->lib.destroy(cairo->context);
    cairo->lib.surface_finish(cairo->surface);
    status = status ? status : cairo->lib.surface_status(cairo->surface);
    cairo->lib.surface_destroy(cairo->surface);
    return status ? cs_fail(err, "cairo: %s", cairo->lib.status_to_string(status)) : 0;
}

void cs_cairo_close(struct cs_cairo *cairo)
{
    for (enum cs_font font = 0; font < CS_FONTS; font++) {
        cairo->lib.scaled_font_destroy(cairo->fonts[font].scaled);
        cs_map_free(&cairo->fonts[font].glyphs);
    }
    free(cairo);
}

struct cs_cairo *cs_cairo_open(enum cs_picture_format format, const struct cs_raster *raster,
                               const uint32_t *palette, double scale, struct cs_error *err)
{
#define AS_NAME(name) "cairo_" #name,
    static const char *const names[] = {FUNCTIONS(AS_NAME) NULL};
    struct library lib;
    if (cs_optional_load("libcairo.so.2", names, &lib,
                         "pictures need the package libcairo2 (or cairo)", err) < 0)
        return NULL;
    struct cs_cairo *cairo = CS_NEW(struct cs_cairo, 0);
    *cairo = (struct cs_cairo){.lib = lib, .format = format, .raster = raster, .palette = palette};
    for (enum cs_font font = 0; font < CS_FONTS; font++)
        cairo->fonts[font].scaled = create_font(cairo, font, scale, format == CS_PNG);
    /* Where it finds no font, cairo puts in a crude one of its own, as a user font. */
    const struct font *plain = &cairo->fonts[CS_FONT_PLAIN];
    if (cairo->lib.scaled_font_get_type(plain->scaled) != CAIRO_FONT_TYPE_USER &&
        look_up(cairo, plain, "0", 1))
        return cairo;
    cs_cairo_close(cairo);
    cs_error_set(err, false,
                 "this host has no font for the labels: install fonts-dejavu-core, "
                 "or copy a .ttf file into ~/.local/share/fonts");
    return NULL;
}

#else

struct cs_cairo *cs_cairo_open(CS_UNUSED enum cs_picture_format format,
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
