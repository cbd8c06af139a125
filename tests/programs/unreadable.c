/* Collectives on one rank with buffers that the processor cannot read, as in a GPU's memory. They
 * move no data, so MPI itself does not read them. The last two have readable buffers. */
#include <mpi.h>
#include <sys/mman.h>
#include <unistd.h>

/* Two integers at absolute addresses. */
static void broadcast_pair(const void *first, const void *second)
{
    MPI_Datatype pair;
    MPI_Type_create_struct(2, (int[]){1, 1}, (MPI_Aint[]){(MPI_Aint)first, (MPI_Aint)second},
                           (MPI_Datatype[]){MPI_INT, MPI_INT}, &pair);
    MPI_Type_commit(&pair);
    MPI_Bcast(MPI_BOTTOM, 1, pair, 0, MPI_COMM_WORLD);
    MPI_Type_free(&pair);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const int page = getpagesize();
    char *host =
        mmap(NULL, 3 * (size_t)page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char *device = host + page;
    mprotect(device, (size_t)page, PROT_NONE);

    MPI_Request request;
    MPI_Bcast(device, 4, MPI_INT, 0, MPI_COMM_WORLD);
    MPI_Bcast(host, 3 * page, MPI_BYTE, 0, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, device, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Ibcast(device, 4, MPI_INT, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    broadcast_pair(host, device);

    broadcast_pair(host, device + page);
    MPI_Bcast(host, page, MPI_BYTE, 0, MPI_COMM_WORLD);
    return MPI_Finalize();
}
