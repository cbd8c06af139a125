/* Ten steps of MPI_Alltoall, MPI_Bcast and MPI_Allreduce, for other tools to record. The last rank
 * comes 20 ms late to each MPI_Alltoall. */
#include <mpi.h>
#include <stdlib.h>
#include <time.h>

enum { STEPS = 10, COUNT = 25, LATE_NS = 20000000 };

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    int *out = calloc((size_t)size * COUNT, sizeof *out);
    int *in = calloc((size_t)size * COUNT, sizeof *in);
    for (int step = 0; step < STEPS; step++) {
        if (rank == size - 1)
            nanosleep(&(struct timespec){.tv_nsec = LATE_NS}, NULL);
        MPI_Alltoall(out, COUNT, MPI_INT, in, COUNT, MPI_INT, MPI_COMM_WORLD);
        MPI_Bcast(out, COUNT, MPI_INT, 0, MPI_COMM_WORLD);
        MPI_Allreduce(out, in, COUNT, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    }
    free(out);
    free(in);
    return MPI_Finalize();
}
