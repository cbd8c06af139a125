/* tune_traced [ordered]: a small application to tune for. With an argument, one of its reductions
 * does not commute, and its Alltoall is in place. */
#include <mpi.h>

enum { STEPS = 10, MOST_RANKS = 8, ROOM = 4096 };

static int out[MOST_RANKS * ROOM], in[MOST_RANKS * ROOM];

// NOLINTNEXTLINE(readability-non-const-parameter): MPI dictates the signature
static void keep_left(void *left, void *right, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *count; i++)
        ((int *)right)[i] = ((const int *)left)[i];
}

/* Rank i sends 100 (i + 1) ints to the next rank, and nothing else. */
static void shift(int rank, int size)
{
    int sends[MOST_RANKS] = {0}, receives[MOST_RANKS] = {0}, places[MOST_RANKS] = {0};
    const int before = (rank + size - 1) % size;
    sends[(rank + 1) % size] = 100 * (rank + 1);
    receives[before] = 100 * (before + 1);
    MPI_Alltoallv(out, sends, places, MPI_INT, in, receives, places, MPI_INT, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Op reduction = MPI_SUM;
    MPI_Comm pair;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);
    if (argc > 1)
        MPI_Op_create(keep_left, 0, &reduction);
    for (int step = 0; step < STEPS; step++) {
        shift(rank, size);
        MPI_Bcast(out, 300, MPI_INT, 0, pair);
        MPI_Alltoall(argc > 1 ? MPI_IN_PLACE : out, 5, MPI_INT, in, 5, MPI_INT, MPI_COMM_WORLD);
        MPI_Allreduce(out, in, 16 + step, MPI_INT, reduction, MPI_COMM_WORLD);
        MPI_Reduce_scatter_block(out, in, 3, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    MPI_Finalize();
    return 0;
}
