/* A window of the ranks' timeline as a grid, with a row (a lane) for each rank or group of ranks,
 * and a profile of the whole run. */
#ifndef CS_ANALYSIS_LANES_H
#define CS_ANALYSIS_LANES_H

#include "analyzer/query/index.h"

enum { CS_LANE_COLUMNS = 1000, CS_PROFILE_COLUMNS = 500 };

struct cs_lanes_window {
    uint64_t from, to;    /* ns since the trace's start */
    uint64_t top, height; /* the first rank, and how many */
};

struct cs_lane_cell {
    float busy;    /* the share of its ranks' time that they spend in collectives */
    float longest; /* the longest time that one rank spends in one call here, in columns */
    uint32_t op;   /* that call's operation; valid only if `busy` is above 0 */
};

/* The shares of all ranks' time that go to collectives, and to waiting in them. */
struct cs_profile_column {
    double time, wait;
};

struct cs_lanes {
    uint64_t length, ranks; /* of the whole run */
    struct cs_lanes_window window;
    uint64_t step, rows;        /* each row stands for `step` ranks, and the last for the rest */
    struct cs_lane_cell *cells; /* [column * rows + row] */
    struct cs_profile_column profile[CS_PROFILE_COLUMNS];
};

/* The window that holds the whole run. It is never empty. */
struct cs_lanes_window cs_lanes_whole_run(const struct cs_defs *defs);

/* Fills `result` for a window that starts inside the run, and cuts the window to the run. If its
 * `to` is 0, it reaches to the end of a run with few calls, and otherwise only so far that its
 * calls can be told apart. The caller frees the result with cs_lanes_free(), also after a failure.
 */
int cs_lanes_analyze(const struct cs_query *query, struct cs_lanes_window window,
                     struct cs_lanes *result, struct cs_error *err);
void cs_lanes_free(struct cs_lanes *result);

#endif
