/* What the programs share that check their own state. Each takes MODE STEPS [WORD], makes STEPS
 * calls of MPI_Allreduce on each rank unless its mode says otherwise, and ends with status 9 and
 * the reason if it finds something that it would not find without a tool. */
#ifndef TESTS_GUEST_H
#define TESTS_GUEST_H

#include <errno.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define REQUIRE(condition) require(condition, #condition, __LINE__)

struct mode {
    const char *name;
    void (*run)(void);
};

static int rank;
static long steps;
static const char *word;

static void require(bool holds, const char *condition, int line)
{
    if (holds)
        return;
    dprintf(STDERR_FILENO, "harmed: rank %d, line %d: %s (errno: %s)\n", rank, line, condition,
            strerror(errno));
    _exit(9);
}

static bool word_is(const char *text)
{
    return strcmp(word, text) == 0;
}

static void begin(void)
{
    int level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
}

static __attribute__((noinline)) void sum_ones(MPI_Comm comm, long times)
{
    int size;
    MPI_Comm_size(comm, &size);
    for (long i = 0; i < times; i++) {
        int sum = 1;
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, comm);
        REQUIRE(sum == size);
    }
}

static int run_mode(const struct mode *modes, size_t count, int argc, char **argv)
{
    for (size_t i = 0; argc > 2 && i < count; i++) {
        if (strcmp(argv[1], modes[i].name) != 0)
            continue;
        steps = strtol(argv[2], NULL, 10);
        word = argc > 3 ? argv[3] : "";
        modes[i].run();
        return 0;
    }
    return 2;
}

#endif
