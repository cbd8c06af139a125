/* Decides which process reads which ranks of a trace. */
#ifndef CS_WORK_QUEUE_H
#define CS_WORK_QUEUE_H

#include "formats/model/defs.h"
#include "formats/runtime/team.h"

/* The locations from `first` to before `end`: always whole ranks. */
struct cs_location_range {
    uint64_t first, end;
};

/* Returns the fixed share of this process. Shares have about equally many events, and follow each
 * other in the order of the processes. Not collective. */
struct cs_location_range cs_work_queue_fixed(const struct cs_team *team,
                                             const struct cs_defs *defs);

/* A share that starts as the fixed one. Events predict the time only roughly, and cores and disks
 * differ, so a process that runs out takes half of what the next one has left. The queue
 * must not move in memory. */
struct cs_work_queue {
    struct cs_location_range left; /* it shrinks, or is replaced once it is empty */
    uint64_t events;               /* of what has been taken and what is left */

    /* private */
    const struct cs_team *team;
    const struct cs_defs *defs;
    MPI_Request question; /* of the process before this one, until that asks no more */
    int wanted;           /* what the question says */
    bool asking;          /* the next process expects a question */
};

/* Collective, as is cs_work_queue_end(); between them no other function of the team may be called.
 */
void cs_work_queue_start(struct cs_work_queue *queue, const struct cs_team *team,
                         const struct cs_defs *defs);

/* Takes the locations of one rank; false when there is no more work. Each rank goes to one process,
 * in no set order. */
bool cs_work_queue_take(struct cs_work_queue *queue, struct cs_location_range *rank);

/* Collective. Locations that this process has not taken stay unread; they all come after the rank
 * that it took last. */
void cs_work_queue_end(struct cs_work_queue *queue);

#endif
