/* The same calls as bindings.F90, on 3 ranks. Each rank writes what it got to result.RANK. */
#include <mpi.h>
#include <stdio.h>

#if MPI_VERSION < 4 && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define MPI_Bcast_init MPIX_Bcast_init
#endif

enum { RANKS = 3, ROOM = 16, LENGTH = RANKS * ROOM };

static int rank, sent[LENGTH], got[LENGTH];
static int outgoing[RANKS], incoming[RANKS], mutual[RANKS], places[RANKS], offsets[RANKS];
static const int junk[RANKS] = {-7, -7, -7};
static FILE *results;
/* Given MPICH's constant itself, GCC warns of an array without room. */
static MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;

static void note(const char *step)
{
    fprintf(results, "%s", step);
    for (int i = 0; i < LENGTH; i++) {
        fprintf(results, " %d", got[i]);
        got[i] = -sent[i];
    }
    fprintf(results, "\n");
}

static void blocking(MPI_Comm reversed)
{
    MPI_Datatype types[RANKS], absolute;
    MPI_Aint address;
    for (int peer = 0; peer < RANKS; peer++)
        types[peer] = (rank + peer) % 2 ? MPI_2INT : MPI_INT;
    MPI_Barrier(reversed);
    MPI_Alltoallv(sent, outgoing, places, MPI_INT, got, incoming, places, MPI_INT, MPI_COMM_WORLD);
    note("alltoallv");
    MPI_Alltoallv(MPI_IN_PLACE, junk, junk, MPI_DATATYPE_NULL, got, mutual, places, MPI_INT,
                  MPI_COMM_WORLD);
    note("alltoallv_in_place");
    MPI_Allreduce(MPI_IN_PLACE, got, 5, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    note("allreduce_in_place");
    MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, got, 2, MPI_INT, reversed);
    note("allgather_in_place");
    MPI_Get_address(got, &address);
    MPI_Type_create_hindexed(1, (int[]){6}, &address, MPI_INT, &absolute);
    MPI_Type_commit(&absolute);
    MPI_Bcast(MPI_BOTTOM, 1, absolute, 2, MPI_COMM_WORLD);
    note("bcast_bottom");
    MPI_Alltoallw(sent, outgoing, offsets, types, got, incoming, offsets, types, MPI_COMM_WORLD);
    note("alltoallw");
    MPI_Alltoallw(MPI_IN_PLACE, junk, junk, types, got, mutual, offsets, types, MPI_COMM_WORLD);
    note("alltoallw_in_place");
    MPI_Type_free(&absolute);
}

static void between_groups(void)
{
    const MPI_Datatype types[] = {MPI_INT, MPI_INT};
    const int counts[] = {rank ? rank : 1, 2};
    MPI_Comm side, inter;
    MPI_Comm_split(MPI_COMM_WORLD, rank > 0, rank, &side);
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank == 0, 9, &inter);
    MPI_Comm_set_name(inter, "inter");
    MPI_Alltoallw(sent, counts, offsets, types, got, counts, offsets, types, inter);
    note("alltoallw_inter");
}

static void nonblocking(void)
{
    MPI_Request requests[] = {MPI_REQUEST_NULL, MPI_REQUEST_NULL, MPI_REQUEST_NULL};
    int index, indices[3], done = 0;
    MPI_Ialltoallv(sent, outgoing, places, MPI_INT, got, incoming, places, MPI_INT, MPI_COMM_WORLD,
                   &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    note("wait");
    MPI_Ibcast(got, 1, MPI_INT, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitany(3, requests, &index, MPI_STATUS_IGNORE);
    note("waitany");
    MPI_Ibcast(got, 2, MPI_INT, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Waitsome(3, requests, &done, indices, no_statuses);
    note("waitsome");
    MPI_Ibcast(got, 3, MPI_INT, 0, MPI_COMM_WORLD, &requests[0]);
    for (done = 0; !done;)
        MPI_Testany(3, requests, &index, &done, MPI_STATUS_IGNORE);
    note("testany");
    MPI_Ibcast(got, 4, MPI_INT, 0, MPI_COMM_WORLD, &requests[1]);
    for (done = 0; !done;)
        MPI_Testsome(3, requests, &done, indices, no_statuses);
    note("testsome");
}

static void lasting(void)
{
    const int before = (rank + RANKS - 1) % RANKS, after = (rank + 1) % RANKS;
    MPI_Comm copy, ring;
    MPI_Request request;
    MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Bcast_init(got, 7, MPI_INT, 1, copy, MPI_INFO_NULL, &request);
    for (int i = 0; i < 2; i++) {
        MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        note("persistent");
    }
    MPI_Request_free(&request);
    MPI_Dist_graph_create_adjacent(copy, 1, &before, (int[]){1}, 1, &after, (int[]){1},
                                   MPI_INFO_NULL, 0, &ring);
    MPI_Neighbor_alltoallw(sent, (int[]){1 + rank}, (MPI_Aint[]){8}, (MPI_Datatype[]){MPI_INT}, got,
                           (int[]){1 + before}, (MPI_Aint[]){12}, (MPI_Datatype[]){MPI_INT}, ring);
    note("neighbors");
}

static void messages(void)
{
    const int next = (rank + 1) % RANKS;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Sendrecv(sent, 1 + rank, MPI_INT, next, 1, got, ROOM, MPI_INT, MPI_ANY_SOURCE, 1,
                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    note("sendrecv");
    for (int tag = 2; tag <= 3; tag++) {
        MPI_Isend(sent, tag + rank, MPI_INT, next, tag, MPI_COMM_WORLD, &requests[0]);
        MPI_Irecv(got, ROOM, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, tag == 2 ? statuses : no_statuses);
        got[ROOM] = statuses[1].MPI_SOURCE;
        got[ROOM + 1] = statuses[1].MPI_TAG;
        note("waitall");
    }
}

int main(void)
{
    char name[32];
    MPI_Comm reversed;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(name, sizeof name, "result.%d", rank);
    if (!(results = fopen(name, "w")))
        return 1;
    for (int i = 0; i < LENGTH; i++)
        sent[i] = 100 * rank + i;
    for (int peer = 0; peer < RANKS; peer++) {
        outgoing[peer] = 1 + rank + 2 * peer;
        incoming[peer] = 1 + peer + 2 * rank;
        mutual[peer] = 1 + rank + peer;
        places[peer] = ROOM * peer;
        offsets[peer] = 4 * ROOM * peer;
    }
    note("start");
    MPI_Comm_split(MPI_COMM_WORLD, 0, RANKS - rank, &reversed);
    MPI_Comm_set_name(reversed, "reversed");
    blocking(reversed);
    between_groups();
    nonblocking();
    lasting();
    messages();
    MPI_Pcontrol(1);
    MPI_Finalize();
    return fclose(results) != 0;
}
