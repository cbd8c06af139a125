/* Uses the large-count function only where MPI has it, as mpi4py 4 does. On two ranks, rank i sends
 * 1 + i + 2j integers to rank j. */
#include <mpi.h>
#include <stdio.h>

void plugin_main(void);

#if MPI_VERSION < 4
int MPI_Alltoallv_c(const void *, const MPI_Count *, const MPI_Aint *, MPI_Datatype, void *,
                    const MPI_Count *, const MPI_Aint *, MPI_Datatype, MPI_Comm);
#endif
#pragma weak MPI_Alltoallv_c

void plugin_main(void)
{
    int rank, sent[8] = {0}, got[8];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    puts(MPI_Alltoallv_c ? "large" : "small");
    if (MPI_Alltoallv_c)
        MPI_Alltoallv_c(sent, (MPI_Count[]){1 + rank, 3 + rank}, (MPI_Aint[]){0, 4}, MPI_INT, got,
                        (MPI_Count[]){1 + 2 * rank, 2 + 2 * rank}, (MPI_Aint[]){0, 4}, MPI_INT,
                        MPI_COMM_WORLD);
    else
        MPI_Alltoallv(sent, (int[]){1 + rank, 3 + rank}, (int[]){0, 4}, MPI_INT, got,
                      (int[]){1 + 2 * rank, 2 + 2 * rank}, (int[]){0, 4}, MPI_INT, MPI_COMM_WORLD);
}
