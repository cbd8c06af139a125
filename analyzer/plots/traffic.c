/* Pictures of the run's bytes: between ranks, between hosts, and by message size. */
#include "analyzer/analysis/traffic.h"
#include "analyzer/analysis/rank_traffic.h"
#include "analyzer/analysis/size_histogram.h"
#include "analyzer/analysis/tally.h"
#include "analyzer/plots/overview.h"

/* `covered_hosts` is NULL if the endpoints are ranks. Rows that the query does not cover are grey.
 */
static void draw_sum(const struct cs_overview *o, const char *title, struct cs_matrix_sum *sum,
                     const struct cs_endpoints *endpoints, const bool *covered_hosts,
                     uint64_t uncounted)
{
    const struct cs_path subtitle = uncounted ? cs_path("%s calls lack counts by peer; %s",
                                                        CS_WORD(cs_count(uncounted)), o->subtitle)
                                              : cs_path("%s", o->subtitle);
    const struct cs_box space = cs_chart_begin(o->canvas, title, subtitle.text);
    struct cs_box box = cs_matrix_box(space, 170);
    box.x = CS_MAX(box.x, space.x + (space.width - box.width) / 2);
    struct cs_heat heat = {0};
    struct cs_spans runs = {0};
    cs_heat_start(&heat, o->canvas, box, sum->ranks, sum->ranks);
    for (uint32_t row = 0; row < sum->ranks; row++) {
        cs_matrix_sum_row(sum, row, &runs);
        cs_heat_set(&heat, row, runs.at, runs.count);
    }
    for (uint32_t row = 0; row < sum->ranks; row++)
        if (covered_hosts ? !covered_hosts[row] : !cs_query_covers_rank(o->query, row))
            cs_heat_unknown(&heat, row);
    heat.filtered = o->query->filter->ranks.count;
    if (uncounted && !heat.most)
        cs_chart_empty(o->canvas, space, "The trace does not say who sent to whom.");
    else
        cs_heat_draw_matrix(&heat, o->canvas, box, endpoints,
                            (struct cs_heat_scale){o->scales->colouring, o->scales->least_message,
                                                   o->scales->most[CS_LIMIT_MESSAGE]});
    free(runs.at);
    cs_heat_free(&heat);
}

int cs_draw_ranks(const struct cs_overview *o, struct cs_error *err)
{
    const struct cs_endpoints ranks = cs_all_ranks(o->query->defs);
    struct cs_rank_traffic traffic;
    const int status = cs_rank_traffic_analyze(o->query, &traffic, err);
    if (status == 0)
        draw_sum(o, "Bytes between ranks, summed over calls", &traffic.sum, &ranks, NULL,
                 traffic.uncounted);
    cs_rank_traffic_free(&traffic);
    return status;
}

int cs_draw_hosts(const struct cs_overview *o, struct cs_error *err)
{
    const char *title = "Bytes between hosts, summed over calls";
    const struct cs_endpoints hosts = {o->query->defs, NULL, (uint32_t)o->query->defs->hosts.count};
    struct cs_traffic traffic = {0};
    const int status = cs_traffic_analyze(o->query, &traffic, err);
    if (status == 0 && traffic.between) {
        struct cs_matrix_sum sum = cs_matrix_sum_create(hosts.count);
        for (uint32_t i = 0; i < hosts.count * hosts.count; i++)
            if (traffic.between[i])
                cs_matrix_sum_add(&sum, i / hosts.count,
                                  (struct cs_span){i % hosts.count, 1, traffic.between[i]});
        draw_sum(o, title, &sum, &hosts, traffic.covered_hosts, traffic.uncounted);
        cs_matrix_sum_free(&sum);
    } else if (status == 0) {
        cs_chart_empty(o->canvas, cs_chart_begin(o->canvas, title, o->subtitle),
                       cs_path("There are more than %d hosts.", CS_MOST_MATRIX_HOSTS).text);
    }
    cs_traffic_free(&traffic);
    return status;
}

/* Ticks stand at the bins' edges, except that of the empty messages, which is centred. */
static struct cs_axis bin_axis(uint32_t bins)
{
    struct cs_axis axis = {.high = bins, .unit = "", .count = 1, .ticks = {{0.5, {"0"}}}};
    const uint32_t every = bins / (CS_MOST_TICKS - 1) + 1;
    for (uint32_t bin = every > 1 ? 1 + every : 1; bin < bins; bin += every)
        axis.ticks[axis.count++] =
            (struct cs_tick){bin, cs_amount(CS_SIZE, (double)(UINT64_C(1) << (bin - 1)))};
    return axis;
}

int cs_draw_sizes(const struct cs_overview *o, struct cs_error *err)
{
    struct cs_size_histogram h;
    if (cs_size_histogram_analyze(o->query, &h, err) < 0)
        return -1;
    const struct cs_box space = cs_chart_begin(o->canvas, "Message sizes", o->subtitle);
    const uint32_t bins = h.used_bins;
    if (!bins)
        cs_chart_empty(o->canvas, space, "The trace holds no message sizes of these calls.");
    const struct cs_axis axis = bin_axis(CS_MIN(bins + 1, CS_BINS));
    for (size_t i = 0; bins && i < 2; i++) {
        const struct cs_box box = cs_inset(cs_band(space, i, 2), 100, 36, 20, 50);
        double(*tops)[CS_BINS] = i ? h.bytes : h.counts;
        cs_chart_bars(
            o->canvas, box,
            &(struct cs_bars){
                i ? "Bytes in them" : "Messages", i ? CS_SIZE : CS_NUMBER, 0, (uint32_t)axis.high,
                .layers = {{"pairs of a matrix", CS_BLUE, tops[CS_SIZES_OF_PAIRS]},
                           {"point-to-point, one-sided", CS_GREEN, tops[CS_SIZES_OF_MESSAGES]},
                           {"inputs of reductions", CS_ORANGE, tops[CS_SIZES_OF_ALL]}}});
        cs_chart_x_axis(o->canvas, box, &axis, "Message size");
    }
    return 0;
}
