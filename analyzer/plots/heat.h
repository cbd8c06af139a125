/* Heat maps. A table larger than its box is shrunk so that each cell shows the largest value in it,
 * which keeps one hot entry in sight. */
#ifndef CS_HEAT_H
#define CS_HEAT_H

#include "analyzer/plots/chart.h"
#include "formats/model/description.h"

enum cs_colouring { CS_COLOUR_AUTO, CS_COLOUR_LINEAR, CS_COLOUR_LOG };

/* The values at the ends of the colour bar; a `most` of 0 fits them to the map. A `least` of 0
 * is not known. */
struct cs_heat_scale {
    enum cs_colouring colouring;
    uint64_t least, most;
};

/* A zeroed one is ready for cs_heat_start(), and can be used again. */
struct cs_heat {
    uint32_t width, height;         /* of the table */
    uint32_t columns, rows;         /* of the map */
    uint64_t least, most;           /* of the values that are not zero */
    uint32_t most_row, most_column; /* in the table */
    bool filtered; /* The caller sets it if the unknown rows are those that a filter left out. */

    /* private */
    bool gaps;
    CS_ARRAY(float) cells;
    CS_ARRAY(uint32_t) column_of;
    CS_ARRAY(uint8_t) colours;
};

/* Starts a table of zeros, which will be drawn in `box`. */
void cs_heat_start(struct cs_heat *heat, const struct cs_canvas *canvas, struct cs_box box,
                   uint32_t width, uint32_t height);
void cs_heat_free(struct cs_heat *heat);

/* Sets runs of one row, or says that the row is not known. */
void cs_heat_set(struct cs_heat *heat, uint32_t row, const struct cs_span *runs, size_t count);
void cs_heat_unknown(struct cs_heat *heat, uint32_t row);

/* Draws the map, and right of it the colour bar. */
void cs_heat_draw(struct cs_heat *heat, struct cs_canvas *canvas, struct cs_box box,
                  enum cs_quantity quantity, struct cs_heat_scale scale);

/* Returns the square for a matrix in the top left of `space`, leaving room for what is around it.
 */
struct cs_box cs_matrix_box(struct cs_box space, double label_room);

/* Draws the map as cs_heat_draw() does, for bytes from senders (rows) to receivers, and adds axes,
 * hosts and a caption. */
void cs_heat_draw_matrix(struct cs_heat *heat, struct cs_canvas *canvas, struct cs_box box,
                         const struct cs_endpoints *endpoints, struct cs_heat_scale scale);

#endif
