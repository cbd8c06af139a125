/* On 4 ranks: four steps of MPI_Alltoallv on the world and on its odd and even halves, then
 * MPI_Alltoall and MPI_Allgatherv. In step s, member i sends s % 2 + i + 2 * j ints to member j.
 * Rank 3 comes late to the last step. */
#include <mpi.h>
#include <time.h>

enum { RANKS = 4, STEPS = 4, ROOM = 16, LATE_NS = 300000000 };

static int sent[RANKS * ROOM], received[RANKS * ROOM];
static const int displs[RANKS] = {0, ROOM, 2 * ROOM, 3 * ROOM};

static void exchange(MPI_Comm comm, int step)
{
    int me, sends[RANKS], receives[RANKS];
    MPI_Comm_rank(comm, &me);
    for (int peer = 0; peer < RANKS; peer++) {
        sends[peer] = step % 2 + me + 2 * peer;
        receives[peer] = step % 2 + peer + 2 * me;
    }
    MPI_Alltoallv(sent, sends, displs, MPI_INT, received, receives, displs, MPI_INT, comm);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Comm half;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    for (int step = 0; step < STEPS; step++) {
        if (rank == 3 && step == STEPS - 1)
            nanosleep(&(struct timespec){0, LATE_NS}, NULL);
        exchange(MPI_COMM_WORLD, step);
        exchange(half, step);
    }
    /* The same bytes in other datatypes. */
    MPI_Datatype pair;
    MPI_Type_contiguous(2, MPI_INT, &pair);
    MPI_Type_commit(&pair);
    MPI_Alltoall(sent, rank ? 6 : 3, rank ? MPI_INT : pair, received, 6, MPI_INT, MPI_COMM_WORLD);
    const int counts[RANKS] = {1, 2, 3, 4};
    MPI_Allgatherv(sent, rank + 1, MPI_INT, received, counts, displs, MPI_INT, MPI_COMM_WORLD);
    MPI_Type_free(&pair);
    MPI_Comm_free(&half);
    return MPI_Finalize();
}
