/* Preloaded, this counts the calls of MPI_Alltoallv. In MPI_Finalize each rank writes its count to
 * the file alltoallv.RANK in the working folder. */
#include <mpi.h>
#include <stdio.h>

static long calls;

int MPI_Alltoallv(const void *out, const int sends[], const int out_places[], MPI_Datatype out_type,
                  void *in, const int receives[], const int in_places[], MPI_Datatype in_type,
                  MPI_Comm comm)
{
    calls++;
    return PMPI_Alltoallv(out, sends, out_places, out_type, in, receives, in_places, in_type, comm);
}

int MPI_Finalize(void)
{
    int rank;
    char path[32];
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(path, sizeof path, "alltoallv.%d", rank);
    FILE *file = fopen(path, "w");
    if (!file || fprintf(file, "%ld\n", calls) < 0 || fclose(file) != 0)
        MPI_Abort(MPI_COMM_WORLD, 1);
    return PMPI_Finalize();
}
