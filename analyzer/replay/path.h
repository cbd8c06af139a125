/* The critical path: found backwards through the waits, and then summed by rank and activity. */
#ifndef CS_PATH_H
#define CS_PATH_H

#include "analyzer/replay/explainer.h"

struct cs_path_finder {
    const struct cs_scripts *scripts;

    /* private */
    uint32_t thread; /* where the path is: before this call of this thread */
    uint64_t call;
    struct cs_path_legs *legs; /* by thread */
};

/* Starts where the run ends. `thread` may be CS_NONE. */
void cs_path_finder_start(struct cs_path_finder *finder, const struct cs_scripts *scripts,
                          uint32_t thread, uint64_t call);
void cs_path_finder_free(struct cs_path_finder *finder);

/* Takes each wait, from the last to the first. */
void cs_path_finder_add(struct cs_path_finder *finder, const struct cs_logged_wait *wait);

/* Reads the scripts along the path, and fills the path and the critical times of `results`. */
int cs_path_finder_finish(struct cs_path_finder *finder, struct cs_replay_results *results,
                          struct cs_error *err);

#endif
