/* The program behind `make demo` and the tutorial. It has two planted faults, and an argument mends
 * each: the last rank builds the same table in every step while rank 0 waits for it (keep-table),
 * and rank 1 receives sixteen times as much as the others (spread-data). */
#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STEPS = 60, BLOCK = 60000, HOT_RANK = 1, HOT_FACTOR = 16, TABLE_MS = 12, SOLVE_MS = 1 };

static bool keep_table, spread_data;

/* Sleeping stands for computing, so that the ranks need no core each. */
static void compute(long ms)
{
    nanosleep(&(struct timespec){.tv_nsec = ms * 1000000}, NULL);
}

/* The last rank builds a table and hands it to rank 0. All but the last then solve. */
static void work(int rank, int size, int step)
{
    double table[8] = {0};
    if (rank > 0 && rank == size - 1) {
        if (step == 0 || !keep_table)
            compute(TABLE_MS);
        MPI_Send(table, 8, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
        return;
    }
    if (rank == 0 && size > 1)
        MPI_Recv(table, 8, MPI_DOUBLE, size - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    compute(SOLVE_MS);
}

static int count_for(int receiver, int size, int step)
{
    if (spread_data)
        return (BLOCK + step) * (HOT_FACTOR + size - 1) / size;
    return (BLOCK + step) * (receiver == HOT_RANK ? HOT_FACTOR : 1);
}

/* `layout` has room for the counts and displacements of both sides. */
static void exchange(int rank, int size, int step, int *layout, const double *sent,
                     double *received)
{
    int *send_counts = layout, *send_displs = layout + size;
    int *recv_counts = layout + 2 * size, *recv_displs = layout + 3 * size;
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
        keep_table = keep_table || strcmp(argv[i], "keep-table") == 0;
        spread_data = spread_data || strcmp(argv[i], "spread-data") == 0;
    }
    const size_t most = (size_t)size * (BLOCK + STEPS) * HOT_FACTOR;
    double *buffers = calloc(2 * most, sizeof *buffers), residual = 1;
    int *layout = calloc(4 * (size_t)size, sizeof *layout);
    for (int step = 0; step < STEPS && buffers && layout; step++) {
        work(rank, size, step);
        exchange(rank, size, step, layout, buffers, buffers + most);
        MPI_Allreduce(MPI_IN_PLACE, &residual, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    }
    free(buffers);
    free(layout);
    MPI_Finalize();
    return 0;
}
