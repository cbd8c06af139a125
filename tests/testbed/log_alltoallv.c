/* Preloaded, this appends each rank's first Alltoallv that sends itself nothing to the file that
 * ALLTOALLV_LOG names: the rank, then its bytes for each peer. */
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static bool log_row(const int *counts, MPI_Datatype type, MPI_Comm comm)
{
    int rank, size, width;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Type_size(type, &width);
    const char *path = getenv("ALLTOALLV_LOG");
    FILE *file = path && counts[rank] == 0 ? fopen(path, "a") : NULL;
    if (!file)
        return false;
    fprintf(file, "%d", rank);
    for (int peer = 0; peer < size; peer++)
        fprintf(file, " %d", counts[peer] * width);
    fprintf(file, "\n");
    return fclose(file) == 0;
}

int MPI_Alltoallv(const void *out, const int sends[], const int out_places[], MPI_Datatype out_type,
                  void *in, const int receives[], const int in_places[], MPI_Datatype in_type,
                  MPI_Comm comm)
{
    static bool logged;
    logged = logged || (out != MPI_IN_PLACE && log_row(sends, out_type, comm));
    return PMPI_Alltoallv(out, sends, out_places, out_type, in, receives, in_places, in_type, comm);
}
