#include "analyzer/plots/canvas.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/plots/cairo.h"
#include "analyzer/report/value.h"
#include "formats/base/file.h"

#include <fcntl.h>
#include <math.h>
#include <unistd.h>

enum { MOST_VECTOR_CELLS = 64 * 64, FINGERPRINT_WITHIN = 96 };

struct cs_canvas {
    enum cs_picture_format format;
    double scale; /* pixels in a unit */
    struct cs_raster raster;
    uint32_t palette[CS_COLOURS];
    struct cs_cairo *cairo;
    struct cs_buf file, title;
};

const char *cs_picture_suffix(struct cs_picture_spec spec)
{
    return (const char *const[]){"png", "svg", "pdf"}[spec.format];
}

struct cs_canvas *cs_canvas_open(struct cs_picture_spec spec, struct cs_error *err)
{
    struct cs_canvas *c = CS_NEW(struct cs_canvas, 0);
    const int stride = (spec.width + 3) / 4 * 4; /* as cairo wants it */
    c->format = spec.format;
    c->scale = fmin((double)spec.width / CS_DEFAULT_PICTURE.width,
                    (double)spec.height / CS_DEFAULT_PICTURE.height);
    c->raster =
        (struct cs_raster){CS_NEW(uint8_t, stride * spec.height), spec.width, spec.height, stride};
    cs_palette(c->palette);
    if ((c->cairo = cs_cairo_open(c->format, &c->raster, c->palette, c->scale, err)))
        return c;
    cs_canvas_close(c);
    return NULL;
}

void cs_canvas_close(struct cs_canvas *c)
{
    if (!c)
        return;
    if (c->cairo)
        cs_cairo_close(c->cairo);
    cs_buf_free(&c->file);
    cs_buf_free(&c->title);
    free(c->raster.pixels);
    free(c);
}

struct cs_box cs_canvas_begin(struct cs_canvas *c, const char *title)
{
    const struct cs_box all = {0, 0, c->raster.width / c->scale, c->raster.height / c->scale};
    c->file.count = c->title.count = 0;
    cs_value_put(&c->title, CS_TEXT, cs_text(title));
    cs_cairo_begin(c->cairo, &c->file);
    cs_fill(c, CS_BACKGROUND, all);
    return all;
}

static struct cs_word fingerprint_text(uint64_t fingerprint)
{
    struct cs_word word;
    snprintf(word.text, sizeof word.text, "collscope %016" PRIx64, fingerprint);
    return word;
}

/* Inserts the text before the last `word` in the file, and frees the text. */
static void insert_before(struct cs_buf *file, const char *word, struct cs_buf *text)
{
    const size_t length = strlen(word);
    cs_xalloc_check(cs_buf_room(file, text->count) && !text->failed);
    for (size_t tail = length; tail <= file->count; tail++) {
        uint8_t *at = file->at + file->count - tail;
        if (memcmp(at, word, length) == 0) {
            memmove(at + text->count, at, tail);
            memcpy(at, text->at, text->count);
            file->count += text->count;
            break;
        }
    }
    cs_buf_free(text);
}

/* cairo writes letters as outlines, so this is the only text in an SVG. */
static void put_svg_title(struct cs_buf *out, const char *title)
{
    cs_buf_printf(out, "<title>");
    for (const char *at = title; *at; at++) {
        if (strchr("<>&", *at))
            cs_buf_printf(out, "&#%d;", *at);
        else if (!strncmp(at, "\xef\xbf\xbe", 3) || !strncmp(at, "\xef\xbf\xbf", 3))
            at += 2; /* XML forbids these two */
        else
            cs_put_bytes(out, at, 1);
    }
    cs_buf_printf(out, "</title>\n");
}

int cs_canvas_save(struct cs_canvas *c, const char *path, uint64_t fingerprint,
                   struct cs_error *err)
{
    struct cs_buf extra = {0};
    if (cs_cairo_finish(c->cairo, err) < 0)
        return cs_fail_in(err, "%s", path);
    if (c->format == CS_PNG) {
        cs_png_put(&c->file, &c->raster, c->palette, CS_COLOURS,
                   fingerprint_text(fingerprint).text);
    } else if (c->format == CS_SVG) {
        put_svg_title(&extra, cs_buf_text(&c->title));
        cs_buf_printf(&extra, "<!-- %s -->\n", fingerprint_text(fingerprint).text);
        insert_before(&c->file, "</svg>", &extra);
    } else {
        cs_buf_printf(&extra, "%% %s\n", fingerprint_text(fingerprint).text);
        insert_before(&c->file, "startxref", &extra);
    }
    cs_xalloc_check(!c->file.failed);
    return cs_write_file(path, c->file.at, c->file.count, err);
}

