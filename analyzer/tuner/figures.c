#include "analyzer/tuner/figures.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/plots/latency.h"
#include "formats/base/file.h"

/* The cases of one collective on one communicator size. */
struct cases {
    const struct cs_case_result *at;
    size_t count;
};

struct choices {
    struct cs_choice *at;
    size_t count, room;
};

static int by_choice(const void *a, const void *b)
{
    return cs_choice_compare(a, b);
}

static bool is_drawn(const struct cs_algorithm_result *entry)
{
    return entry->rounds && !entry->failure;
}

static struct choices drawn_choices(struct cases cases)
{
    struct choices choices = {0};
    CS_EACH (point, cases) {
        CS_EACH (entry, point->entries) {
            bool listed = false;
            CS_EACH (choice, choices)
                listed |= cs_choice_compare(choice, &entry->choice) == 0;
            if (is_drawn(entry) && !listed)
                CS_ADD(choices, entry->choice);
        }
    }
    CS_SORT(choices, by_choice);
    return choices;
}

static struct cs_latency_curve curve_of(struct cases cases, struct choices choices,
                                        const struct cs_choice *choice)
{
    struct cs_latency_curve curve = {.baseline = !choice->algorithm};
    snprintf(curve.name, sizeof curve.name, "%s", choice->name);
    /* Where runs tried other settings of the algorithm, its name alone would be ambiguous. */
    CS_EACH (other, choices)
        if (other != choice && other->algorithm == choice->algorithm)
            snprintf(curve.name, sizeof curve.name, "%s, fan-out %u, segment %u", choice->name,
                     choice->fanout, choice->segment);
    CS_EACH (point, cases)
        CS_EACH (entry, point->entries)
            if (is_drawn(entry) && cs_choice_compare(&entry->choice, choice) == 0)
                CS_ADD(curve.points, (struct cs_latency_point){point->what.bytes, entry->ns.median,
                                                               entry == point->chosen});
    return curve;
}

static struct cs_latency_plot plot_of(struct cases cases)
{
    const struct cs_case *what = &cases.at->what;
    struct cs_latency_plot plot = {.collective = cs_tuned[what->op].name,
                                   .ranks = what->ranks,
                                   .hosts = cases.at->hosts,
                                   .least_bytes = what->bytes,
                                   .most_bytes = cases.at[cases.count - 1].what.bytes};
    struct choices choices = drawn_choices(cases);
    CS_EACH (choice, choices)
        CS_ADD(plot.curves, curve_of(cases, choices, choice));
    free(choices.at);
    return plot;
}

int cs_figures_write(const struct cs_results *results, const char *folder, struct cs_error *err)
{
    CS_ARRAY(struct cs_latency_plot) plots = {0};
    const struct cs_case_result *points = results->points.at;
    for (size_t i = 0, end; i < results->points.count; i = end) {
        const struct cs_case *what = &points[i].what;
        for (end = i + 1; end < results->points.count && points[end].what.op == what->op &&
                          points[end].what.ranks == what->ranks;)
            end++;
        CS_ADD(plots, plot_of((struct cases){points + i, end - i}));
    }
    const int status = cs_plot_latencies(plots.at, plots.count, folder, err);
    CS_EACH (plot, plots) {
        CS_EACH (curve, plot->curves)
            free(curve->points.at);
        free(plot->curves.at);
    }
    free(plots.at);
    return status;
}
