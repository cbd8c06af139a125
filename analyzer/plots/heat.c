#include "analyzer/plots/heat.h"

#include "analyzer/base/xalloc.h"

#include <math.h>

enum { BAR_GAP = 14, BAR_WIDTH = 14, BAR_ROOM = 96, LEAST_HOST_WIDTH = 12, LOG_BEYOND = 32 };

void cs_heat_start(struct cs_heat *h, const struct cs_canvas *c, struct cs_box box, uint32_t width,
                   uint32_t height)
{
    h->width = width;
    h->height = height;
    h->columns = cs_canvas_fit(c, box.width, width);
    h->rows = cs_canvas_fit(c, box.height, height);
    h->least = UINT64_MAX;
    h->most = 0;
    h->gaps = h->filtered = false;
    const size_t cells = h->cells.count = (size_t)h->columns * h->rows;
    cs_xalloc_check(CS_RESERVE(h->cells, cells) && CS_RESERVE(h->colours, cells) &&
                    CS_RESERVE(h->column_of, width));
    memset(h->cells.at, 0, cells * sizeof *h->cells.at);
    for (uint64_t x = 0; x < width; x++)
        h->column_of.at[x] = (uint32_t)(x * h->columns / width);
}

void cs_heat_free(struct cs_heat *h)
{
    free(h->cells.at);
    free(h->column_of.at);
    free(h->colours.at);
}

static float *cells_of(const struct cs_heat *h, uint32_t row)
{
    return h->cells.at + (uint64_t)row * h->rows / h->height * h->columns;
}

void cs_heat_set(struct cs_heat *h, uint32_t row, const struct cs_span *runs, size_t count)
{
    float *cells = cells_of(h, row);
    const uint32_t *column_of = h->column_of.at;
    uint64_t least = h->least;
    for (const struct cs_span *run = runs; run < runs + count; run++) {
        if (!run->bytes)
            continue;
        least = CS_MIN(least, run->bytes);
        if (run->bytes > h->most) {
            h->most = run->bytes;
            h->most_row = row;
            h->most_column = run->first;
        }
        const float value = (float)run->bytes;
        const uint32_t last = column_of[run->first + run->count - 1];
        for (uint32_t x = column_of[run->first]; x <= last; x++)
            cells[x] = CS_MAX(cells[x], value);
    }
    h->least = least;
}

void cs_heat_unknown(struct cs_heat *h, uint32_t row)
{
    float *cells = cells_of(h, row);
    for (uint32_t x = 0; x < h->columns; x++)
        cells[x] = cells[x] > 0 ? cells[x] : -1;
    h->gaps = true;
}

static void colour_cells(struct cs_heat *h, const struct cs_axis *axis)
{
    const float low = axis->log ? log2f((float)axis->low) : 0;
    const float high = axis->log ? log2f((float)axis->high) : (float)axis->high;
    const float steps = CS_RAMP_STEPS / (high - low), limit = (float)axis->high * 1.00001F;
    const float *cells = h->cells.at;
    uint8_t *colours = h->colours.at, colour = CS_BACKGROUND;
    float known = 0;
    for (size_t i = 0, count = h->cells.count; i < count; colours[i++] = colour) {
        if (cells[i] == known)
            continue;
        known = cells[i];
        if (known <= 0 || known > limit) {
            colour = known > 0 ? CS_RED : known < 0 ? CS_GREY : CS_BACKGROUND;
        } else {
            const int step = (int)(((axis->log ? log2f(known) : known) - low) * steps);
            colour = (uint8_t)(CS_RAMP + CS_MIN(CS_MAX(step, 0), CS_RAMP_STEPS - 1));
        }
    }
}

