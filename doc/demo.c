/* The program behind `make demo`. It has two planted faults: rank 1 receives sixteen times as much
 * as the others, and the last rank comes late to every exchange. */
#include <mpi.h>
#include <stdlib.h>
#include <time.h>

enum { STEPS = 60, BLOCK = 20000, HOT_RANK = 1, HOT_FACTOR = 16, DELAY_NS = 6000000 };

static int count_for(int receiver, int step)
{
    return (BLOCK + step) * (receiver == HOT_RANK ? HOT_FACTOR : 1);
}

/* `table` has room for the counts and displacements of both sides. */
static void exchange(int rank, int size, int step, int *table, const double *sent, double *received)
{
    int *send_counts = table, *send_displs = table + size;
    int *recv_counts = table + 2 * size, *recv_displs = table + 3 * size;
    for (int peer = 0; peer < size; peer++) {
        send_counts[peer] = count_for(peer, step);
        recv_counts[peer] = count_for(rank, step);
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
    const size_t most = (size_t)size * (size_t)count_for(HOT_RANK, STEPS);
    double *buffers = calloc(2 * most, sizeof *buffers), residual = 1;
    int *table = calloc(4 * (size_t)size, sizeof *table);
    for (int step = 0; step < STEPS && buffers && table; step++) {
        if (rank == size - 1)
            nanosleep(&(struct timespec){.tv_nsec = DELAY_NS}, NULL);
        exchange(rank, size, step, table, buffers, buffers + most);
        MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    free(buffers);
    free(table);
    MPI_Finalize();
    return 0;
}
