#include "analyzer/plots/latency.h"

#include "analyzer/cli/need.h"
#include "analyzer/plots/chart.h"
#include "formats/base/file.h"

#include <math.h>

enum { KEY_WIDTH = 340, KEY_PITCH = 24 };

/* The points of one collective on one communicator size. */
struct figure {
    struct {
        const struct cs_case_result *at;
        size_t count;
    } points;
    CS_ARRAY(struct cs_choice) algorithms;
    struct cs_canvas *canvas;
    struct cs_box box;
    struct cs_axis across, up;
};

static int compare_algorithms(const void *a, const void *b)
{
    return cs_choice_compare(a, b);
}

static void note_algorithm(struct figure *f, const struct cs_choice *choice)
{
    CS_EACH (known, f->algorithms)
        if (!cs_choice_compare(known, choice))
            return;
    CS_ADD(f->algorithms, *choice);
}

static void survey(struct figure *f)
{
    double least = INFINITY, most = 0;
    CS_EACH (point, f->points) {
        CS_EACH (entry, point->entries) {
            if (entry->failure || !entry->rounds)
                continue;
            note_algorithm(f, &entry->choice);
            least = fmin(least, entry->ns.median);
            most = fmax(most, entry->ns.median);
        }
    }
    CS_SORT(f->algorithms, compare_algorithms);
    f->up = cs_axis_log(CS_TIME, fmin(least, most), most, CS_MOST_TICKS - 4);
    const uint64_t largest = f->points.at[f->points.count - 1].what.bytes;
    f->across = cs_axis_log(CS_SIZE, (double)f->points.at->what.bytes, (double)largest, 10);
    f->across.low /= 1.3;
    f->across.high *= 1.3;
    if (!largest)
        f->across = (struct cs_axis){-1, 1, .unit = "", .count = 1, .ticks = {{0, {"0"}}}};
}

/* The built-in choice is black. Once the colours have run out, lines are dotted. */
static void draw_link(const struct figure *f, size_t series, struct cs_spot from, struct cs_spot to)
{
    const bool built_in = !f->algorithms.at[series].algorithm;
    const size_t turn = built_in ? 0 : series - !f->algorithms.at->algorithm;
    const uint8_t colour = built_in ? CS_BLACK : cs_hue(turn);
    const size_t lap = turn / CS_HUES;
    const int dots = lap ? (int)(hypot(to.x - from.x, to.y - from.y) / (6.0 * (double)lap)) : 0;
    if (!lap)
        cs_stroke(f->canvas, colour, from, to, built_in ? 3 : 2);
    for (int i = 0; i < dots; i++) {
        const struct cs_spot at = {from.x + (to.x - from.x) * i / dots,
                                   from.y + (to.y - from.y) * i / dots};
        cs_stroke(f->canvas, colour, at, at, 3);
    }
    cs_stroke(f->canvas, colour, to, to, 7);
}

static struct cs_spot spot_of(const struct figure *f, const struct cs_case_result *point,
                              const struct cs_algorithm_result *entry)
{
    return cs_chart_spot(f->box, &f->across, &f->up, (double)point->what.bytes, entry->ns.median);
}

/* With its settings, where the name alone would not tell it from another. */
static struct cs_path name_of(const struct figure *f, const struct cs_choice *choice)
{
    CS_EACH (other, f->algorithms)
        if (other != choice && other->algorithm == choice->algorithm)
            return cs_path("%s, fan-out %u, segment %u", choice->name, choice->fanout,
                           choice->segment);
    return cs_path("%s", choice->name);
}

static void draw_series(const struct figure *f, size_t series)
{
    const struct cs_choice *choice = &f->algorithms.at[series];
    struct cs_spot last = {0};
    CS_EACH (point, f->points) {
        CS_EACH (entry, point->entries) {
            if (entry->failure || !entry->rounds || cs_choice_compare(&entry->choice, choice))
                continue;
            const struct cs_spot at = spot_of(f, point, entry);
            draw_link(f, series, last.x > 0 ? last : at, at);
            last = at;
        }
    }
    const struct cs_spot key = {f->box.x + f->box.width + 60,
                                f->box.y + KEY_PITCH * (double)(series + 1)};
    draw_link(f, series, (struct cs_spot){key.x - 36, key.y}, key);
    cs_write_within(f->canvas, CS_FONT_NOTE, (struct cs_spot){key.x + 12, key.y}, KEY_WIDTH - 60,
                    name_of(f, choice).text);
}

static void frame(struct cs_canvas *c, struct cs_spot at)
{
    cs_outline(c, CS_INK, (struct cs_box){at.x - 7, at.y - 7, 14, 14});
}

static void draw(struct figure *f)
{
    const struct cs_case_result *first = f->points.at;
    const struct cs_box space =
        cs_chart_begin(f->canvas,
                       cs_path("%s on %u ranks, %u host%s", cs_tuned[first->what.op].name,
                               first->what.ranks, first->hosts, first->hosts == 1 ? "" : "s")
                           .text,
                       "Median time of one call on its slowest rank, for each algorithm");
    survey(f);
    if (!f->algorithms.count) {
        cs_chart_excuse(f->canvas, space, "No algorithm could be timed.");
        return;
    }
    f->box = cs_inset(space, 70, 36, KEY_WIDTH, 50);
    cs_chart_up(f->canvas, f->box, &f->up, "Latency");
    cs_chart_across(f->canvas, f->box, &f->across, "Bytes for each peer");
    for (size_t series = f->algorithms.count; series--;)
        draw_series(f, series);
    CS_EACH (point, f->points)
        if (point->chosen && point->chosen->rounds)
            frame(f->canvas, spot_of(f, point, point->chosen));
    const struct cs_spot key = {f->box.x + f->box.width + 60, f->box.y};
    frame(f->canvas, key);
    cs_write(f->canvas, CS_FONT_NOTE, CS_LEFT, (struct cs_spot){key.x + 12, key.y},
             "chosen by a rule");
}

int cs_plot_latencies(const struct cs_results *results, const char *folder, struct cs_error *err)
{
    struct cs_canvas *canvas = cs_canvas_open(CS_DEFAULT_PAPER, err);
    int status = canvas ? cs_make_folder(folder, err) : -1;
    for (size_t i = 0, end; i < results->points.count && status == 0; i = end) {
        const struct cs_case_result *points = results->points.at;
        const struct cs_case *what = &points[i].what;
        for (end = i + 1; end < results->points.count && points[end].what.op == what->op &&
                          points[end].what.ranks == what->ranks;)
            end++;
        struct figure f = {.points = {points + i, end - i}, .canvas = canvas};
        draw(&f);
        free(f.algorithms.at);
        status = cs_canvas_save(
            canvas, cs_path("%s/%s-%u.png", folder, cs_tuned[what->op].name, what->ranks).text, 0,
            err);
    }
    cs_canvas_close(canvas);
    return status;
}
