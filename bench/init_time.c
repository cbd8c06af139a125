/* init_time: starts and ends MPI. Rank 0 prints the seconds from the last entry into MPI_Init to
 * the last return, which means something only on one host. */
#include <mpi.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

int main(int argc, char **argv)
{
    double times[2] = {now()};
    int rank;
    MPI_Init(&argc, &argv);
    times[1] = now();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(MPI_IN_PLACE, times, 2, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0)
        printf("init: %f\n", times[1] - times[0]);
    /* In the output of strace, this call divides the start from the end. */
    (void)!access("between-init-and-finalize", F_OK);
    MPI_Finalize();
    return 0;
}
