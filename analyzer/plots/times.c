/* Pictures of the run's times: each call's duration, and each rank's waiting. */
#include "analyzer/analysis/durations.h"
#include "analyzer/analysis/tally.h"
#include "analyzer/analysis/wait_map.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/plots/overview.h"
#include "analyzer/report/names.h"

#include <math.h>

enum { KEY_WIDTH = 290, NAMED_PATTERNS = CS_HUES };

static size_t series_of(const struct cs_tallies *patterns, uint64_t pattern)
{
    size_t series = 0;
    while (series < CS_MIN(patterns->count, NAMED_PATTERNS) && patterns->at[series].key != pattern)
        series++;
    return series;
}

static uint8_t colour_of(size_t series)
{
    return series < NAMED_PATTERNS ? cs_hue(series) : CS_BLACK;
}

static void draw_pattern_key(struct cs_canvas *c, struct cs_point at,
                             const struct cs_tallies *patterns)
{
    for (size_t i = 0; i < CS_MIN(patterns->count, NAMED_PATTERNS); i++) {
        const struct cs_tally *t = &patterns->at[i];
        const struct cs_name class = cs_class_text(t->class, t->label);
        cs_chart_key(
            c, at, colour_of(i),
            cs_path("%s %s", cs_ops[t->op].name, t->class == CS_CLASS_NONE ? "" : class.text).text);
        cs_draw_text(c, CS_FONT_NOTE, CS_LEFT, (struct cs_point){at.x + 16, at.y + 17},
                     cs_path("%s, %s call%s", cs_pattern_id(t->key).text,
                             CS_WORD(cs_count(t->totals.calls)), cs_plural(t->totals.calls))
                         .text);
        at.y += 46;
    }
    if (patterns->count > NAMED_PATTERNS)
        cs_chart_key(
            c, at, CS_BLACK,
            cs_path("other patterns: %s", CS_WORD(cs_count(patterns->count - NAMED_PATTERNS)))
                .text);
}

/* A series keeps one dot in each small square, so the picture's size bounds both the memory and an
 * SVG or PDF. */
struct dots {
    const struct cs_durations *durations;
    struct cs_box box;
    struct cs_axis across, up;
    double width;         /* of a dot, which is twice that of a square */
    size_t columns, rows; /* of squares */
    struct {
        uint8_t *taken; /* a bit per square */
        CS_ARRAY(struct cs_point) points;
    } series[NAMED_PATTERNS + 1];
};

static size_t square_at(const struct dots *dots, double offset, size_t squares)
{
    return (size_t)fmin(fmax(2 * offset / dots->width, 0), (double)squares - 1);
}

static void add_dot(void *data, struct cs_duration call)
{
    struct dots *dots = data;
    const size_t series = series_of(&dots->durations->patterns, call.pattern);
    const struct cs_point at =
        cs_chart_point(dots->box, &dots->across, &dots->up, (double)call.place, (double)call.ns);
    const size_t square = square_at(dots, at.y - dots->box.y, dots->rows) * dots->columns +
                          square_at(dots, at.x - dots->box.x, dots->columns);
    uint8_t *taken = &dots->series[series].taken[square / 8];
    if (!(*taken >> square % 8 & 1))
        CS_ADD(dots->series[series].points, at);
    *taken |= (uint8_t)(1U << square % 8);
}

static int draw_dots(const struct cs_overview *o, struct cs_box box, const struct cs_durations *d,
                     struct cs_error *err)
{
    struct dots dots = {.durations = d,
                        .box = box,
                        .across = cs_axis_linear(CS_NUMBER, -0.5, (double)d->count - 0.5, 8, false),
                        .up = cs_axis_log(CS_TIME, (double)CS_MIN(d->least, d->most),
                                          (double)d->most, CS_MOST_TICKS - 4),
                        .width = d->count > 5000  ? 3
                                 : d->count > 200 ? 4.5
                                                  : 8};
    dots.columns = (size_t)(2 * box.width / dots.width) + 1;
    dots.rows = (size_t)(2 * box.height / dots.width) + 1;
    for (size_t i = 0; i < CS_COUNT(dots.series); i++)
        dots.series[i].taken = CS_NEW(uint8_t, dots.columns * dots.rows / 8 + 1);
    const int status = cs_durations_each(o->query, d, add_dot, &dots, err);
    cs_chart_x_axis(o->canvas, box, &dots.across, "Calls, in order of their start");
    cs_chart_y_axis(o->canvas, box, &dots.up, "From first entry to last exit");
    /* Minor patterns are drawn last, so that the major ones do not bury them. */
    for (size_t i = 0; i < CS_COUNT(dots.series); i++) {
        CS_EACH (at, dots.series[i].points)
            cs_stroke(o->canvas, colour_of(i), *at, *at, dots.width);
        free(dots.series[i].taken);
        free(dots.series[i].points.at);
    }
    return status;
}

