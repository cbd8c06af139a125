/* The run's times: each call's duration, and each rank's waiting. */
#include "analyzer/cli/need.h"
#include "analyzer/plots/overview.h"
#include "analyzer/query/names.h"
#include "analyzer/query/tally.h"

#include <math.h>

enum { KEY_WIDTH = 290, MOST_SLICES = 250, NAMED_PATTERNS = CS_HUES };

struct dot {
    uint64_t start, span, pattern;
};

struct dots {
    CS_ARRAY(struct dot) all;
    struct cs_tallies patterns;
    uint64_t least, most;
};

static int add_dots(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct dots *dots = data;
    CS_EACH (kind, page->kinds)
        if (kind->totals.calls && !(kind->facts.flags & CS_NO_TIMES))
            cs_tally_add(cs_tallies_at(&dots->patterns, kind->facts.pattern), page, kind);
    CS_EACH (call, page->calls) {
        const struct cs_facts *facts = &page->kinds.at[call->kind].facts;
        if (facts->flags & CS_NO_TIMES)
            continue;
        CS_ADD(dots->all, (struct dot){call->start, call->span, facts->pattern});
        dots->least = call->span ? CS_MIN(dots->least, call->span) : dots->least;
        dots->most = CS_MAX(dots->most, call->span);
    }
    return 0;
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

static void draw_pattern_key(struct cs_canvas *c, struct cs_spot at,
                             const struct cs_tallies *patterns)
{
    for (size_t i = 0; i < CS_MIN(patterns->count, NAMED_PATTERNS); i++) {
        const struct cs_tally *t = &patterns->at[i];
        const struct cs_name class = cs_class_text(t->class, t->label);
        cs_chart_key(
            c, at, colour_of(i),
            cs_path("%s %s", cs_ops[t->op].name, t->class == CS_CLASS_NONE ? "" : class.text).text);
        cs_write(c, CS_FONT_NOTE, CS_LEFT, (struct cs_spot){at.x + 16, at.y + 17},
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

/* One dot is drawn in each small square, which bounds the size of an SVG or PDF. */
static void draw_series(struct cs_canvas *c, struct cs_box box, const struct cs_axis axes[2],
                        const struct dots *dots, size_t series)
{
    const size_t count = dots->all.count;
    const double width = count > 5000 ? 3 : count > 200 ? 4.5 : 8;
    struct cs_map taken = {0};
    for (size_t i = 0; i < count; i++) {
        const struct dot *dot = &dots->all.at[i];
        if (series_of(&dots->patterns, dot->pattern) != series)
            continue;
        const struct cs_spot at =
            cs_chart_spot(box, &axes[0], &axes[1], (double)i, (double)dot->span);
        const uint64_t square = (uint64_t)(2 * at.x / width) << 32 | (uint64_t)(2 * at.y / width);
        if (!(*(uint64_t *)cs_need(cs_map_at(&taken, square, 0)))++)
            cs_stroke(c, colour_of(series), at, at, width);
    }
    cs_map_free(&taken);
}

/* Minor patterns are drawn last, so that the major ones do not bury them. */
static void draw_dots(struct cs_canvas *c, struct cs_box box, const struct dots *dots)
{
    const struct cs_axis axes[] = {
        cs_axis_linear(CS_NUMBER, -0.5, (double)dots->all.count - 0.5, 8, false),
        cs_axis_log(CS_TIME, (double)CS_MIN(dots->least, dots->most), (double)dots->most,
                    CS_MOST_TICKS - 4)};
    cs_chart_across(c, box, &axes[0], "Calls, in order of their start");
    cs_chart_up(c, box, &axes[1], "From first entry to last exit");
    for (size_t series = 0; series < CS_MIN(dots->patterns.count, NAMED_PATTERNS + 1); series++)
        draw_series(c, box, axes, dots, series);
}

int cs_draw_durations(const struct cs_overview *o, struct cs_error *err)
{
    struct dots dots = {.least = UINT64_MAX};
    const int status =
        cs_index_scan(o->query->index, o->query->filter, CS_WITH_CALLS, add_dots, &dots, err);
    if (status == 0) {
        const struct cs_box space =
            cs_chart_begin(o->canvas, "Duration of each call, by pattern", o->subtitle);
        const struct cs_box box = cs_inset(space, 70, 36, KEY_WIDTH, 50);
        CS_SORT(dots.all, cs_compare_u64);
        cs_tallies_sort(&dots.patterns);
        if (dots.all.count)
            draw_dots(o->canvas, box, &dots);
        else
            cs_chart_excuse(o->canvas, space, "The trace holds no times of these calls.");
        draw_pattern_key(o->canvas, (struct cs_spot){box.x + box.width + 24, box.y + 6},
                         &dots.patterns);
    }
    free(dots.all.at);
    cs_tallies_free(&dots.patterns);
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
    const struct cs_parties ranks = cs_all_ranks(o->query->defs);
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
        if (cs_filter_takes_rank(o->query->filter, rank))
            cs_heat_set(&heat, rank, runs, count);
        else
            cs_heat_unknown(&heat, rank);
    }
    heat.filtered = true;
    cs_heat_draw(&heat, o->canvas, box, CS_SHARE,
                 (struct cs_heat_scale){.colouring = o->scales->colouring ?: CS_COLOUR_LINEAR});
    const struct cs_axis across =
        cs_axis_linear(CS_TIME, (double)w->from, (double)w->to, 10, false);
    cs_chart_across(o->canvas, box, &across, "Time since the trace's start");
    cs_chart_parties(o->canvas, box, &ranks, true, "Rank");
    cs_write(o->canvas, CS_FONT_PLAIN, CS_LEFT, (struct cs_spot){box.x, box.y - 14},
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
            cs_chart_excuse(o->canvas, space, "The trace holds no entry times of these calls.");
    }
    free(w.shares);
    return status;
}
