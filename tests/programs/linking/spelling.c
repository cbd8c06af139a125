/* Calls MPI as a Fortran compiler would. BARRIER is the symbol of two barriers. With INIT and
 * FINALIZE it is a program, and without them a plugin. With SEND it calls that instead. */
#include <mpi.h>

void plugin_main(void);

#ifdef SEND
void SEND(void *buffer, int *count, int *type, int *to, int *tag, int *comm, int *error);
#else
void BARRIER(int *comm, int *error);
#endif

void plugin_main(void)
{
    int world = MPI_Comm_c2f(MPI_COMM_WORLD), error;
#ifdef SEND
    int zero = 0, type = MPI_Type_c2f(MPI_INT), nobody = MPI_PROC_NULL;
    SEND(&zero, &zero, &type, &nobody, &zero, &world, &error);
#else
    BARRIER(&world, &error);
    BARRIER(&world, &error);
#endif
}

#ifdef INIT
void INIT(int *error);
void FINALIZE(int *error);

int main(void)
{
    int error;
    INIT(&error);
    plugin_main();
    FINALIZE(&error);
    return error;
}
#endif
