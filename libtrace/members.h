/* Finds out who the members of a communicator are, by their ranks in the trace. */
#ifndef CS_MEMBERS_H
#define CS_MEMBERS_H

#include "libtrace/capture.h"

/* Open MPI takes O(ranks) to translate one rank, so a process names only this many. */
enum { CS_NAMED_MEMBERS = 16 };

/* These take and release the group of MPI_COMM_WORLD, which cs_members_sample() needs. */
void cs_members_open(void);
void cs_members_close(void);

/* Members of one group: rank 0's place in the trace, and a hash of all that were asked for. */
struct cs_member_sample {
    uint64_t hash;
    uint32_t leader, count;
    bool inside;
};

/* Translates `count` members, spread evenly from `first` on, and the leader. Keeps up to
 * CS_NAMED_MEMBERS of them, or all if the process stands alone. `ranks` is room for 2 * (count +
 * 1). */
struct cs_member_sample cs_members_sample(MPI_Comm handle, bool remote, int size, int first,
                                          int count, int *ranks, struct cs_named_member *named);

#endif
