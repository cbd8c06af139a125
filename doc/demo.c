/* The program behind `make demo` and the tutorial. It has two planted faults, and an argument mends
 * each: the last rank does all the work (share-work), and rank 1 receives sixteen times as much as
 * the others (spread-data). The total of work and of bytes stays the same. */
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STEPS = 60, BLOCK = 60000, HOT_RANK = 1, HOT_FACTOR = 16, WORK_NS = 6000000 };

static bool share_work, spread_data;

/* Sleeping stands for computing, so that the ranks need no core each. */
static void work(int rank, int size)
{
    if (share_work || rank == size - 1)
        nanosleep(&(struct timespec){.tv_nsec = share_work ? WORK_NS / size : WORK_NS}, NULL);
}

static int count_for(int receiver, int size, int step)
{
    if (spread_data)
        return (BLOCK + step) * (HOT_FACTOR + size - 1) / size;
    return (BLOCK + step) * (receiver == HOT_RANK ? HOT_FACTOR : 1);
}

/* `table` has room for the counts and displacements of both sides. */
static void exchange(int rank, int size, int step, int *table, const double *sent, double *received)
{
    int *send_counts = table, *send_displs = table + size;
    int *recv_counts = table + 2 * size, *recv_displs = table + 3 * size;
    for (int peer = 0; peer < size; peer++) {
        send_counts[peer] = count_for(peer, size, step);
        recv_counts[peer] = count_for(rank, size, step);
        send_displs[peer] = peer ? send_displs[peer - 1] + send_counts[peer - 1] : 0;
        recv_displs[peer] = peer * recv_counts[peer];
    }
    MPI_Alltoallv(sent, send_counts, send_displs, MPI_DOUBLE, received, recv_counts, recv_displs,
                  MPI_DOUBLE, MPI_COMM_WORLD);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 1; i < argc; i++) {
        share_work = share_work || strcmp(argv[i], "share-work") == 0;
        spread_data = spread_data || strcmp(argv[i], "spread-data") == 0;
    }
    const size_t most = (size_t)size * (BLOCK + STEPS) * HOT_FACTOR;
    double *buffers = calloc(2 * most, sizeof *buffers), residual = 1;
    int *table = calloc(4 * (size_t)size, sizeof *table);
    for (int step = 0; step < STEPS && buffers && table; step++) {
        work(rank, size);
        exchange(rank, size, step, table, buffers, buffers + most);
        MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    free(buffers);
    free(table);
    MPI_Finalize();
    return 0;
}
