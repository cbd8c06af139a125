/* Pictures of a collective's latency against message size, with a line for each algorithm. */
#ifndef CS_PLOTS_LATENCY_H
#define CS_PLOTS_LATENCY_H

#include "formats/base/array.h"
#include "formats/base/error.h"

struct cs_latency_point {
    uint64_t bytes;
    double ns;
    bool chosen; /* A rule selects this algorithm here, so the point gets a frame. */
};

struct cs_latency_curve {
    char name[96];
    bool baseline; /* It is drawn in black. Only a plot's first curve may be the baseline. */
    CS_ARRAY(struct cs_latency_point) points; /* at least one, by size */
};

struct cs_latency_plot {
    const char *collective;
    uint32_t ranks, hosts;
    uint64_t least_bytes, most_bytes; /* the range of the horizontal axis */
    CS_ARRAY(struct cs_latency_curve) curves;
};

/* Writes FOLDER/COLLECTIVE-RANKS.png for each plot, and makes the folder if it is missing. */
int cs_plot_latencies(const struct cs_latency_plot *plots, size_t count, const char *folder,
                      struct cs_error *err);

#endif
