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
    uint32_t ranks, hosts;
    bool member;
    struct cs_team team; /* for members; always runs tuned's built-in choices */
    struct cs_field fields[CS_TUNED_COUNT];
};

struct cs_arena {
    const struct cs_library *library;
    const struct cs_team *world; /* its rank 0 has seat 0 */
    uint32_t seat, seats;        /* seat is CS_NONE on a rank that only waits */
    bool first_on_host;
    CS_ARRAY(struct cs_ring *) rings;
};

/* All functions here are collective over the world, except cs_ring_enter(). */

/* Seats the first `per_host` ranks of each host. */
void cs_arena_open(struct cs_arena *arena, const struct cs_library *library,
                   const struct cs_team *world, uint32_t per_host);
void cs_arena_close(struct cs_arena *arena);

/* Made on first use. `ranks` is at most the number of seats. */
struct cs_ring *cs_arena_ring(struct cs_arena *arena, uint32_t ranks);

/* A barrier in which ranks outside the ring sleep, so that they do not disturb those inside. */
void cs_arena_meet(const struct cs_arena *arena, const struct cs_ring *ring);

/* Collective over the ring. Adds a candidate that runs by `algorithm`, as cs_library_switch() takes
 * it. Its communicator may be MPI_COMM_NULL. */
struct cs_entrant *cs_ring_enter(struct cs_ring *ring, const struct cs_library *library,
                                 enum cs_tuned op, uint32_t algorithm, struct cs_choice choice);

#endif
