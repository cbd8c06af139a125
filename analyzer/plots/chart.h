/* The parts that pictures share: headings, axes, bars and keys. */
#ifndef CS_CHART_H
#define CS_CHART_H

#include "analyzer/plots/axis.h"
#include "analyzer/plots/canvas.h"
#include "formats/base/file.h"
#include "formats/model/defs.h"

/* Starts a picture with two lines of heading, and returns the space below them. */
struct cs_box cs_chart_begin(struct cs_canvas *canvas, const char *title, const char *subtitle);

static inline struct cs_box cs_inset(struct cs_box box, double left, double top, double right,
                                     double bottom)
{
    return (struct cs_box){box.x + left, box.y + top, box.width - left - right,
                           box.height - top - bottom};
}

/* Returns one of `count` equal boxes, counted from the top. */
static inline struct cs_box cs_band(struct cs_box box, size_t index, size_t count)
{
    const double height = box.height / (double)count;
    return (struct cs_box){box.x, box.y + (double)index * height, box.width, height};
}

static inline struct cs_point cs_chart_point(struct cs_box box, const struct cs_axis *across,
                                             const struct cs_axis *up, double x, double y)
{
    return (struct cs_point){box.x + box.width * cs_axis_place(across, x),
                             box.y + box.height * (1 - cs_axis_place(up, y))};
}

/* Says, in place of a chart, why there is none. */
void cs_chart_empty(struct cs_canvas *canvas, struct cs_box box, const char *why);

/* Draws the vertical axis, with grid lines, and its name and unit above the box. */
void cs_chart_y_axis(struct cs_canvas *canvas, struct cs_box box, const struct cs_axis *axis,
                     const char *name);

/* Draws the horizontal axis. `name` may be NULL. */
void cs_chart_x_axis(struct cs_canvas *canvas, struct cs_box box, const struct cs_axis *axis,
                     const char *name);

/* The senders or receivers along an axis: the ranks of a communicator in its order, or the hosts if
 * `comm` is NULL. */
struct cs_endpoints {
    const struct cs_defs *defs;
    const struct cs_comm *comm;
    uint32_t count;
};

/* Returns all ranks of the trace. */
struct cs_endpoints cs_all_ranks(const struct cs_defs *defs);

/* These return an endpoint's label, which is a world rank or a host's name, and its host. */
struct cs_word cs_endpoint_name(const struct cs_endpoints *endpoints, uint32_t index);
uint32_t cs_endpoint_host(const struct cs_endpoints *endpoints, uint32_t index);

/* Labels the endpoints below the box, or from the top down on its left. `name` may be NULL. */
void cs_chart_endpoints(struct cs_canvas *canvas, struct cs_box box,
                        const struct cs_endpoints *endpoints, bool down, const char *name);

enum { CS_MOST_LAYERS = 3, CS_UNKNOWN_TOP = -1 };

/* Stacked bars. Where several share a column, it shows the highest top of each layer. */
struct cs_bars {
    const char *name;
    enum cs_quantity quantity;
    double limit; /* the end of the axis; 0 to fit the values */
    uint32_t count;
    struct cs_layer {
        const char *name; /* NULL keeps it out of the key */
        uint8_t colour;
        /* Each is measured from zero, or is CS_UNKNOWN_TOP. An unused layer has NULL. */
        const double *tops;
    } layers[CS_MOST_LAYERS];
};
void cs_chart_bars(struct cs_canvas *canvas, struct cs_box box, const struct cs_bars *bars);

/* Draws one entry of a legend: a swatch and its meaning. */
void cs_chart_key(struct cs_canvas *canvas, struct cs_point at, uint8_t colour, const char *text);

#endif