int cs_draw_durations(const struct cs_overview *o, struct cs_error *err)
{
    struct cs_durations d;
    int status = cs_durations_analyze(o->query, &d, err);
    if (status == 0) {
        const struct cs_box space =
            cs_chart_begin(o->canvas, "Duration of each call, by pattern", o->subtitle);
        const struct cs_box box = cs_inset(space, 70, 36, KEY_WIDTH, 50);
        if (d.count)
            status = draw_dots(o, box, &d, err);
        else
            cs_chart_empty(o->canvas, space, "The trace holds no times of such collectives.");
        draw_pattern_key(o->canvas, (struct cs_point){box.x + box.width + 24, box.y + 6},
                         &d.patterns);
    }
    cs_durations_free(&d);
    return status;
}

static void draw_waiting(const struct cs_overview *o, struct cs_box space,
                         const struct cs_wait_map *w)
{
    const struct cs_endpoints ranks = cs_all_ranks(o->query->defs);
    const struct cs_box box = cs_inset(space, 70, 36, 110, 50);
    const double length = (double)(w->to - w->from) / CS_WAIT_SLICES;
    struct cs_heat heat = {0};
    cs_heat_start(&heat, o->canvas, box, CS_WAIT_SLICES, ranks.count);
    for (uint32_t rank = 0; rank < ranks.count; rank++) {
        const float *shares = &w->shares[(size_t)rank * CS_WAIT_SLICES];
        struct cs_span runs[CS_WAIT_SLICES];
        size_t count = 0;
        for (uint32_t slice = 0; slice < CS_WAIT_SLICES; slice++)
            if (shares[slice] > 0)
                runs[count++] =
                    (struct cs_span){slice, 1, (uint64_t)CS_MIN(ceil(shares[slice] * 1e6), 1e6)};
        if (cs_query_covers_rank(o->query, rank))
            cs_heat_set(&heat, rank, runs, count);
        else
            cs_heat_unknown(&heat, rank);
    }
    heat.filtered = o->query->filter->ranks.count;
    cs_heat_draw(&heat, o->canvas, box, CS_SHARE,
                 (struct cs_heat_scale){.colouring = o->scales->colouring ?: CS_COLOUR_LINEAR});
    const struct cs_axis across =
        cs_axis_linear(CS_TIME, (double)w->from, (double)w->to, 10, false);
    cs_chart_x_axis(o->canvas, box, &across, "Time since the trace's start");
    cs_chart_endpoints(o->canvas, box, &ranks, true, "Rank");
    cs_draw_text(o->canvas, CS_FONT_PLAIN, CS_LEFT, (struct cs_point){box.x, box.y - 14},
                 cs_path("Share of each %s spent waiting%s", cs_amount(CS_TIME, length).text,
                         heat.rows < heat.height ? " (a row shows the largest of its ranks)" : "")
                     .text);
    cs_heat_free(&heat);
}

int cs_draw_waits(const struct cs_overview *o, struct cs_error *err)
{
    struct cs_wait_map w;
    const int status = cs_wait_map_analyze(o->query, &w, err);
    if (status == 0) {
        const struct cs_box space =
            cs_chart_begin(o->canvas, "Wait by rank over time", o->subtitle);
        if (w.from < w.to)
            draw_waiting(o, space, &w);
        else
            cs_chart_empty(o->canvas, space, "The trace holds no entry times of these calls.");
    }
    cs_wait_map_free(&w);
    return status;
}