bool cs_picture_has_fingerprint(const char *path, uint64_t fingerprint)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return false;
    char tail[FINGERPRINT_WITHIN];
    const struct cs_word word = fingerprint_text(fingerprint);
    const bool found = lseek(fd, -FINGERPRINT_WITHIN, SEEK_END) >= 0 &&
                       read(fd, tail, sizeof tail) == FINGERPRINT_WITHIN &&
                       memmem(tail, sizeof tail, word.text, strlen(word.text));
    close(fd);
    return found;
}

uint32_t cs_canvas_fit(const struct cs_canvas *c, double length, uint64_t count)
{
    const uint64_t room = (uint64_t)fmax(length * c->scale / 2 - 1, 1);
    const uint64_t each = CS_MAX((count + room - 1) / room, 1);
    return (uint32_t)((count + each - 1) / each);
}

static int pixel_of(const struct cs_canvas *c, double units, int least, int most)
{
    const double pixel = units * c->scale + 0.5;
    return pixel > least ? (int)CS_MIN(pixel, most) : least;
}

/* Edges fall between pixels, so that they are sharp. */
static struct cs_box snapped(const struct cs_canvas *c, struct cs_box box)
{
    const int x = pixel_of(c, box.x, 0, c->raster.width - 1);
    const int y = pixel_of(c, box.y, 0, c->raster.height - 1);
    return (struct cs_box){x, y, pixel_of(c, box.x + box.width, x + 1, c->raster.width) - x,
                           pixel_of(c, box.y + box.height, y + 1, c->raster.height) - y};
}

static uint8_t *pixel_at(const struct cs_canvas *c, int x, int y)
{
    return c->raster.pixels + (size_t)y * c->raster.stride + x;
}

void cs_fill(struct cs_canvas *c, uint8_t colour, struct cs_box box)
{
    box = snapped(c, box);
    if (c->format != CS_PNG) {
        cs_cairo_fill(c->cairo, colour, box);
        return;
    }
    const size_t width = (size_t)box.width, stride = (size_t)c->raster.stride;
    uint8_t *to = pixel_at(c, (int)box.x, (int)box.y);
    for (int rows = (int)box.height; rows--; to += stride) {
        if (width > 3) /* bars are often too thin to be worth a call */
            memset(to, colour, width);
        else
            to[0] = to[width / 2] = to[width - 1] = colour;
    }
}

void cs_outline(struct cs_canvas *c, uint8_t colour, struct cs_box b)
{
    const double line = fmax(1, 1 / c->scale);
    cs_fill(c, colour, (struct cs_box){b.x - line, b.y - line, b.width + 2 * line, line});
    cs_fill(c, colour, (struct cs_box){b.x - line, b.y + b.height, b.width + 2 * line, line});
    cs_fill(c, colour, (struct cs_box){b.x - line, b.y, line, b.height});
    cs_fill(c, colour, (struct cs_box){b.x + b.width, b.y, line, b.height});
}

static double distance_to_line(struct cs_point at, struct cs_point from, struct cs_point to)
{
    const double dx = to.x - from.x, dy = to.y - from.y, x = at.x - from.x, y = at.y - from.y;
    const double foot = (x * dx + y * dy) / (dx * dx + dy * dy + 1e-9);
    const double along = CS_MIN(CS_MAX(foot, 0), 1), across = x - along * dx, down = y - along * dy;
    return sqrt(across * across + down * down); /* hypot() takes several times as long */
}

void cs_stroke(struct cs_canvas *c, uint8_t colour, struct cs_point from, struct cs_point to,
               double width)
{
    const struct cs_box near = snapped(
        c, (struct cs_box){fmin(from.x, to.x) - width, fmin(from.y, to.y) - width,
                           fabs(to.x - from.x) + 2 * width, fabs(to.y - from.y) + 2 * width});
    from = (struct cs_point){from.x * c->scale, from.y * c->scale};
    to = (struct cs_point){to.x * c->scale, to.y * c->scale};
    if (c->format != CS_PNG) {
        cs_cairo_stroke(c->cairo, colour, from, to, width * c->scale);
        return;
    }
    for (int y = (int)near.y; y < near.y + near.height; y++) {
        for (int x = (int)near.x; x < near.x + near.width; x++) {
            const double away = distance_to_line((struct cs_point){x + 0.5, y + 0.5}, from, to);
            const double tint = CS_MAX((away - width * c->scale / 2 + 0.5) * CS_TINTS + 0.5, 0);
            uint8_t *pixel = pixel_at(c, x, y);
            if (tint < (*pixel <= CS_FAINT ? CS_TINTS : 1))
                *pixel = (uint8_t)(colour + (int)tint);
        }
    }
}

