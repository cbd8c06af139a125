#include "analyzer/plots/call.h"

#include "analyzer/report/clocks.h"
#include "analyzer/report/names.h"

#include <math.h>

_Static_assert((int)CS_FIGURE_UNKNOWN == (int)CS_UNKNOWN_TOP, "series are drawn as they are");

static const enum cs_limit limit_of[CS_FIGURE_COUNT] = {
    CS_LIMIT_BYTES, CS_LIMIT_BYTES, CS_LIMIT_LATENESS, CS_LIMIT_TIME,
    CS_LIMIT_TIME,  CS_LIMIT_TIME,  CS_LIMIT_BANDWIDTH};

struct figure {
    const struct cs_matrix_summary *facts;
    struct cs_endpoints ranks;
    double *const *series;
    const struct cs_scales *scales;
    struct cs_bars panels[CS_FIGURE_COUNT];
    size_t panel_count;
};

void cs_call_plotter_free(struct cs_call_plotter *plotter)
{
    cs_heat_free(&plotter->heat);
    cs_call_figures_free(&plotter->series);
}

static struct figure figure_of(struct cs_call_ref ref, const struct cs_call_figures *series,
                               const struct cs_scales *scales)
{
    const struct cs_defs *defs = ref.index->defs;
    return (struct figure){.facts = series->facts,
                           .ranks = {defs, &defs->comms.at[ref.page->entry->comm], series->size},
                           .series = series->values,
                           .scales = scales};
}

int cs_call_measure(struct cs_call_plotter *plotter, struct cs_call_ref ref,
                    struct cs_scales *scales, struct cs_error *err)
{
    if (cs_call_figures_analyze(ref, false, &plotter->series, err) < 0)
        return -1;
    const struct figure f = figure_of(ref, &plotter->series, scales);
    for (size_t s = 0; s < CS_FIGURE_COUNT; s++)
        for (uint32_t i = 0; i < f.ranks.count; i++)
            if (f.series[s][i] > (double)scales->most[limit_of[s]])
                scales->most[limit_of[s]] = (uint64_t)fmin(ceil(f.series[s][i]), 1e18);
    if (f.facts->class != CS_CLASS_NONE && f.facts->nonzero) {
        scales->most[CS_LIMIT_MESSAGE] = CS_MAX(scales->most[CS_LIMIT_MESSAGE], f.facts->most);
        scales->least_message = CS_MIN(scales->least_message, f.facts->least_nonzero);
    }
    return 0;
}

static struct cs_bars *add_panel(struct figure *f, const char *name, enum cs_quantity quantity,
                                 enum cs_member_figure series, uint8_t colour)
{
    struct cs_bars *panel = &f->panels[f->panel_count++];
    *panel = (struct cs_bars){name, quantity, (double)f->scales->most[limit_of[series]],
                              f->ranks.count, .layers = {{NULL, colour, f->series[series]}}};
    return panel;
}

/* What the trace does not hold gets no panel. */
static void choose_panels(struct figure *f, const struct cs_totals *totals)
{
    const bool moves = f->facts->class != CS_CLASS_NONE && (f->facts->rows || f->facts->bytes);
    if (moves) {
        add_panel(f, "Sent", CS_SIZE, CS_FIGURE_SENT, CS_BLUE);
        add_panel(f, "Received", CS_SIZE, CS_FIGURE_RECEIVED, CS_SKY);
    } else if (f->facts->payload) {
        add_panel(f, "Reduced", CS_SIZE, CS_FIGURE_SENT, CS_BLUE);
    }
    if (f->facts->flags & CS_NO_TIMES)
        return;
    if (f->facts->flags & CS_NO_ENTRY) {
        add_panel(f, "Time in call", CS_TIME, CS_FIGURE_TIME, CS_BLUE);
        return;
    }
    add_panel(f, "Lateness", CS_TIME, CS_FIGURE_LATENESS, CS_PURPLE);
    struct cs_layer *layers =
        add_panel(f, "Time in call", CS_TIME, CS_FIGURE_WAIT, CS_ORANGE)->layers;
    layers[0].name = "wait";
    if (totals->overlap || totals->tool)
        layers[1] = (struct cs_layer){totals->tool ? "overlap, tool" : "overlap", CS_GREY,
                                      f->series[CS_FIGURE_NOT_TRANSFER]};
    layers[2] = (struct cs_layer){"transfer", CS_BLUE, f->series[CS_FIGURE_TIME]};
    if (moves)
        add_panel(f, "Bandwidth", CS_RATE, CS_FIGURE_BANDWIDTH, CS_GREEN);
}

