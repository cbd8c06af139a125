/* delays PROGRAM STEPS DELAY_MS: one of five small programs for four ranks. In each step rank 2
 * sleeps DELAY_MS longer than it should. Rank 0 prints the seconds that all the steps took.
 * Sleeping stands for computing, so that the ranks need no core each. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { RANKS = 4, SLOW_RANK = 2, WORK_MS = 4, SMALL = 8, LARGE = 32768 };

static int rank, left, right;
static long delay_ms;
static double out[LARGE], in[2][LARGE];
static MPI_Comm pair;
static MPI_Win window;

static void work(long ms)
{
    nanosleep(&(struct timespec){ms / 1000, ms % 1000 * 1000000}, NULL);
}

static void uneven_work(void)
{
    work(WORK_MS + (rank == SLOW_RANK ? delay_ms : 0));
}

static void sum(void)
{
    MPI_Allreduce(out, in[0], 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

/* The delay reaches the sum through ranks 3 and 0, and rank 1 is the last to arrive. */
static void chain(void)
{
    uneven_work();
    if (rank != SLOW_RANK)
        MPI_Recv(in[0], SMALL, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (right != SLOW_RANK)
        MPI_Send(out, SMALL, MPI_DOUBLE, right, 0, MPI_COMM_WORLD);
    work(WORK_MS);
    sum();
}

/* There is no collective, and the large messages overlap with some work. */
static void halo(void)
{
    MPI_Request requests[4];
    uneven_work();
    for (int side = 0; side < 2; side++) {
        MPI_Irecv(in[side], LARGE, MPI_DOUBLE, side ? left : right, side, MPI_COMM_WORLD,
                  &requests[side]);
        MPI_Isend(out, LARGE, MPI_DOUBLE, side ? right : left, side, MPI_COMM_WORLD,
                  &requests[2 + side]);
    }
    work(1);
    MPI_Waitall(4, requests, (MPI_Status[4]){0});
}

/* The other pair has more work, so removing the delay saves less than its length. */
static void bcast(void)
{
    uneven_work();
    MPI_Bcast(in[0], SMALL, MPI_DOUBLE, 0, pair);
    work(rank < SLOW_RANK ? 2 * WORK_MS : WORK_MS);
    sum();
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know that a test ends a request.
 */
static void polling(void)
{
    MPI_Request request;
    MPI_Irecv(in[0], SMALL, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &request);
    uneven_work();
    MPI_Send(out, SMALL, MPI_DOUBLE, right, 0, MPI_COMM_WORLD);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    work(WORK_MS);
    sum();
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static void fence(void)
{
    uneven_work();
    MPI_Put(out, SMALL, MPI_DOUBLE, right, 0, SMALL, MPI_DOUBLE, window);
    MPI_Win_fence(0, window);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*step)(void);
    } programs[] = {
        {"chain", chain}, {"halo", halo}, {"bcast", bcast}, {"polling", polling}, {"fence", fence}};
    void (*step)(void) = NULL;
    for (size_t i = 0; argc == 4 && i < sizeof programs / sizeof *programs; i++)
        if (strcmp(argv[1], programs[i].name) == 0)
            step = programs[i].step;
    int size;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (!step || size != RANKS) {
        fputs("usage, on 4 ranks: delays chain|halo|bcast|polling|fence STEPS DELAY_MS\n", stderr);
        MPI_Finalize();
        return 2;
    }
    left = (rank + RANKS - 1) % RANKS;
    right = (rank + 1) % RANKS;
    delay_ms = strtol(argv[3], NULL, 10);
    double *exposed;
    MPI_Comm_split(MPI_COMM_WORLD, rank / 2, rank, &pair);
    MPI_Win_allocate(SMALL * sizeof *exposed, sizeof *exposed, MPI_INFO_NULL, MPI_COMM_WORLD,
                     &exposed, &window);
    MPI_Win_fence(0, window);

    const double start = MPI_Wtime();
    for (long steps = strtol(argv[2], NULL, 10); steps > 0; steps--)
        step();
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        printf("seconds: %f\n", MPI_Wtime() - start);
    MPI_Win_free(&window);
    MPI_Comm_free(&pair);
    return MPI_Finalize();
}
