/* growing STEPS: in step s, rank 0 broadcasts s + 1 bytes, so that no two calls are alike. */
#include <mpi.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const int steps = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1;
    char *bytes = calloc((size_t)steps, 1);
    for (int step = 0; step < steps; step++)
        MPI_Bcast(bytes, step + 1, MPI_CHAR, 0, MPI_COMM_WORLD);
    free(bytes);
    MPI_Finalize();
    return 0;
}
