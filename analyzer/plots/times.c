/* The run's times: each call's duration, and each rank's waiting. */
#include "analyzer/analysis/tally.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/plots/overview.h"
#include "analyzer/report/names.h"

#include <math.h>

enum { KEY_WIDTH = 290, MOST_SLICES = 250, NAMED_PATTERNS = CS_HUES };

/* Calls are placed along the axis by a sample of at most this many of their starts. */
enum { MOST_STARTS = 1 << 16 };

/* What a first scan learns of the calls that have times. */
struct durations {
    struct cs_tallies patterns;
    uint64_t count, least, most;
    uint64_t stride; /* one call in so many is in `starts` */
    CS_ARRAY(uint64_t) starts;
};

static void sample_start(struct durations *d, uint64_t start)
{
    if (d->count++ % d->stride)
        return;
    if (d->starts.count == MOST_STARTS) {
        for (size_t i = 0; i < MOST_STARTS / 2; i++)
            d->starts.at[i] = d->starts.at[2 * i];
        d->starts.count /= 2;
        d->stride *= 2;
    }
    CS_ADD(d->starts, start);
}

static int survey_durations(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct durations *d = data;
    CS_EACH (shape, page->shapes)
        if (shape->totals.calls && !(shape->facts.flags & CS_NO_TIMES))
            cs_tally_add(cs_tallies_at(&d->patterns, shape->facts.pattern), page, shape);
    CS_EACH (call, page->calls) {
        if (page->shapes.at[call->shape].facts.flags & CS_NO_TIMES)
            continue;
        sample_start(d, call->start);
        d->least = call->span ? CS_MIN(d->least, call->span) : d->least;
        d->most = CS_MAX(d->most, call->span);
    }
    return 0;
}

/* How many calls started before this time; exact while the sorted sample has every call. */
static uint64_t count_before(const struct durations *d, uint64_t start)
{
    size_t low = 0;
    for (size_t high = d->starts.count; low < high;) {
        const size_t middle = low + (high - low) / 2;
        if (d->starts.at[middle] < start)
            low = middle + 1;
        else
            high = middle;
    }
    return CS_MIN(low * d->stride, d->count - 1);
}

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
                             CS_WORD(cs_count(t->totals.calls)), t->totals.calls == 1 ? "" : "s")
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
    const struct durations *durations;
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

static int add_dots(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct dots *dots = data;
    CS_EACH (call, page->calls) {
        const struct cs_facts *facts = &page->shapes.at[call->shape].facts;
        if (facts->flags & CS_NO_TIMES)
            continue;
        const size_t series = series_of(&dots->durations->patterns, facts->pattern);
        const struct cs_point at =
            cs_chart_point(dots->box, &dots->across, &dots->up,
                           (double)count_before(dots->durations, call->start), (double)call->span);
        const size_t square = square_at(dots, at.y - dots->box.y, dots->rows) * dots->columns +
                              square_at(dots, at.x - dots->box.x, dots->columns);
        uint8_t *taken = &dots->series[series].taken[square / 8];
        if (!(*taken >> square % 8 & 1))
            CS_ADD(dots->series[series].points, at);
        *taken |= (uint8_t)(1U << square % 8);
    }
    return 0;
}

static int draw_dots(const struct cs_overview *o, struct cs_box box, const struct durations *d,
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
    const int status =
        cs_index_scan(o->query->index, o->query->filter, CS_WITH_CALLS, add_dots, &dots, err);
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
    struct durations d = {.least = UINT64_MAX, .stride = 1};
    int status =
        cs_index_scan(o->query->index, o->query->filter, CS_WITH_CALLS, survey_durations, &d, err);
    if (status == 0) {
        const struct cs_box space =
            cs_chart_begin(o->canvas, "Duration of each call, by pattern", o->subtitle);
        const struct cs_box box = cs_inset(space, 70, 36, KEY_WIDTH, 50);
        CS_SORT(d.starts, cs_compare_u64);
        cs_tallies_sort(&d.patterns);
        if (d.count)
            status = draw_dots(o, box, &d, err);
        else
            cs_chart_empty(o->canvas, space, "The trace holds no times of these calls.");
        draw_pattern_key(o->canvas, (struct cs_point){box.x + box.width + 24, box.y + 6},
                         &d.patterns);
    }
    free(d.starts.at);
    cs_tallies_free(&d.patterns);
    return status;
}

struct waiting {
    const struct cs_query *query;
    uint64_t from, to;
    uint32_t slices;
    float *shares; /* by rank and slice */
};

static int widen_period(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct waiting *w = data;
    CS_EACH (call, page->calls) {
        if (cs_call_is_placed(page, call)) {
            w->from = CS_MIN(w->from, call->start);
            w->to = CS_MAX(w->to, call->start + call->span);
        }
    }
    return 0;
}

static void add_wait(struct waiting *w, uint32_t rank, uint64_t begin, uint64_t length)
{
    const double per_ns = w->slices / (double)(w->to - w->from);
    const double from = ((double)begin - (double)w->from) * per_ns;
    const double to = fmin(from + (double)length * per_ns, w->slices);
    for (uint32_t slice = (uint32_t)CS_MIN(CS_MAX(from, 0), w->slices); slice < to; slice++)
        w->shares[(size_t)rank * w->slices + slice] +=
            (float)(CS_MIN(to, slice + 1) - CS_MAX(from, slice));
}

static int add_waits(void *data, struct cs_page *page, struct cs_error *err)
{
    struct waiting *w = data;
    CS_EACH (call, page->calls) {
        struct cs_members members;
        if (!call->totals.wait)
            continue;
        if (cs_page_members(w->query->index, page, call, &members, err) < 0)
            return -1;
        for (uint32_t i = 0; i < page->size; i++) {
            const struct cs_member *m = &members.at[i];
            const uint32_t rank = members.partners->members[i].rank;
            if (m->present && m->totals.wait && cs_filter_takes_rank(w->query->filter, rank))
                add_wait(w, rank, m->times.begin, m->totals.wait);
        }
    }
    return 0;
}

static void draw_waiting(const struct cs_overview *o, struct cs_box space, const struct waiting *w)
{
    const struct cs_endpoints ranks = cs_all_ranks(o->query->defs);
    const struct cs_box box = cs_inset(space, 70, 36, 110, 50);
    const double length = (double)(w->to - w->from) / w->slices;
    struct cs_heat heat = {0};
    cs_heat_start(&heat, o->canvas, box, w->slices, ranks.count);
    for (uint32_t rank = 0; rank < ranks.count; rank++) {
        const float *shares = &w->shares[(size_t)rank * w->slices];
        struct cs_span runs[MOST_SLICES];
        size_t count = 0;
        for (uint32_t slice = 0; slice < w->slices; slice++)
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
    const struct cs_query *q = o->query;
    struct waiting w = {.query = q, .from = UINT64_MAX, .slices = MOST_SLICES};
    int status = cs_index_scan(q->index, q->filter, CS_WITH_CALLS, widen_period, &w, err);
    w.shares = CS_NEW(float, q->defs->ranks.count *w.slices);
    if (status == 0 && w.from < w.to)
        status = cs_index_scan(q->index, q->filter, CS_WITH_CALLS, add_waits, &w, err);
    if (status == 0) {
        const struct cs_box space =
            cs_chart_begin(o->canvas, "Wait by rank over time", o->subtitle);
        if (w.from < w.to)
            draw_waiting(o, space, &w);
        else
            cs_chart_empty(o->canvas, space, "The trace holds no entry times of these calls.");
    }
    free(w.shares);
    return status;
}
