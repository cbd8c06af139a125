/* Runs all scripts in the order of time. It finds each call's wait, corrects the clocks, and
 * replays changed runs alongside. It holds only the operations that are under way. */
#ifndef CS_SWEEP_H
#define CS_SWEEP_H

#include "analyzer/replay/explainer.h"
#include "analyzer/replay/message.h"

/* One activity made shorter: by the number of its run on a rank, the most that it may take. */
struct cs_cut_lengths {
    uint64_t *at;
    size_t count, room;
};

/* The changed runs of a sweep that finds savings. */
struct cs_changes {
    size_t lanes;
    uint8_t *lane_of; /* by slot: the lane in which it is cut, plus one; else 0 */
    struct cs_cut_lengths cuts[CS_LANES];
};

/* Where the run ends. */
struct cs_run_end {
    uint32_t thread; /* the last to end, or CS_NONE if there is none */
    uint64_t call;   /* the run ends before this call of it, which need not exist */
    uint64_t length; /* of the run */
    uint64_t lanes[CS_LANES];
};

/* Sweeps the run as it was. Adds to `explainer` and to the ranks' times and the totals of
 * `results`, and hands the messages to `sink` unless that is NULL. Lane 0 is the run without own
 * times. */
int cs_sweep_waits(const struct cs_scripts *scripts, struct cs_explainer *explainer,
                   const struct cs_message_sink *sink, struct cs_replay_results *results,
                   struct cs_run_end *end, struct cs_error *err);

/* Sweeps the run again, only for the lengths of the changed runs. */
int cs_sweep_changes(const struct cs_scripts *scripts, const struct cs_changes *changes,
                     struct cs_run_end *end, struct cs_error *err);

#endif
