#include "analyzer/tuner/arena.h"

#include "analyzer/cli/need.h"
#include "formats/base/hash.h"

#include <time.h>

void cs_arena_open(struct cs_arena *arena, const struct cs_library *library,
                   const struct cs_team *world, uint32_t per_host)
{
    /* Ranks now wait for each other in rings, so one that runs out of memory has to abort. */
    cs_team_watch(&CS_TEAM_ALONE);
    MPI_Comm host;
    MPI_Comm_split_type(world->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    const uint32_t local = cs_team_of(host).rank;
    MPI_Comm_free(&host);
    uint32_t seated = local < per_host, through, seats;
    MPI_Scan(&seated, &through, 1, MPI_UINT32_T, MPI_SUM, world->comm);
    MPI_Allreduce(&seated, &seats, 1, MPI_UINT32_T, MPI_SUM, world->comm);
    uint64_t placement = (uint32_t)cs_hash_number(world->rank, local);
    cs_team_fold(world, CS_FOLD_SUM, &placement, 1);
    *arena = (struct cs_arena){
        library,  world, seated ? through - 1 : CS_NONE, seats, .first_on_host = local == 0,
        placement};
}

static void close_ring(struct cs_ring *ring)
{
    for (enum cs_tuned op = 0; ring && op < CS_TUNED_COUNT; op++)
        for (size_t i = 0; i < ring->fields[op].count; i++)
            if (ring->fields[op].at[i].comm != MPI_COMM_NULL)
                MPI_Comm_free(&ring->fields[op].at[i].comm);
    if (ring && ring->member) {
        MPI_Comm_free(&ring->team.comm);
        MPI_Comm_free(&ring->spare.comm);
    }
    free(ring);
}

void cs_arena_close(struct cs_arena *arena)
{
    for (size_t i = 0; i < CS_COUNT(arena->rings); i++)
        close_ring(arena->rings[i]);
    cs_team_watch(arena->world);
}

void cs_ring_renew(struct cs_ring *ring)
{
    MPI_Comm comm = cs_library_switch(ring->library, ring->spare.comm, CS_TUNED_BARRIER, 0);
    if (comm == MPI_COMM_NULL)
        MPI_Comm_dup(ring->spare.comm, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL);
    ring->team = cs_team_of(comm);
}

static struct cs_ring *open_ring(const struct cs_arena *arena, uint32_t ranks)
{
    struct cs_ring *ring = cs_need(calloc(1, sizeof *ring));
    ring->library = arena->library;
    ring->ranks = ranks;
    ring->member = arena->seat < ranks;
    uint64_t hosts = ring->member && arena->first_on_host;
    cs_team_fold(arena->world, CS_FOLD_SUM, &hosts, 1);
    ring->hosts = (uint32_t)hosts;
    MPI_Comm part;
    MPI_Comm_split(arena->world->comm, ring->member ? 0 : MPI_UNDEFINED, 0, &part);
    if (ring->member) {
        ring->spare = cs_team_of(part);
        cs_ring_renew(ring);
    }
    return ring;
}

struct cs_ring *cs_arena_ring(struct cs_arena *arena, uint32_t ranks)
{
    for (size_t i = 0; i < CS_COUNT(arena->rings); i++)
        if (arena->rings[i] && arena->rings[i]->ranks == ranks)
            return arena->rings[i];
    struct cs_ring **place = &arena->rings[arena->rings_made++ % CS_COUNT(arena->rings)];
    close_ring(*place);
    return *place = open_ring(arena, ranks);
}

void cs_arena_meet(const struct cs_arena *arena, const struct cs_ring *ring)
{
    MPI_Request request;
    int done = false;
    MPI_Ibarrier(arena->world->comm, &request);
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        if (!ring->member)
            nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

void cs_ring_enter(struct cs_ring *ring, enum cs_tuned op, uint32_t algorithm,
                   struct cs_choice choice)
{
    ring->fields[op].at[ring->fields[op].count++] = (struct cs_entrant){
        choice, cs_library_switch(ring->library, ring->team.comm, op, algorithm), false};
}
