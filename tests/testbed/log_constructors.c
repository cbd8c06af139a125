/* Preloaded, it says on standard error when a tool makes a communicator with a collective on the
 * world. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

static void log_use(MPI_Comm comm)
{
    if (comm == MPI_COMM_WORLD)
        fputs("made from the world\n", stderr);
}

int PMPI_Comm_dup(MPI_Comm comm, MPI_Comm *newcomm)
{
    log_use(comm);
    return NEXT(PMPI_Comm_dup)(comm, newcomm);
}

int PMPI_Comm_create(MPI_Comm comm, MPI_Group group, MPI_Comm *newcomm)
{
    log_use(comm);
    return NEXT(PMPI_Comm_create)(comm, group, newcomm);
}

int PMPI_Comm_split(MPI_Comm comm, int color, int key, MPI_Comm *newcomm)
{
    log_use(comm);
    return NEXT(PMPI_Comm_split)(comm, color, key, newcomm);
}
