/* ring_halo STEPS BYTES: in each step, every rank sends BYTES to both its neighbours on a ring. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    const int steps = (int)strtol(argv[1], NULL, 10), bytes = (int)strtol(argv[2], NULL, 10);
    char *out = calloc(2, (size_t)bytes);
    if (!out)
        return 1;
    char *in = out + bytes;
    int rank, size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    const int left = (rank + size - 1) % size, right = (rank + 1) % size;
    for (int step = 0; step < steps; step++) {
        MPI_Request request;
        MPI_Sendrecv(out, bytes, MPI_BYTE, right, 0, in, bytes, MPI_BYTE, left, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
        MPI_Irecv(in, bytes, MPI_BYTE, MPI_ANY_SOURCE, 1, MPI_COMM_WORLD, &request);
        MPI_Send(out, bytes, MPI_BYTE, left, 1, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    free(out);
    return 0;
}