static void draw_bar(const struct cs_heat *h, struct cs_canvas *c, struct cs_box map,
                     const struct cs_axis *axis)
{
    const bool over = (double)h->most > axis->high * 1.00001;
    const struct cs_box bar = {map.x + map.width + BAR_GAP, map.y + 22 * over, BAR_WIDTH,
                               map.height - 22 * (1 + over + h->gaps) - 8};
    uint8_t ramp[CS_RAMP_STEPS];
    for (size_t i = 0; i < CS_RAMP_STEPS; i++)
        ramp[i] = (uint8_t)(CS_COLOURS - 1 - i);
    cs_fill_cells(c, bar, ramp, 1, CS_RAMP_STEPS);
    for (const struct cs_tick *tick = axis->ticks; tick < axis->ticks + axis->count; tick++) {
        const double y = bar.y + (bar.height - 1) * (1 - cs_axis_place(axis, tick->value));
        cs_fill(c, CS_MUTED, (struct cs_box){bar.x + BAR_WIDTH, y, 4, 1});
        cs_draw_text(c, CS_FONT_NOTE, CS_LEFT, (struct cs_point){bar.x + BAR_WIDTH + 7, y},
                     tick->value > 0 ? cs_path("%s %s", tick->label.text, axis->unit).text : "> 0");
    }
    const struct cs_point below = {bar.x + 1, bar.y + bar.height + 23};
    cs_chart_key(c, below, CS_BACKGROUND, " 0");
    if (h->gaps)
        cs_chart_key(c, (struct cs_point){below.x, below.y + 22}, CS_GREY,
                     h->filtered ? " left out" : " unknown");
    if (over)
        cs_chart_key(c, (struct cs_point){below.x, map.y + 5}, CS_RED, " more");
}

/* Whether a linear scale would make much of the map look alike. */
static bool is_skewed(const struct cs_heat *h)
{
    const float small = (float)h->most / LOG_BEYOND;
    uint32_t nonzero = 0, large = 0;
    for (size_t i = 0; i < h->cells.count; i++) {
        nonzero += h->cells.at[i] > 0;
        large += h->cells.at[i] > small;
    }
    return 3 * large < 2 * nonzero;
}

void cs_heat_draw(struct cs_heat *h, struct cs_canvas *c, struct cs_box box,
                  enum cs_quantity quantity, struct cs_heat_scale scale)
{
    const double most = (double)(scale.most ? scale.most : h->most);
    const double least = fmin((double)(scale.most ? scale.least : h->least), most);
    bool log = scale.colouring == CS_COLOUR_LOG;
    if (scale.colouring == CS_COLOUR_AUTO && least > 0 && most > LOG_BEYOND * least)
        log = scale.most || is_skewed(h);
    struct cs_axis axis = log ? cs_axis_log(quantity, least, most, 10)
                              : cs_axis_linear(quantity, 0, most, 8, !scale.most);
    if (scale.most && most > axis.low) {
        axis.high = most;
        axis.count -= axis.ticks[axis.count - 1].value > most;
    }
    colour_cells(h, &axis);
    cs_fill_cells(c, box, h->colours.at, h->columns, h->rows);
    cs_outline(c, CS_MUTED, box);
    draw_bar(h, c, box, &axis);
}

struct cs_box cs_matrix_box(struct cs_box space, double label_room)
{
    struct cs_box box = cs_inset(space, label_room, 40, BAR_ROOM, 84);
    box.width = box.height = floor(fmin(box.width, box.height));
    return box;
}

static uint32_t host_end(const struct cs_endpoints *p, uint32_t first)
{
    const uint32_t host = cs_endpoint_host(p, first);
    while (++first < p->count && cs_endpoint_host(p, first) == host)
        ;
    return first;
}

/* A strip above the matrix changes shade with the host. Lines cross the matrix where they leave it
 * legible. Returns what the caption says of them. */
