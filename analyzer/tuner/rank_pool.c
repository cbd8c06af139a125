#include "analyzer/tuner/rank_pool.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/hash.h"

#include <time.h>
#include <unistd.h>

void cs_rank_pool_open(struct cs_rank_pool *pool, const struct cs_library *library,
                       const struct cs_team *world, uint32_t per_host)
{
    /* Ranks now wait for each other in subsets, so one that runs out of memory has to abort. */
    cs_team_watch(&CS_TEAM_ALONE);
    MPI_Comm host;
    MPI_Comm_split_type(world->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    const uint32_t local = cs_team_of(host).rank;
    MPI_Comm_free(&host);
    uint32_t in_pool = local < per_host, through, pool_size;
    MPI_Scan(&in_pool, &through, 1, MPI_UINT32_T, MPI_SUM, world->comm);
    MPI_Allreduce(&in_pool, &pool_size, 1, MPI_UINT32_T, MPI_SUM, world->comm);
    uint64_t sums[] = {(uint32_t)cs_hash_number(world->rank, local),
                       in_pool && local == sysconf(_SC_NPROCESSORS_ONLN)};
    cs_team_fold(world, CS_FOLD_SUM, sums, CS_COUNT(sums));
    *pool = (struct cs_rank_pool){.library = library,
                                  .world = world,
                                  .rank = in_pool ? through - 1 : CS_NONE,
                                  .size = pool_size,
                                  .first_on_host = local == 0,
                                  .oversubscribed = sums[1],
                                  .placement = sums[0]};
}

static void close_subset(struct cs_subset *subset)
{
    for (enum cs_tuned op = 0; subset && op < CS_TUNED_COUNT; op++)
        for (size_t i = 0; i < subset->candidates[op].count; i++)
            if (subset->candidates[op].at[i].comm != MPI_COMM_NULL)
                MPI_Comm_free(&subset->candidates[op].at[i].comm);
    if (subset && subset->member)
        MPI_Comm_free(&subset->team.comm);
    free(subset);
}

void cs_rank_pool_close(struct cs_rank_pool *pool)
{
    for (size_t i = 0; i < CS_COUNT(pool->subsets); i++)
        close_subset(pool->subsets[i]);
    cs_team_watch(pool->world);
}

/* Takes over `part`. Another component must not run the barriers between timed calls. */
static struct cs_team team_with_built_in_choices(const struct cs_library *library, MPI_Comm part)
{
    MPI_Comm comm = cs_library_switch(library, part, CS_TUNED_BARRIER, 0);
    if (comm == MPI_COMM_NULL)
        return cs_team_of(part);
    MPI_Comm_free(&part);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    return cs_team_of(comm);
}

static struct cs_subset *open_subset(const struct cs_rank_pool *pool, uint32_t ranks)
{
    struct cs_subset *subset = cs_xalloc(calloc(1, sizeof *subset));
    subset->library = pool->library;
    subset->ranks = ranks;
    subset->member = pool->rank < ranks;
    uint64_t hosts = subset->member && pool->first_on_host;
    cs_team_fold(pool->world, CS_FOLD_SUM, &hosts, 1);
    subset->hosts = (uint32_t)hosts;
    MPI_Comm part;
    MPI_Comm_split(pool->world->comm, subset->member ? 0 : MPI_UNDEFINED, 0, &part);
    if (subset->member)
        subset->team = team_with_built_in_choices(pool->library, part);
    return subset;
}

struct cs_subset *cs_rank_pool_subset(struct cs_rank_pool *pool, uint32_t ranks)
{
    for (size_t i = 0; i < CS_COUNT(pool->subsets); i++)
        if (pool->subsets[i] && pool->subsets[i]->ranks == ranks)
            return pool->subsets[i];
    struct cs_subset **place = &pool->subsets[pool->subsets_made++ % CS_COUNT(pool->subsets)];
    close_subset(*place);
    return *place = open_subset(pool, ranks);
}

void cs_rank_pool_barrier(const struct cs_rank_pool *pool, const struct cs_subset *subset)
{
    MPI_Request request;
    int done = false;
    MPI_Ibarrier(pool->world->comm, &request);
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        if (!subset->member)
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

void cs_subset_add_candidate(struct cs_subset *subset, enum cs_tuned op, uint32_t algorithm,
                             struct cs_choice choice)
{
    subset->candidates[op].at[subset->candidates[op].count++] = (struct cs_candidate){
        choice, cs_library_switch(subset->library, subset->team.comm, op, algorithm), false};
}
