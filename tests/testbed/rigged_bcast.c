/* Preloaded into the tuner, this rigs Open MPI's bcast algorithms so that the outcome is known:
 * binomial is by far the fastest, chain the slowest, and pipeline delivers a wrong byte.
 * With RIGGED_ALL set, every bcast does.
 *
 * RIGGED_FAULT_N names what befalls the last rank when algorithm N carries over 1000 bytes, once it
 * has done so RIGGED_AFTER times. With that variable set, no call is slowed or wrong. */
#include <mpi.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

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

static int bcast_with(const char *fault, void *buffer, int count, MPI_Datatype type, MPI_Comm comm)
{
    if (strcmp(fault, "deadlock") == 0)
        return PMPI_Recv(buffer, count, type, 0, 0, comm, MPI_STATUS_IGNORE);
    if (strcmp(fault, "error") == 0) {
        PMPI_Bcast(buffer, count, type, 0, comm);
        return MPI_ERR_INTERN;
    }
    if (strcmp(fault, "segv") == 0) /* inside the library */
        PMPI_Pack(buffer, count, type,
                  mmap(NULL, (size_t)count, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), count,
                  &(int){0}, comm);
    if (strcmp(fault, "abort") == 0)
        abort();
    if (strcmp(fault, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(fault, "freeze") == 0)
        sigprocmask(SIG_BLOCK, memset(&(sigset_t){0}, 0xff, sizeof(sigset_t)), NULL);
    while (strcmp(fault, "freeze") == 0)
        pause();
    return PMPI_Bcast(buffer, count, type, 0, comm);
}

static const char *fault_due(intptr_t algorithm, long after, int count, MPI_Comm comm)
{
    static long calls[100];
    char name[40];
    int rank, size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    snprintf(name, sizeof name, "RIGGED_FAULT_%d", (int)algorithm);
    return rank == size - 1 && count > 1000 && calls[algorithm]++ >= after ? getenv(name) : NULL;
}

int MPI_Bcast(void *buffer, int count, MPI_Datatype type, int root, MPI_Comm comm)
{
    void *mark = NULL;
    int found;
    MPI_Comm_get_attr(comm, key, &mark, &found);
    const intptr_t algorithm = (intptr_t)mark;
    const char *after = getenv("RIGGED_AFTER");
    const char *fault = after ? fault_due(algorithm, strtol(after, NULL, 10), count, comm) : NULL;
    if (fault)
        return bcast_with(fault, buffer, count, type, comm);
    const int code = PMPI_Bcast(buffer, count, type, root, comm);
    if (after)
        return code;
    if (algorithm == PIPELINE || getenv("RIGGED_ALL"))
        ((char *)buffer)[count - 1] ^= 1;
    else if (algorithm != BINOMIAL)
        nanosleep(&(struct timespec){.tv_nsec = DELAY_NS * (algorithm == CHAIN ? 5 : 1)}, NULL);
    return code;
}
