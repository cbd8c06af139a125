/* Calls from known places. Tests find each one's line by its comment. */
#include <mpi.h>
#include <stddef.h>

static volatile int returns; /* work after a call keeps it from becoming a jump */

static __attribute__((noinline)) void exchange(void)
{
    int values[4] = {0};
    MPI_Bcast(values, 4, MPI_INT, 0, MPI_COMM_WORLD); /* site: bcast */
    returns++;
}

static __attribute__((noinline)) void from_left(void)
{
    exchange(); /* site: left */
    returns += 2;
}

static __attribute__((noinline)) void from_right(void)
{
    exchange(); /* site: right */
    returns += 3;
}

static inline __attribute__((always_inline)) void inlined(void)
{
    MPI_Barrier(MPI_COMM_WORLD); /* site: inlined */
}

int main(void)
{
    MPI_Init(NULL, NULL);
    for (int i = 0; i < 3; i++)
        from_left(); /* site: main-left */
    from_right();    /* site: main-right */
    inlined();
    returns++;
    MPI_Finalize();
    return 0;
}
