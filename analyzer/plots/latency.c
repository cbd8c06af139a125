#include "analyzer/plots/latency.h"

#include "analyzer/plots/chart.h"
#include "formats/base/file.h"

#include <math.h>

enum { KEY_WIDTH = 340, KEY_PITCH = 24 };

struct figure {
    const struct cs_latency_plot *plot;
    struct cs_canvas *canvas;
    struct cs_box box;
    struct cs_axis across, up;
};

static void choose_axes(struct figure *f)
{
    double least = INFINITY, most = 0;
    CS_EACH (curve, f->plot->curves) {
        CS_EACH (point, curve->points) {
            least = fmin(least, point->ns);
            most = fmax(most, point->ns);
        }
    }
    f->up = cs_axis_log(CS_TIME, least, most, CS_MOST_TICKS - 4);
    f->across = cs_axis_log(CS_SIZE, (double)f->plot->least_bytes, (double)f->plot->most_bytes, 10);
    f->across.low /= 1.3;
    f->across.high *= 1.3;
    if (!f->plot->most_bytes)
        f->across = (struct cs_axis){-1, 1, .unit = "", .count = 1, .ticks = {{0, {"0"}}}};
}

/* The baseline is black. Once the colours have run out, lines are dotted. */
static void draw_segment(const struct figure *f, size_t series, struct cs_point from,
                         struct cs_point to)
{
    const bool baseline = f->plot->curves.at[series].baseline;
    const size_t nth = baseline ? 0 : series - f->plot->curves.at->baseline;
    const uint8_t colour = baseline ? CS_BLACK : cs_hue(nth);
    const size_t reuse = nth / CS_HUES;
    const int dots = reuse ? (int)(hypot(to.x - from.x, to.y - from.y) / (6.0 * (double)reuse)) : 0;
    if (!reuse)
        cs_stroke(f->canvas, colour, from, to, baseline ? 3 : 2);
    for (int i = 0; i < dots; i++) {
        const struct cs_point at = {from.x + (to.x - from.x) * i / dots,
                                    from.y + (to.y - from.y) * i / dots};
        cs_stroke(f->canvas, colour, at, at, 3);
    }
    cs_stroke(f->canvas, colour, to, to, 7);
}

static struct cs_point position_of(const struct figure *f, const struct cs_latency_point *point)
{
    return cs_chart_point(f->box, &f->across, &f->up, (double)point->bytes, point->ns);
}

static void draw_series(const struct figure *f, size_t series)
{
    const struct cs_latency_curve *curve = &f->plot->curves.at[series];
    CS_EACH (point, curve->points)
        draw_segment(f, series, position_of(f, point == curve->points.at ? point : point - 1),
                     position_of(f, point));
    const struct cs_point key = {f->box.x + f->box.width + 60,
                                 f->box.y + KEY_PITCH * (double)(series + 1)};
    draw_segment(f, series, (struct cs_point){key.x - 36, key.y}, key);
    cs_draw_text_within(f->canvas, CS_FONT_NOTE, (struct cs_point){key.x + 12, key.y},
                        KEY_WIDTH - 60, curve->name);
}

static void frame(struct cs_canvas *c, struct cs_point at)
{
    cs_outline(c, CS_FOREGROUND, (struct cs_box){at.x - 7, at.y - 7, 14, 14});
}

static void draw(struct figure *f)
{
    const struct cs_latency_plot *plot = f->plot;
    const struct cs_box space =
        cs_chart_begin(f->canvas,
                       cs_path("%s on %u ranks, %u host%s", plot->collective, plot->ranks,
                               plot->hosts, cs_plural(plot->hosts))
                           .text,
                       "Median time of one call on its slowest rank, for each algorithm");

    if (!plot->curves.count) {
        cs_chart_empty(f->canvas, space, "No algorithm could be timed.");
        return;
    }
    choose_axes(f);
    f->box = cs_inset(space, 70, 36, KEY_WIDTH, 50);
    cs_chart_y_axis(f->canvas, f->box, &f->up, "Latency");
    cs_chart_x_axis(f->canvas, f->box, &f->across, "Bytes for each peer");
    for (size_t series = plot->curves.count; series--;)
        draw_series(f, series);
    CS_EACH (curve, plot->curves)
        CS_EACH (point, curve->points)
            if (point->chosen)
                frame(f->canvas, position_of(f, point));
    const struct cs_point key = {f->box.x + f->box.width + 60, f->box.y};
    frame(f->canvas, key);
    cs_draw_text(f->canvas, CS_FONT_NOTE, CS_LEFT, (struct cs_point){key.x + 12, key.y},
                 "chosen by a rule");
}

int cs_plot_latencies(const struct cs_latency_plot *plots, size_t count, const char *folder,
                      struct cs_error *err)
{
    struct cs_canvas *canvas = cs_canvas_open(CS_DEFAULT_PICTURE, err);
    int status = canvas ? cs_make_folder(folder, err) : -1;
    for (size_t i = 0; i < count && status == 0; i++) {
        draw(&(struct figure){.plot = &plots[i], .canvas = canvas});
        const struct cs_path path =
            cs_path("%s/%s-%u.png", folder, plots[i].collective, plots[i].ranks);
        status = cs_canvas_save(canvas, path.text, 0, err);
    }
    cs_canvas_close(canvas);
    return status;
}
