/* Preloaded into the tuner, this rigs Open MPI's bcast algorithms so that the outcome is known:
 * binomial is by far the fastest, chain the slowest, and pipeline delivers a wrong byte.
 * With RIGGED_ALL set, every bcast does. */
#include <mpi.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

enum { CHAIN = 2, PIPELINE = 3, BINOMIAL = 6, DELAY_NS = 2000000 };

static int key = MPI_KEYVAL_INVALID;

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy)
{
    int index, count, algorithm = 0;
    MPI_T_cvar_handle handle;
    if (MPI_T_cvar_get_index("coll_tuned_bcast_algorithm", &index) == MPI_SUCCESS) {
        MPI_T_cvar_handle_alloc(index, NULL, &handle, &count);
        MPI_T_cvar_read(handle, &algorithm);
        MPI_T_cvar_handle_free(&handle);
    }
    if (key == MPI_KEYVAL_INVALID)
        MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    const int code = PMPI_Comm_dup(comm, copy);
    MPI_Comm_set_attr(*copy, key, (void *)(intptr_t)algorithm);
    return code;
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    void *mark = NULL;
    int found;
    MPI_Comm_get_attr(comm, key, &mark, &found);
    const intptr_t algorithm = (intptr_t)mark;
    const int code = PMPI_Bcast(buffer, count, type, root, comm);
    if (algorithm == PIPELINE || getenv("RIGGED_ALL"))
        ((char *)buffer)[count - 1] ^= 1;
    else if (algorithm != BINOMIAL)
        nanosleep(&(struct timespec){.tv_nsec = DELAY_NS * (algorithm == CHAIN ? 5 : 1)}, NULL);
    return code;
}
