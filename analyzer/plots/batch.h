/* Draws many pictures into a folder, shared among the ranks of a team. */
#ifndef CS_PLOTS_BATCH_H
#define CS_PLOTS_BATCH_H

#include "analyzer/cli/request.h"
#include "analyzer/plots/call.h"
#include "analyzer/report/plot.h"

struct cs_batch {
    const struct cs_team *team;
    const struct cs_request *request;
    struct cs_pictures pictures; /* The caller sets the folder, and drawing sets the rest. */
    struct cs_picture_spec spec;
    struct cs_scales scales;
    bool same_scales; /* Axes that `scales` leaves open get one range, which holds all the calls. */
    struct cs_canvas *canvas;
};

/* Collective. Makes the folder and the canvas. From now on SIGINT and SIGTERM end the work after
 * the picture at hand, as a failure. Close the batch either way. */
int cs_batch_open(struct cs_batch *batch, struct cs_error *err);
void cs_batch_close(struct cs_batch *batch);

/* Collective. Draws the calls that the words after the trace name, or without any all that pass the
 * filter. A file that holds the same picture already is kept. */
int cs_batch_calls(struct cs_batch *batch, struct cs_error *err);

/* Collective. Draws the pictures of the run. */
int cs_batch_run(struct cs_batch *batch, struct cs_error *err);

#endif
