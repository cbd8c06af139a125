#include "analyzer/plots/chart.h"

#include <math.h>
#include <stdio.h>

enum { MARGIN = 20, TICK = 5, SWATCH = 11, KEY_INDENT = 16, LINE_HEIGHT = 18, WIDEST_BAR = 90 };

struct cs_box cs_chart_begin(struct cs_canvas *c, const char *title, const char *subtitle)
{
    const struct cs_box box = cs_inset(cs_canvas_begin(c, title), MARGIN, 72, MARGIN, 8);
    cs_draw_text_within(c, CS_FONT_TITLE, (struct cs_point){MARGIN, 26}, box.width, title);
    cs_draw_text_within(c, CS_FONT_PLAIN, (struct cs_point){MARGIN, 53}, box.width, subtitle);
    return box;
}

void cs_chart_empty(struct cs_canvas *c, struct cs_box box, const char *why)
{
    cs_draw_text(c, CS_FONT_NOTE, CS_MIDDLE,
                 (struct cs_point){box.x + box.width / 2, box.y + box.height / 2}, why);
}

static struct cs_path with_unit(const char *name, const struct cs_axis *axis)
{
    return *axis->unit ? cs_path("%s (%s)", name, axis->unit) : cs_path("%s", name);
}

void cs_chart_y_axis(struct cs_canvas *c, struct cs_box box, const struct cs_axis *axis,
                     const char *name)
{
    cs_draw_text(c, CS_FONT_PLAIN, CS_LEFT, (struct cs_point){box.x, box.y - 14},
                 with_unit(name, axis).text);
    for (const struct cs_tick *tick = axis->ticks; tick < axis->ticks + axis->count; tick++) {
        const double y = box.y + box.height * (1 - cs_axis_place(axis, tick->value));
        cs_draw_text(c, CS_FONT_NOTE, CS_RIGHT, (struct cs_point){box.x - 8, y}, tick->label.text);
        cs_fill(c, CS_FAINT, (struct cs_box){box.x, y, box.width, 1});
    }
    cs_fill(c, CS_MUTED, (struct cs_box){box.x - 1, box.y, 1, box.height + 1});
    cs_fill(c, CS_MUTED, (struct cs_box){box.x, box.y + box.height, box.width, 1});
}

static void tick_below(struct cs_canvas *c, struct cs_box box, double place, const char *label)
{
    const struct cs_point at = {box.x + box.width * place, box.y + box.height};
    cs_fill(c, CS_MUTED, (struct cs_box){at.x - 0.5, at.y, 1, TICK});
    cs_draw_text(c, CS_FONT_NOTE, CS_MIDDLE, (struct cs_point){at.x, at.y + 14}, label);
}

static void name_below(struct cs_canvas *c, struct cs_box box, const char *name)
{
    cs_draw_text(c, CS_FONT_PLAIN, CS_MIDDLE,
                 (struct cs_point){box.x + box.width / 2, box.y + box.height + 34}, name);
}

void cs_chart_x_axis(struct cs_canvas *c, struct cs_box box, const struct cs_axis *axis,
                     const char *name)
{
    for (const struct cs_tick *tick = axis->ticks; tick < axis->ticks + axis->count; tick++)
        tick_below(c, box, cs_axis_place(axis, tick->value), tick->label.text);
    if (name)
        name_below(c, box, with_unit(name, axis).text);
}

struct cs_endpoints cs_all_ranks(const struct cs_defs *defs)
{
    static const struct cs_comm everyone = {.group = CS_NONE};
    return (struct cs_endpoints){defs, &everyone, (uint32_t)defs->ranks.count};
}

static uint32_t rank_of(const struct cs_endpoints *p, uint32_t index)
{
    return p->comm->group == CS_NONE ? index : cs_comm_rank(p->defs, p->comm, index);
}

struct cs_word cs_endpoint_name(const struct cs_endpoints *p, uint32_t index)
{
    if (p->comm)
        return cs_word(cs_id(rank_of(p, index)));
    struct cs_word word;
    const char *host = p->defs->hosts.at[index];
    const int length = (int)(*host > '9' ? strcspn(host, ".") : strlen(host)), most = 16;
    snprintf(word.text, sizeof word.text, "%.*s", CS_MIN(length, most),
             host + CS_MAX(length - most, 0)); /* hosts differ at the end of their short names */
    return word;
}

uint32_t cs_endpoint_host(const struct cs_endpoints *p, uint32_t index)
{
    return p->comm ? p->defs->ranks.at[rank_of(p, index)].host : index;
}

