/* The progress of work that a team shares. The ranks add up their counts with nonblocking
 * reductions, so that the figure covers all of them and no rank waits for another. */
#ifndef CS_BASE_TEAM_PROGRESS_H
#define CS_BASE_TEAM_PROGRESS_H

#include "analyzer/base/progress.h"
#include "formats/runtime/team.h"

/* MPI writes into it, so it must not be moved between start and finish. */
struct cs_team_progress {
    uint64_t done; /* by this rank */

    /* private */
    const struct cs_team *team;
    struct cs_progress progress;
    MPI_Request request;
    uint64_t sums[2]; /* what is done, and the ranks that have finished */
    uint64_t due_ns, line_due_ns;
};

/* Collective. `share` is this rank's part of the work. */
void cs_team_progress_start(struct cs_team_progress *shared, const struct cs_team *team,
                            const char *what, uint64_t share);

/* Counts one piece of work. It is not collective. */
void cs_team_progress_tick(struct cs_team_progress *shared);

/* Collective. Waits for all ranks, and returns how many pieces they have done together. */
uint64_t cs_team_progress_finish(struct cs_team_progress *shared);

#endif
