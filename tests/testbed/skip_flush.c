/* Preloaded into MPICH 4.0 jobs that run over TCP. There MPI_Finalize often hangs with no tool
 * loaded: a rank waits for its UCX endpoints to flush while its peer has stopped answering. */
#include <stddef.h>

void *ucp_disconnect_nb(void *endpoint);

/* NULL tells the caller that the disconnect is already complete. */
void *ucp_disconnect_nb(void *endpoint __attribute__((unused)))
{
    return NULL;
}
