/* The progress of work that a team shares. The ranks add up their counts in the background, so the
 * figure is true and no rank waits for another. */
#ifndef CS_METER_H
#define CS_METER_H

#include "analyzer/base/progress.h"
#include "formats/runtime/team.h"

/* Must not move while it runs. */
struct cs_meter {
    uint64_t done; /* by this rank */

    /* private */
    const struct cs_team *team;
    struct cs_progress progress;
    MPI_Request request;
    uint64_t sums[2]; /* what is done, and the ranks that have finished */
    uint64_t due_ns, line_due_ns;
};

/* Collective. `share` is this rank's part of the work. */
void cs_meter_start(struct cs_meter *meter, const struct cs_team *team, const char *what,
                    uint64_t share);

/* Counts one piece of work. */
void cs_meter_tick(struct cs_meter *meter);

/* Collective. Returns what all ranks have done. */
uint64_t cs_meter_finish(struct cs_meter *meter);

#endif
