#include "analyzer/tuner/arena.h"

#include "analyzer/cli/need.h"

#include <time.h>

void cs_arena_open(struct cs_arena *arena, const struct cs_library *library,
                   const struct cs_team *world, uint32_t per_host)
{
    MPI_Comm host;
    MPI_Comm_split_type(world->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    const uint32_t local = cs_team_of(host).rank;
    MPI_Comm_free(&host);
    uint32_t seated = local < per_host, through, seats;
    MPI_Scan(&seated, &through, 1, MPI_UINT32_T, MPI_SUM, world->comm);
    MPI_Allreduce(&seated, &seats, 1, MPI_UINT32_T, MPI_SUM, world->comm);
    *arena = (struct cs_arena){library, world, seated ? through - 1 : CS_NONE, seats,
                               .first_on_host = local == 0};
}

void cs_arena_close(struct cs_arena *arena)
{
    CS_EACH (ring, arena->rings) {
        for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++)
            for (size_t i = 0; i < (*ring)->fields[op].count; i++)
                if ((*ring)->fields[op].at[i].comm != MPI_COMM_NULL)
                    MPI_Comm_free(&(*ring)->fields[op].at[i].comm);
        if ((*ring)->member)
            MPI_Comm_free(&(*ring)->team.comm);
        free(*ring);
    }
    free(arena->rings.at);
}

struct cs_ring *cs_arena_ring(struct cs_arena *arena, uint32_t ranks)
{
    CS_EACH (ring, arena->rings)
        if ((*ring)->ranks == ranks)
            return *ring;
    struct cs_ring *ring = cs_need(calloc(1, sizeof *ring));
    CS_ADD(arena->rings, ring);
    ring->ranks = ranks;
    ring->member = arena->seat < ranks;
    uint64_t hosts = ring->member && arena->first_on_host;
    cs_team_fold(arena->world, CS_FOLD_SUM, &hosts, 1);
    ring->hosts = (uint32_t)hosts;
    MPI_Comm part;
    MPI_Comm_split(arena->world->comm, ring->member ? 0 : MPI_UNDEFINED, 0, &part);
    if (ring->member) {
        MPI_Comm own = cs_library_switch(arena->library, part, CS_TUNED_BARRIER, 0);
        if (own != MPI_COMM_NULL)
            MPI_Comm_free(&part);
        ring->team = cs_team_of(own != MPI_COMM_NULL ? own : part);
        MPI_Comm_set_errhandler(ring->team.comm, MPI_ERRORS_ARE_FATAL);
    }
    return ring;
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

struct cs_entrant *cs_ring_enter(struct cs_ring *ring, const struct cs_library *library,
                                 enum cs_tuned op, uint32_t algorithm, struct cs_choice choice)
{
    struct cs_entrant *entrant = &ring->fields[op].at[ring->fields[op].count++];
    *entrant = (struct cs_entrant){
        choice, cs_library_switch(library, ring->team.comm, op, algorithm), false};
    return entrant;
}
