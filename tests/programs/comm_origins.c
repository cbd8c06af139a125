/* Makes communicators in several ways, names each as its line's comment does, and uses it once. */
#include <mpi.h>
#include <stddef.h>

static void use(MPI_Comm comm, const char *name)
{
    MPI_Comm_set_name(comm, name);
    MPI_Barrier(comm);
}

int main(void)
{
    MPI_Comm copy, row, grid, group_only;
    MPI_Group group;
    MPI_Request request;
    int size;
    MPI_Init(NULL, NULL);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_idup(MPI_COMM_WORLD, &copy, &request); /* makes: copy */
    // NOLINTNEXTLINE(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Comm_idup
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    use(copy, "copy");
    MPI_Comm_split(copy, 0, 0, &row); /* makes: row */
    use(row, "row");
    MPI_Cart_create(row, 1, &size, (int[]){0}, 0, &grid); /* makes: grid */
    use(grid, "grid");
    MPI_Comm_group(row, &group);
    MPI_Comm_create_group(row, group, 0, &group_only); /* makes: group */
    use(group_only, "group");
    MPI_Finalize();
    return 0;
}
