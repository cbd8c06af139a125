/* Calls two barriers: one by name, and one through a pointer that the loader fills in. */
#include <mpi.h>

void plugin_main(void);

static int (*volatile barrier)(MPI_Comm) = MPI_Barrier;

void plugin_main(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    barrier(MPI_COMM_WORLD);
}
