/* The ranks that measure, and their communicators: one for each size, collective and algorithm. */
#ifndef CS_TUNER_RANK_POOL_H
#define CS_TUNER_RANK_POOL_H

#include "analyzer/tuner/library.h"
#include "formats/base/team.h"

struct cs_candidate {
    struct cs_choice choice;
    MPI_Comm comm;
    bool failed; /* it has been reported, and takes no further part */
};

/* The candidates for one collective. The first is the built-in choice. */
struct cs_candidate_list {
    struct cs_candidate at[CS_MOST_ALGORITHMS + 2];
    size_t count;
};

/* The ranks in the first `ranks` pool_size. */
struct cs_subset {
    const struct cs_library *library;
    uint32_t ranks, hosts;
    bool member;
    struct cs_team team;  /* for members; always runs tuned's built-in choices */
    struct cs_team spare; /* the same ranks, on a communicator that no benchmark can spoil */
    struct cs_candidate_list candidates[CS_TUNED_COUNT];
};

struct cs_rank_pool {
    const struct cs_library *library;
    const struct cs_team *world; /* its rank 0 has pool_rank 0 */
    uint32_t rank, size;
    bool first_on_host;
    bool oversubscribed;          /* some host has more pool_size than processors */
    uint64_t placement;           /* a hash of which ranks share a host */
    struct cs_subset *subsets[8]; /* the latest only, since each holds up to 100 communicators */
    size_t subsets_made;
};

/* All functions here are collective over the world, except those of a subset. */

/* Seats the first `per_host` ranks of each host. */
void cs_rank_pool_open(struct cs_rank_pool *pool, const struct cs_library *library,
                       const struct cs_team *world, uint32_t per_host);
void cs_rank_pool_close(struct cs_rank_pool *pool);

/* Made when needed, and valid until the next call. `ranks` is at most the number of pool_size. */
struct cs_subset *cs_rank_pool_subset(struct cs_rank_pool *pool, uint32_t ranks);

/* A barrier in which ranks outside the subset sleep, so that they do not disturb those inside. */
void cs_rank_pool_barrier(const struct cs_rank_pool *pool, const struct cs_subset *subset);

/* Collective over the subset. Adds a candidate that runs by `algorithm`, as cs_library_switch()
 * takes it. Its communicator may be MPI_COMM_NULL. */
void cs_subset_add_candidate(struct cs_subset *subset, enum cs_tuned op, uint32_t algorithm,
                             struct cs_choice choice);

/* Collective over the subset. Abandons the team's communicator for a new one. */
void cs_subset_renew(struct cs_subset *subset);

#endif