static uint32_t edge_of(uint32_t cell, uint32_t cells, double pixels)
{
    return (2 * cell * (uint32_t)pixels + cells) / (2 * cells);
}

/* Each cell overlaps the next by a pixel; otherwise viewers show seams between them. */
static void fill_vector_cells(struct cs_canvas *c, struct cs_box box, const uint8_t *colours,
                              uint32_t columns, uint32_t rows)
{
    for (uint32_t row = 0; row < rows; row++, colours += columns) {
        const double y = edge_of(row, rows, box.height);
        const double bottom = fmin(edge_of(row + 1, rows, box.height) + 1, box.height);
        for (uint32_t first = 0, end; first < columns; first = end) {
            for (end = first + 1; end < columns && colours[end] == colours[first];)
                end++;
            const double x = edge_of(first, columns, box.width);
            const double right = fmin(edge_of(end, columns, box.width) + 1, box.width);
            cs_cairo_fill(c->cairo, colours[first],
                          (struct cs_box){box.x + x, box.y + y, right - x, bottom - y});
        }
    }
}

void cs_fill_cells(struct cs_canvas *c, struct cs_box box, const uint8_t *colours, uint32_t columns,
                   uint32_t rows)
{
    box = snapped(c, box);
    if (c->format != CS_PNG && columns * rows <= MOST_VECTOR_CELLS) {
        fill_vector_cells(c, box, colours, columns, rows);
        return;
    }
    const uint32_t width = (uint32_t)box.width;
    uint16_t column_of[CS_MOST_PIXELS] = {0};
    for (uint32_t column = 0, x = 0; column < columns; column++)
        for (const uint32_t end = edge_of(column + 1, columns, width); x < end; x++)
            column_of[x] = (uint16_t)column;
    for (uint32_t row = 0, y = 0; row < rows; row++, colours += columns) {
        const uint32_t end = edge_of(row + 1, rows, box.height);
        if (y == end)
            continue;
        uint8_t *first = pixel_at(c, (int)box.x, (int)(box.y + y));
        for (uint32_t x = 0; x < width; x++)
            first[x] = colours[column_of[x]];
        while (++y < end)
            memcpy(pixel_at(c, (int)box.x, (int)(box.y + y)), first, width);
    }
    if (c->format != CS_PNG)
        cs_cairo_embed(c->cairo, box);
}

double cs_text_length(struct cs_canvas *c, enum cs_font font, const char *text)
{
    return cs_cairo_text_length(c->cairo, font, text) / c->scale;
}

double cs_draw_text(struct cs_canvas *c, enum cs_font font, enum cs_align align, struct cs_point at,
                    const char *text)
{
    const double length = cs_text_length(c, font, text);
    const double back = length * align / 2, drop = 0.36 * cs_font_size(font);
    at = font == CS_FONT_UPWARD ? (struct cs_point){at.x + drop, at.y + back}
                                : (struct cs_point){at.x - back, at.y + drop};
    cs_cairo_text(c->cairo, font, font == CS_FONT_NOTE ? CS_MUTED + 1 : CS_FOREGROUND,
                  (struct cs_point){round(at.x * c->scale), round(at.y * c->scale)}, text);
    return length;
}

double cs_draw_text_within(struct cs_canvas *c, enum cs_font font, struct cs_point at, double room,
                           const char *text)
{
    char cut[400];
    size_t length = strnlen(text, sizeof cut - sizeof "...");
    strcpy(mempcpy(cut, text, length), text[length] ? "..." : ""); /* NOLINT: it fits */
    while (length && cs_text_length(c, font, cut) > room) {
        while (--length && (text[length] & 0xc0) == 0x80)
            ;
        memcpy(cut + length, "...", sizeof "...");
    }
    return cs_draw_text(c, font, CS_LEFT, at, cut);
}
