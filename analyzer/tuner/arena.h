/* The ranks that measure, and their communicators: one for each size, collective and algorithm. */
#ifndef CS_TUNER_ARENA_H
#define CS_TUNER_ARENA_H

#include "analyzer/tuner/library.h"
#include "formats/base/team.h"

struct cs_entrant {
    struct cs_choice choice;
    MPI_Comm comm;
    bool failed; /* it has been reported, and takes no further part */
};

/* The candidates for one collective. The first is the built-in choice. */
struct cs_field {
    struct cs_entrant at[CS_MOST_ALGORITHMS + 2];
    size_t count;
};

/* The ranks in the first `ranks` seats. */
struct cs_ring {
    const struct cs_library *library;
    uint32_t ranks, hosts;
    bool member;
    struct cs_team team;  /* for members; always runs tuned's built-in choices */
    struct cs_team spare; /* the same ranks, on a communicator that no race can spoil */
    struct cs_field fields[CS_TUNED_COUNT];
};

struct cs_arena {
    const struct cs_library *library;
    const struct cs_team *world; /* its rank 0 has seat 0 */
    uint32_t seat, seats;        /* seat is CS_NONE on a rank that only waits */
    bool first_on_host;
    uint64_t placement;       /* a hash of which ranks share a host */
    struct cs_ring *rings[8]; /* the latest only, since each holds up to 100 communicators */
    size_t rings_made;
};

/* All functions here are collective over the world, except those of a ring. */

/* Seats the first `per_host` ranks of each host. */
void cs_arena_open(struct cs_arena *arena, const struct cs_library *library,
                   const struct cs_team *world, uint32_t per_host);
void cs_arena_close(struct cs_arena *arena);

/* Made when needed, and valid until the next call. `ranks` is at most the number of seats. */
struct cs_ring *cs_arena_ring(struct cs_arena *arena, uint32_t ranks);

/* A barrier in which ranks outside the ring sleep, so that they do not disturb those inside. */
void cs_arena_meet(const struct cs_arena *arena, const struct cs_ring *ring);

/* Collective over the ring. Adds a candidate that runs by `algorithm`, as cs_library_switch() takes
 * it. Its communicator may be MPI_COMM_NULL. */
void cs_ring_enter(struct cs_ring *ring, enum cs_tuned op, uint32_t algorithm,
                   struct cs_choice choice);

/* Collective over the ring. Abandons the team's communicator for a new one. */
void cs_ring_renew(struct cs_ring *ring);

#endif
