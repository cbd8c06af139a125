/* Prints "RANK SIZE WIRED ID" as the launcher tells them. With an argument it then starts MPI, and
 * adds its rank there; with "spawn" it also spawns two more. */
#include "formats/runtime/launch.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

int main(int argc, char **argv)
{
    const struct cs_launch launch = cs_launch();
    const uint64_t id = cs_launch_id();
    int rank = -1;
    if (argc > 1) {
        MPI_Comm other;
        MPI_Init(NULL, NULL);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_get_parent(&other);
        if (strcmp(argv[1], "spawn") == 0)
            MPI_Comm_spawn(argv[0], (char *[]){"mpi", NULL}, 2, MPI_INFO_NULL, 0, MPI_COMM_WORLD,
                           &other, MPI_ERRCODES_IGNORE);
        if (other != MPI_COMM_NULL)
            MPI_Comm_disconnect(&other);
        MPI_Finalize();
    }
    printf("%" PRIu32 " %" PRIu32 " %d %" PRIu64 " %d\n", launch.rank, launch.size, launch.wired,
           id, rank);
    return 0;
}
