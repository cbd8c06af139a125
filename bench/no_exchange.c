/* Preloaded behind collscope, to leave nothing of MPI_Neighbor_alltoallv but its capture. Really
 * exchanging with 16,384 neighbours would drown the cost that is being measured. */
#include <mpi.h>

#pragma GCC diagnostic ignored "-Wunused-parameter"

/* NOLINTBEGIN(misc-unused-parameters) */
int MPI_Neighbor_alltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                           MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                           const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm)
{
    return MPI_SUCCESS;
}
/* NOLINTEND(misc-unused-parameters) */
