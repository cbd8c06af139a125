/* Another PMPI tool: it counts barriers, and prints the regions that MPI_Pcontrol names. */
#include <mpi.h>
#include <stdarg.h>
#include <stdio.h>

static int barriers;

#ifndef WITHOUT_INIT
int MPI_Init(int *argc, char ***argv)
{
    return PMPI_Init(argc, argv);
}
#endif

int MPI_Barrier(MPI_Comm comm)
{
    barriers++;
    return PMPI_Barrier(comm);
}

int MPI_Pcontrol(const int level, ...)
{
    va_list list;
    va_start(list, level);
    const char *name = va_arg(list, const char *);
    printf("region %s %d\n", name, va_arg(list, int));
    va_end(list);
    return MPI_SUCCESS;
}

int MPI_Finalize(void)
{
    printf("the other tool saw %d barriers\n", barriers);
    return PMPI_Finalize();
}