void cs_chart_endpoints(struct cs_canvas *c, struct cs_box box, const struct cs_endpoints *p,
                        bool down, const char *name)
{
    const double longest =
        fmax(cs_text_length(c, CS_FONT_NOTE, cs_endpoint_name(p, p->count - 1).text),
             cs_text_length(c, CS_FONT_NOTE, cs_endpoint_name(p, p->count / 2).text));
    const double labels = down ? box.height / (2 * LINE_HEIGHT) : box.width / (longest + 20);
    uint32_t every = 1;
    while (every * labels < p->count)
        every *= 2;
    for (uint32_t i = 0; i < p->count; i += every) {
        const double place = (i + 0.5) / p->count, y = box.y + box.height * place;
        if (down) {
            cs_fill(c, CS_MUTED, (struct cs_box){box.x - TICK, y - 0.5, TICK, 1});
            cs_draw_text(c, CS_FONT_NOTE, CS_RIGHT, (struct cs_point){box.x - 8, y},
                         cs_endpoint_name(p, i).text);
        } else {
            tick_below(c, box, place, cs_endpoint_name(p, i).text);
        }
    }
    if (name && down)
        cs_draw_text(c, CS_FONT_UPWARD, CS_MIDDLE,
                     (struct cs_point){box.x - longest - 24, box.y + box.height / 2}, name);
    else if (name)
        name_below(c, box, name);
}

void cs_chart_key(struct cs_canvas *c, struct cs_point at, uint8_t colour, const char *text)
{
    const struct cs_box swatch = {at.x, at.y - SWATCH / 2.0, SWATCH, SWATCH};
    cs_fill(c, colour, swatch);
    if (colour == CS_BACKGROUND)
        cs_outline(c, CS_MUTED, swatch);
    cs_draw_text(c, CS_FONT_NOTE, CS_LEFT, (struct cs_point){at.x + KEY_INDENT, at.y}, text);
}

static double highest(const double *values, uint64_t from, uint64_t to)
{
    double most = 0;
    for (uint64_t i = from; i < to; i++)
        most = values[i] > most ? values[i] : most;
    return most;
}

static void draw_layer(struct cs_canvas *c, struct cs_box box, const struct cs_axis *axis,
                       const struct cs_layer *layer, uint32_t count)
{
    const uint64_t columns = cs_canvas_fit(c, box.width, count);
    const double pitch = box.width / (double)columns,
                 gap = pitch < 5 ? 0 : fmax(pitch / 5, pitch - WIDEST_BAR);
    for (uint64_t i = 0; i < columns; i++) {
        const double top = highest(layer->tops, i * count / columns, (i + 1) * count / columns);
        const double height = fmax(box.height * cs_axis_place(axis, top), 1);
        const struct cs_box bar = {box.x + (double)i * pitch + gap / 2, box.y + box.height - height,
                                   pitch - gap, height};
        if (top > 0)
            cs_fill(c, layer->colour, bar);
        if (top > axis->high * (1 + 1e-9))
            cs_fill(c, CS_FOREGROUND, (struct cs_box){bar.x, box.y - 3, bar.width, 3});
    }
}

/* Marks the places of unknown bars below the axis, where the marks cannot be mistaken for bars.
 * Returns whether there are any. */
static bool mark_unknown(struct cs_canvas *c, struct cs_box box, const struct cs_bars *bars)
{
    const double pitch = box.width / bars->count;
    bool any = false;
    for (uint32_t first = 0, end; first < bars->count; first = end + 1) {
        for (end = first; end < bars->count && bars->layers[0].tops[end] < 0;)
            end++;
        if (end > first)
            cs_fill(c, CS_RED,
                    (struct cs_box){box.x + first * pitch, box.y + box.height + 1,
                                    fmax((end - first) * pitch, 1), 4});
        any = any || end > first;
    }
    return any;
}

/* Draws a key that ends at *right, and moves that to the left of it. */
static void add_key(struct cs_canvas *c, struct cs_box box, double *right, uint8_t colour,
                    const char *name)
{
    *right -= cs_text_length(c, CS_FONT_NOTE, name) + KEY_INDENT;
    cs_chart_key(c, (struct cs_point){*right, box.y - 14}, colour, name);
    *right -= 12;
}

void cs_chart_bars(struct cs_canvas *c, struct cs_box box, const struct cs_bars *bars)
{
    double most = 0, right = box.x + box.width;
    for (size_t i = 0; i < CS_MOST_LAYERS; i++)
        if (bars->layers[i].tops)
            most = fmax(most, highest(bars->layers[i].tops, 0, bars->count));
    const struct cs_axis axis =
        cs_axis_linear(bars->quantity, 0, bars->limit > 0 ? bars->limit : most,
                       (unsigned)fmin(fmax(box.height / 24, 4), 6), bars->limit <= 0);
    cs_chart_y_axis(c, box, &axis, bars->name);
    for (size_t i = CS_MOST_LAYERS; i--;) {
        const struct cs_layer *layer = &bars->layers[i];
        if (layer->tops)
            draw_layer(c, box, &axis, layer, bars->count);
        if (layer->tops && layer->name)
            add_key(c, box, &right, layer->colour, layer->name);
    }
    if (bars->layers[0].tops && mark_unknown(c, box, bars))
        add_key(c, box, &right, CS_RED, "unknown");
}
