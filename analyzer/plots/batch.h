/* Draws many pictures into a folder, shared among the ranks of a team. */
#ifndef CS_PLOTS_BATCH_H
#define CS_PLOTS_BATCH_H

#include "analyzer/cli/request.h"
#include "analyzer/plots/call.h"

struct cs_batch {
    const struct cs_team *team;
    const struct cs_request *request;
    const char *folder;
    struct cs_picture_spec spec;
    struct cs_scales scales;
    bool same_scales; /* fix what `scales` leaves open, to hold all the calls */
    struct cs_canvas *canvas;

    /* Results, for the whole team. */
    uint64_t drawn, kept;
    struct cs_path first; /* the file of the first call */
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
