/* Which process reads which ranks of a trace. */
#ifndef CS_WORK_QUEUE_H
#define CS_WORK_QUEUE_H

#include "formats/model/defs.h"
#include "formats/runtime/team.h"

/* The locations from `first` to before `end`: always whole ranks. */
struct cs_stretch {
    uint64_t first, end;
};

/* The fixed share of this process: about as many events for each, in the order of the processes. */
struct cs_stretch cs_work_queue_fixed(const struct cs_team *team, const struct cs_defs *defs);

/* A share that starts as the fixed one. Events predict the time only roughly, and cores and disks
 * differ, so a process that runs out takes half of what the next one has left. Must not move. */
struct cs_work_queue {
    struct cs_stretch left; /* it shrinks, or is replaced once it is empty */
    uint64_t events;        /* of what has been taken and what is left */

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
bool cs_work_queue_take(struct cs_work_queue *queue, struct cs_stretch *rank);

/* Whatever is left is read by nobody; it lies behind the rank that was taken last. */
void cs_work_queue_end(struct cs_work_queue *queue);

#endif
