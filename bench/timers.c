/* A profiler that shares no code with collscope: it puts timers around the MPI calls that HPCC
 * makes. In MPI_Finalize each rank prints "timers:" and its seconds in
 * collectives, in message calls, in polls and in making communicators. */
#include <mpi.h>
#include <stdio.h>

enum { COLLECTIVES, MESSAGES, POLLS, OTHER, KINDS };

static double seconds[KINDS];

#define TIMED(kind, name, parameters, ...)                                                         \
    int MPI_##name parameters                                                                      \
    {                                                                                              \
        const double entry = PMPI_Wtime();                                                         \
        const int result = PMPI_##name(__VA_ARGS__);                                               \
        seconds[kind] += PMPI_Wtime() - entry;                                                     \
        return result;                                                                             \
    }

#define OUT const void *out, int out_count, MPI_Datatype out_type
#define IN void *in, int in_count, MPI_Datatype in_type
#define OUT_ARGS out, out_count, out_type
#define IN_ARGS in, in_count, in_type

/* The parameters' names differ between the MPI libraries' headers. */
/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
/* clang-format off */
TIMED(COLLECTIVES, Barrier, (MPI_Comm comm), comm)
TIMED(COLLECTIVES, Bcast, (IN, int root, MPI_Comm comm), IN_ARGS, root, comm)
TIMED(COLLECTIVES, Alltoall, (OUT, IN, MPI_Comm comm), OUT_ARGS, IN_ARGS, comm)
TIMED(COLLECTIVES, Gather, (OUT, IN, int root, MPI_Comm comm), OUT_ARGS, IN_ARGS, root, comm)
TIMED(COLLECTIVES, Allreduce, (const void *out, IN, MPI_Op op, MPI_Comm comm),
      out, IN_ARGS, op, comm)
TIMED(COLLECTIVES, Reduce, (const void *out, IN, MPI_Op op, int root, MPI_Comm comm),
      out, IN_ARGS, op, root, comm)

TIMED(MESSAGES, Send, (OUT, int to, int tag, MPI_Comm comm), OUT_ARGS, to, tag, comm)
TIMED(MESSAGES, Ssend, (OUT, int to, int tag, MPI_Comm comm), OUT_ARGS, to, tag, comm)
TIMED(MESSAGES, Isend, (OUT, int to, int tag, MPI_Comm comm, MPI_Request *request),
      OUT_ARGS, to, tag, comm, request)
TIMED(MESSAGES, Issend, (OUT, int to, int tag, MPI_Comm comm, MPI_Request *request),
      OUT_ARGS, to, tag, comm, request)
TIMED(MESSAGES, Recv, (IN, int from, int tag, MPI_Comm comm, MPI_Status *status),
      IN_ARGS, from, tag, comm, status)
TIMED(MESSAGES, Irecv, (IN, int from, int tag, MPI_Comm comm, MPI_Request *request),
      IN_ARGS, from, tag, comm, request)
TIMED(MESSAGES, Sendrecv,
      (OUT, int to, int out_tag, IN, int from, int in_tag, MPI_Comm comm, MPI_Status *status),
      OUT_ARGS, to, out_tag, IN_ARGS, from, in_tag, comm, status)
TIMED(MESSAGES, Wait, (MPI_Request *request, MPI_Status *status), request, status)
TIMED(MESSAGES, Waitall, (int count, MPI_Request requests[], MPI_Status *statuses),
      count, requests, statuses)
TIMED(MESSAGES, Waitany, (int count, MPI_Request requests[], int *index, MPI_Status *status),
      count, requests, index, status)

TIMED(POLLS, Iprobe, (int from, int tag, MPI_Comm comm, int *flag, MPI_Status *status),
      from, tag, comm, flag, status)
TIMED(POLLS, Test, (MPI_Request *request, int *flag, MPI_Status *status), request, flag, status)
TIMED(POLLS, Testany,
      (int count, MPI_Request requests[], int *index, int *flag, MPI_Status *status),
      count, requests, index, flag, status)

TIMED(OTHER, Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm *made),
      comm, color, key, made)
/* clang-format on */
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

int MPI_Finalize(void)
{
    printf("timers: %f %f %f %f\n", seconds[COLLECTIVES], seconds[MESSAGES], seconds[POLLS],
           seconds[OTHER]);
    return PMPI_Finalize();
}
