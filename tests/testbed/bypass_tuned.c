/* Preloaded into the tuner, this takes calls away from Open MPI's tuned component, as another
 * component would. BYPASS is "barrier", "alltoallv", or the count of the bcasts to take. */
#include <mpi.h>
#include <stdlib.h>
#include <string.h>

static const char *chosen(void)
{
    const char *name = getenv("BYPASS");
    return name ? name : "";
}

int MPI_Barrier(MPI_Comm comm)
{
    MPI_Request request;
    if (strcmp(chosen(), "barrier") != 0)
        return PMPI_Barrier(comm);
    PMPI_Ibarrier(comm, &request);
    return PMPI_Wait(&request, MPI_STATUS_IGNORE);
}

int MPI_Alltoallv(const void *in, const int send[], const int send_starts[], MPI_Datatype send_type,
                  void *out, const int receive[], const int receive_starts[],
                  MPI_Datatype receive_type, MPI_Comm comm)
{
    MPI_Request request;
    if (strcmp(chosen(), "alltoallv") != 0)
        return PMPI_Alltoallv(in, send, send_starts, send_type, out, receive, receive_starts,
                              receive_type, comm);
    PMPI_Ialltoallv(in, send, send_starts, send_type, out, receive, receive_starts, receive_type,
                    comm, &request);
    return PMPI_Wait(&request, MPI_STATUS_IGNORE);
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    MPI_Request request;
    if (count != strtol(chosen(), NULL, 10))
        return PMPI_Bcast(buffer, count, type, root, comm);
    PMPI_Ibcast(buffer, count, type, root, comm, &request);
    return PMPI_Wait(&request, MPI_STATUS_IGNORE);
}
