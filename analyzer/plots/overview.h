/* Pictures of a whole run, or of the calls that pass a filter. */
#ifndef CS_PLOTS_OVERVIEW_H
#define CS_PLOTS_OVERVIEW_H

#include "analyzer/plots/call.h"

struct cs_overview {
    const struct cs_query *query;
    const struct cs_scales *scales;
    const char *subtitle;
    struct cs_canvas *canvas;
};

/* Each begins and draws a picture, which the caller saves. */
typedef int cs_overview_drawer(const struct cs_overview *overview, struct cs_error *err);
cs_overview_drawer cs_draw_ranks, cs_draw_hosts, cs_draw_sizes, cs_draw_durations, cs_draw_waits;

#endif
