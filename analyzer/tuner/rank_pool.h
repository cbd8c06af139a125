/* The ranks that measure, and their communicators: one for each size, collective and algorithm. */
#ifndef CS_TUNER_RANK_POOL_H
#define CS_TUNER_RANK_POOL_H

#include "analyzer/tuner/library.h"
#include "formats/runtime/team.h"

/* An algorithm, and a communicator on which one collective uses it. */
struct cs_candidate {
    struct cs_choice choice;
    MPI_Comm comm; /* MPI_COMM_NULL if the library does not let us select the algorithm */
    bool failed;   /* Its failure has been recorded, and it takes no further part. */
};

/* Besides the library's algorithms, there are the built-in choice and another component. */
enum { CS_MOST_CANDIDATES = CS_MOST_ALGORITHMS + 2 };

/* The candidates for one collective. The first is the built-in choice. */
struct cs_candidate_list {
    struct cs_candidate at[CS_MOST_CANDIDATES];
    size_t count;
};

/* The first `ranks` ranks of the pool, on which one communicator size is measured. */
struct cs_subset {
    const struct cs_library *library;
    uint32_t ranks, hosts;
    bool member;         /* This rank is one of them. */
    struct cs_team team; /* Only members have it. It always runs tuned's built-in choices. */
    struct cs_candidate_list candidates[CS_TUNED_COUNT];
};

struct cs_rank_pool {
    const struct cs_library *library;
    const struct cs_team *world; /* Its rank 0 is the pool's rank 0. */
    uint32_t rank, size;         /* `rank` is CS_NONE on a process outside the pool. */
    bool first_on_host;
    bool oversubscribed;          /* Some host has more ranks in the pool than processors. */
    uint64_t placement;           /* a hash of which ranks share a host */
    struct cs_subset *subsets[8]; /* the latest only, since each holds up to 100 communicators */
    size_t subsets_made;
};

/* The functions of the pool are collective over its world. */

/* Makes a pool of the first `per_host` ranks of each host. */
void cs_rank_pool_open(struct cs_rank_pool *pool, const struct cs_library *library,
                       const struct cs_team *world, uint32_t per_host);
void cs_rank_pool_close(struct cs_rank_pool *pool);

/* Returns the subset of `ranks`, which is at most the pool's size. The pool owns the subset, which
 * stays valid until the next call. */
struct cs_subset *cs_rank_pool_subset(struct cs_rank_pool *pool, uint32_t ranks);

/* Waits for all ranks. Those outside the subset sleep, so that they do not disturb its members. */
void cs_rank_pool_barrier(const struct cs_rank_pool *pool, const struct cs_subset *subset);

/* Collective over the subset. Adds a candidate that runs by `algorithm`, as cs_library_switch()
 * takes it, and that is reported as `choice`. */
void cs_subset_add_candidate(struct cs_subset *subset, enum cs_tuned op, uint32_t algorithm,
                             struct cs_choice choice);

#endif
