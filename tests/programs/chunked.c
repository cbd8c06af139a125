/* chunked STEPS [SCALE [KILL]]: the same calls in every run, for merging and exporting.
 * In step s, rank i sends SCALE * (1 + (s % 5 + i + 2 j) % 7) ints to rank j. Each rank sends the
 * next two messages with one tag, of 1 and 2 ints, and the second is waited for first. With KILL,
 * all ranks die before that step. */
#include <mpi.h>
#include <signal.h>
#include <stdlib.h>

enum { MOST_RANKS = 16, ROOM = 1024 };

static int rank, size, out[MOST_RANKS * ROOM], in[MOST_RANKS * ROOM];

static void exchange(int step, int scale)
{
    int sends[MOST_RANKS], receives[MOST_RANKS], places[MOST_RANKS];
    for (int peer = 0; peer < size; peer++) {
        sends[peer] = scale * (1 + (step % 5 + rank + 2 * peer) % 7);
        receives[peer] = scale * (1 + (step % 5 + peer + 2 * rank) % 7);
        places[peer] = peer * ROOM;
    }
    MPI_Alltoallv(out, sends, places, MPI_INT, in, receives, places, MPI_INT, MPI_COMM_WORLD);
}

static void pass_on(void)
{
    MPI_Request requests[3];
    int first[2], second[2], sum;
    MPI_Irecv(first, 2, MPI_INT, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(second, 2, MPI_INT, MPI_ANY_SOURCE, 5, MPI_COMM_WORLD, &requests[2]);
    MPI_Iallreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &requests[1]);
    for (int count = 1; count <= 2; count++)
        MPI_Send(out, count, MPI_INT, (rank + 1) % size, 5, MPI_COMM_WORLD);
    MPI_Wait(&requests[2], MPI_STATUS_IGNORE);
    MPI_Status statuses[2];
    MPI_Waitall(2, requests, statuses);
}

static int argument(int argc, char **argv, int place, int otherwise)
{
    return argc > place ? (int)strtol(argv[place], NULL, 10) : otherwise;
}

int main(int argc, char **argv)
{
    MPI_Comm half;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    MPI_Comm_set_name(half, "half \"</script>\\");
    for (int step = 0; step < argument(argc, argv, 1, 1); step++) {
        if (step == argument(argc, argv, 3, -1))
            raise(SIGKILL);
        exchange(step, argument(argc, argv, 2, 1));
        MPI_Bcast(out, 1 + step % 3, MPI_INT, 0, half);
        if (step % 2)
            MPI_Allgather(out, 2, MPI_INT, in, 2, MPI_INT, half);
        pass_on();
    }
    MPI_Comm_free(&half);
    MPI_Finalize();
    return 0;
}