static void draw_panels(const struct figure *f, struct cs_canvas *c, struct cs_box space)
{
    if (!f->panel_count)
        cs_chart_empty(c, space, "The trace holds neither sizes nor times of this call.");
    space = cs_inset(space, 56, 0, 4, 24);
    const bool shrunk = cs_canvas_fit(c, space.width, f->ranks.count) < f->ranks.count;
    for (size_t i = 0; i < f->panel_count; i++) {
        const struct cs_box box = cs_inset(cs_band(space, i, f->panel_count), 0, 30, 0, 22);
        const char *name = shrunk ? "Rank (a bar shows the largest of its ranks)" : "Rank";
        cs_chart_bars(c, box, &f->panels[i]);
        cs_chart_endpoints(c, box, &f->ranks, false, i + 1 == f->panel_count ? name : NULL);
    }
}

static struct cs_box draw_heading(const struct figure *f, struct cs_call_ref ref,
                                  struct cs_canvas *c)
{
    const struct cs_defs *defs = f->ranks.defs;
    const struct cs_matrix_summary *facts = f->facts;
    const struct cs_value error = cs_uncertainty_value(cs_clock_uncertainty(ref.index));
    struct cs_buf title = {0}, more = {0};
    cs_buf_printf(&title, "%s", cs_call_id(defs, ref.page->entry, ref.call->number).text);
    if (facts->class != CS_CLASS_NONE)
        cs_buf_printf(&title, "   %s", cs_class_text(facts->class, facts->label).text);
    if (*f->ranks.comm->name && strcmp(f->ranks.comm->name, "MPI_COMM_WORLD") != 0)
        cs_buf_printf(&title, "   on %s", f->ranks.comm->name);
    const uint32_t site = cs_call_shape_site(&ref.page->shapes.at[ref.call->shape]);
    if (site != CS_NONE)
        cs_buf_printf(&title, "   in %s", cs_site_text(defs, site).text);
    cs_buf_printf(&more, "%s rank%s", CS_WORD(cs_count(f->ranks.count)), cs_plural(f->ranks.count));
    if (facts->present < f->ranks.count || facts->inside)
        cs_buf_printf(&more, " (%" PRIu64 " not recorded, %" PRIu64 " never returned)",
                      f->ranks.count - facts->present, facts->inside);
    if (facts->bytes || facts->payload)
        cs_buf_printf(&more, ", %s",
                      cs_amount(CS_SIZE, (double)(facts->bytes ?: facts->payload)).text);
    if (facts->class == CS_CLASS_UNKNOWN && !facts->rows)
        cs_buf_printf(&more, ", no counts by peer in the trace");
    if (facts->flags & CS_UNPLACED)
        cs_buf_printf(&more, ", no %stimes in the trace",
                      facts->flags & CS_NO_TIMES ? "" : "entry ");
    else
        cs_buf_printf(&more, ", %s from first entry to last exit, starting at %.6f s",
                      cs_amount(CS_TIME, (double)ref.call->span).text,
                      (double)ref.call->start / 1e9);
    if (error.unit == CS_UNIT_NS && error.whole)
        cs_buf_printf(&more, ", clocks within %s", cs_amount(CS_TIME, (double)error.whole).text);
    const struct cs_box space = cs_chart_begin(c, cs_buf_text(&title), cs_buf_text(&more));
    cs_buf_free(&title);
    cs_buf_free(&more);
    return space;
}

/* Draws the matrix on the left, and returns the space that remains. */
static struct cs_box draw_matrix(const struct figure *f, const struct cs_matrix *matrix,
                                 struct cs_heat *heat, struct cs_canvas *c, struct cs_box space)
{
    const double width = fmin(space.width * 0.6, space.height + 50);
    const struct cs_box box = cs_matrix_box(cs_inset(space, 0, 0, space.width - width, 0), 64);
    cs_heat_start(heat, c, box, matrix->size, matrix->size);
    for (uint32_t member = 0; member < matrix->size; member++) {
        const struct cs_row_spans row = cs_matrix_row(matrix, member, CS_SEND);
        if (matrix->rows.at[member].counted)
            cs_heat_set(heat, member, row.at, row.count);
        else
            cs_heat_unknown(heat, member);
    }
    cs_heat_draw_matrix(heat, c, box, &f->ranks,
                        (struct cs_heat_scale){f->scales->colouring, f->scales->least_message,
                                               f->scales->most[CS_LIMIT_MESSAGE]});
    return cs_inset(space, width, 0, 0, 0);
}

int cs_call_draw(struct cs_call_plotter *plotter, struct cs_call_ref ref,
                 const struct cs_scales *scales, struct cs_canvas *c, struct cs_error *err)
{
    if (cs_call_figures_analyze(ref, true, &plotter->series, err) < 0)
        return -1;
    struct figure f = figure_of(ref, &plotter->series, scales);
    const struct cs_matrix *matrix = plotter->series.matrix;
    struct cs_box space = draw_heading(&f, ref, c);
    if (matrix)
        space = draw_matrix(&f, matrix, &plotter->heat, c, space);
    choose_panels(&f, &ref.call->totals);
    draw_panels(&f, c, space);
    return 0;
}
