/* A library whose own functions are named like MPI's in another Fortran spelling. */
#include <mpi.h>
#include <stdio.h>

void plugin_main(void);
double mpi_allreduce(double value);

double mpi_allreduce(double value)
{
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return value;
}

void plugin_main(void)
{
    printf("sum %g\n", mpi_allreduce(1.25));
}
