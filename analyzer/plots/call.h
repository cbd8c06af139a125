/* The picture of one call: its matrix, and panels by rank. */
#ifndef CS_PLOTS_CALL_H
#define CS_PLOTS_CALL_H

#include "analyzer/analysis/call_figures.h"
#include "analyzer/plots/heat.h"

enum cs_limit {
    CS_LIMIT_MESSAGE,
    CS_LIMIT_BYTES,
    CS_LIMIT_LATENESS,
    CS_LIMIT_TIME,
    CS_LIMIT_BANDWIDTH,
    CS_LIMITS,
};

struct cs_scales {
    uint64_t most[CS_LIMITS]; /* the ends of the axes; 0 fits one to its picture */
    uint64_t least_message;   /* where fixed log colours start, or 0 */
    uint64_t colouring;       /* a cs_colouring */
};

/* Memory that is reused from picture to picture. A zeroed one is ready. */
struct cs_call_plotter {
    struct cs_heat heat;
    struct cs_call_figures series;
};
void cs_call_plotter_free(struct cs_call_plotter *plotter);

/* Widens the scales to hold the call. */
int cs_call_measure(struct cs_call_plotter *plotter, struct cs_call_ref ref,
                    struct cs_scales *scales, struct cs_error *err);

/* Begins and draws the picture; on failure none is begun. */
int cs_call_draw(struct cs_call_plotter *plotter, struct cs_call_ref ref,
                 const struct cs_scales *scales, struct cs_canvas *canvas, struct cs_error *err);

#endif
