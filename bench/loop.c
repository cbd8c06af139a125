/* loop MODE CALLS [PEERS]: calls MPI in a tight loop. Rank 0 prints the ns per MPI call, the
 * peak resident memory in KiB after MPI_Finalize, and the seconds that the first leaves out. */
#include <execinfo.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

enum { MOST_PEERS = 16384, DEPTH = 16 };

static int rank, size, peers;
static int counts[2][MOST_PEERS], displs[2][MOST_PEERS], data[2][MOST_PEERS];
static MPI_Comm graph;
static MPI_Request pending;
static double unseen_seconds;

/* Each step returns how many MPI calls it made. */
static int alltoallv(long step __attribute__((unused)))
{
    MPI_Alltoallv(data[0], counts[0], displs[0], MPI_INT, data[1], counts[1], displs[1], MPI_INT,
                  MPI_COMM_WORLD);
    return 1;
}

/* Between two cores the call's own time varies from run to run by more than any tool adds. So this
 * mode times the same calls past the tool as well, in turns, and reports the difference. */
static int paired(long step)
{
    enum { BATCH = 10000 };
    const double start = MPI_Wtime();
    for (int i = 0; i < BATCH; i++)
        PMPI_Alltoallv(data[0], counts[0], displs[0], MPI_INT, data[1], counts[1], displs[1],
                       MPI_INT, MPI_COMM_WORLD);
    unseen_seconds += MPI_Wtime() - start;
    for (int i = 0; i < BATCH; i++)
        alltoallv(step);
    return BATCH;
}

static int alternating(long step)
{
    displs[0][0] = (int)(step & 1) * size;
    return alltoallv(step);
}

/* The messages stay small, so the displacements are what never repeats. */
static int fresh(long step)
{
    for (int i = 0; i < size; i++) {
        counts[0][i] = counts[1][i] = 1 + (int)(step & 3);
        displs[0][i] = 4 * i + (int)(step >> 2 & 4095);
        displs[1][i] = 4 * i + (int)(step >> 14 & 4095);
    }
    return alltoallv(step);
}

static int nonblocking(long step __attribute__((unused)))
{
    MPI_Request request;
    MPI_Ialltoallv(data[0], counts[0], displs[0], MPI_INT, data[1], counts[1], displs[1], MPI_INT,
                   MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return 2;
}

static int p2p(long step __attribute__((unused)))
{
    MPI_Request requests[2];
    MPI_Irecv(data[1], 1, MPI_INT, (rank + size - 1) % size, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(data[0], 1, MPI_INT, (rank + 1) % size, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    return 3;
}

static int poll(long step __attribute__((unused)))
{
    int done;
    MPI_Test(&pending, &done, MPI_STATUS_IGNORE);
    return 1;
}

/* A row of any length on few ranks: every edge of the graph leads back here. */
static int rows(long step __attribute__((unused)))
{
    MPI_Neighbor_alltoallv(data[0], counts[0], displs[0], MPI_INT, data[1], counts[1], displs[1],
                           MPI_INT, graph);
    return 1;
}

static int fresh_rows(long step)
{
    counts[0][step % peers] = counts[1][step % peers] = (int)step;
    return rows(step);
}

static int trace_back(long step)
{
    void *frames[DEPTH];
    return backtrace(frames, DEPTH) ? alltoallv(step) : 0;
}

static __attribute__((noinline)) long loop(int (*step)(long), long calls, int depth)
{
    volatile long made = 0; /* keeps the recursion from becoming a jump */
    if (depth)
        made = loop(step, calls, depth - 1);
    else
        for (long i = 0; made < calls; i++)
            made = made + step(i);
    return made;
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        int (*step)(long);
    } modes[] = {{"alltoallv", alltoallv},
                 {"paired", paired},
                 {"alternating", alternating},
                 {"fresh", fresh},
                 {"nonblocking", nonblocking},
                 {"p2p", p2p},
                 {"poll", poll},
                 {"rows", rows},
                 {"fresh-rows", fresh_rows},
                 {"backtrace", trace_back}};
    int (*step)(long) = NULL;
    for (size_t i = 0; argc > 2 && i < sizeof modes / sizeof *modes; i++)
        step = strcmp(argv[1], modes[i].name) == 0 ? modes[i].step : step;
    peers = argc > 3 ? (int)strtol(argv[3], NULL, 10) : 0;
    if (!step || peers > MOST_PEERS)
        return 2;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (int i = 0; i < MOST_PEERS; i++) {
        counts[0][i] = counts[1][i] = peers ? 1 + (int)((unsigned)i * 2654435761U >> 22) : 1;
        displs[0][i] = displs[1][i] = i ? displs[0][i - 1] + counts[0][i - 1] : 0;
        data[0][i] = rank;
    }
    if (peers)
        MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, peers, data[0], counts[0], peers, data[0],
                                       counts[0], MPI_INFO_NULL, 0, &graph);
    if (step == poll)
        MPI_Irecv(data[1], 1, MPI_INT, rank, 1, MPI_COMM_WORLD, &pending);
    MPI_Barrier(MPI_COMM_WORLD);

    const double start = MPI_Wtime();
    const long made = loop(step, strtol(argv[2], NULL, 10), DEPTH);
    const double seconds = MPI_Wtime() - start;

    if (step == poll) {
        MPI_Send(data[0], 1, MPI_INT, rank, 1, MPI_COMM_WORLD);
        MPI_Wait(&pending, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    if (rank == 0)
        printf("loop: %f %ld %f\n", 1e9 * (seconds - 2 * unseen_seconds) / (double)made,
               usage.ru_maxrss, 2 * unseen_seconds);
    return 0;
}