static const char *draw_hosts(struct cs_canvas *c, struct cs_box box, const struct cs_endpoints *p)
{
    uint32_t blocks = 0;
    for (uint32_t first = 0; first < p->count; first = host_end(p, first))
        blocks++;
    if (cs_canvas_fit(c, box.width, blocks) < blocks)
        return "hosts change too often to mark";
    const bool lines = blocks * LEAST_HOST_WIDTH <= box.width;
    const struct cs_endpoints hosts = {.defs = p->defs};
    const uint8_t line = blocks > 8 ? CS_FAINT : CS_GREY;
    double free_from = 0;
    for (uint32_t first = 0, block = 0, end; first < p->count; first = end, block++) {
        end = host_end(p, first);
        const double from = box.width * first / p->count, to = box.width * end / p->count;
        cs_fill(c, block % 2 ? CS_GREY - 1 : CS_MUTED - 1,
                (struct cs_box){box.x + from, box.y - 8, to - from, 5});
        if (lines && first) {
            cs_fill(c, line, (struct cs_box){box.x + from, box.y, 1, box.height});
            cs_fill(c, line, (struct cs_box){box.x, box.y + from, box.width, 1});
        }
        if (from < free_from)
            continue;
        const struct cs_word name = cs_endpoint_name(&hosts, cs_endpoint_host(p, first));
        free_from = from + cs_text_length(c, CS_FONT_NOTE, name.text) + 16;
        if (free_from - 16 <= box.width)
            cs_draw_text(c, CS_FONT_NOTE, CS_LEFT, (struct cs_point){box.x + from, box.y - 19},
                         name.text);
    }
    return blocks == 1 ? "one host" : lines ? "lines separate hosts" : "the strip marks hosts";
}

static void frame_largest(const struct cs_heat *h, struct cs_canvas *c, struct cs_box box)
{
    const uint64_t row = (uint64_t)h->most_row * h->rows / h->height;
    const double x = box.x + box.width * (h->column_of.at[h->most_column] + 0.5) / h->columns;
    const double y = box.y + box.height * ((double)row + 0.5) / h->rows;
    for (int reach = 7; reach <= 8; reach++)
        cs_outline(c, CS_RED, (struct cs_box){x - reach, y - reach, 2 * reach, 2 * reach});
}

void cs_heat_draw_matrix(struct cs_heat *h, struct cs_canvas *c, struct cs_box box,
                         const struct cs_endpoints *p, struct cs_heat_scale scale)
{
    cs_heat_draw(h, c, box, CS_SIZE, scale);
    cs_chart_endpoints(c, box, p, false, p->comm ? "Receiving rank" : "Receiving host");
    cs_chart_endpoints(c, box, p, true, p->comm ? "Sending rank" : "Sending host");
    const char *hosts = p->comm ? draw_hosts(c, box, p) : NULL;
    const bool shrunk = h->columns<h->width, peaked = h->most> h->least;
    const bool framed = peaked && box.width / h->columns < 6;
    if (framed)
        frame_largest(h, c, box);
    struct cs_path caption = cs_path("No bytes");
    if (peaked)
        caption =
            cs_path("Largest%s: %s from %s to %s", framed ? " (framed)" : "",
                    cs_amount(CS_SIZE, (double)h->most).text, cs_endpoint_name(p, h->most_row).text,
                    cs_endpoint_name(p, h->most_column).text);
    else if (h->most)
        caption = cs_path("Each coloured pair: %s", cs_amount(CS_SIZE, (double)h->most).text);
    struct cs_point at = {box.x, box.y + box.height + 58};
    cs_draw_text_within(
        c, CS_FONT_NOTE, at, box.width + BAR_ROOM,
        cs_path("%s%s%s.", caption.text, hosts ? "; " : "", hosts ? hosts : "").text);
    const uint32_t each = (h->width + h->columns - 1) / h->columns;
    at.y += 17;
    if (shrunk)
        cs_draw_text(c, CS_FONT_NOTE, CS_LEFT, at,
                     cs_path("A cell shows the largest of up to %u × %u pairs.", each, each).text);
}
