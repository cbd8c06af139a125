/* steps STEPS [EVENT RANK STEP [MICROSECONDS]]: a loop in which something happens to one rank.
 *
 * A step is an allreduce on the world, a broadcast among the ranks of equal parity, and
 * $STEPS_BALLAST barriers on MPI_COMM_SELF. Before step STEP, rank RANK does EVENT; STEP may equal
 * STEPS. In the folder $STEPS_LOG, the file of each rank holds its struct log, even after a kill.
 * A run that reaches its end exits with $STEPS_STATUS. */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct log {
    int64_t pid, begun, returned, stalled;
    int64_t arrival_ns; /* the date of its entry into the allreduce of step STEP */
};

static long number(const char *text)
{
    return text ? strtol(text, NULL, 10) : 0;
}

static volatile struct log *open_log(int rank)
{
    static struct log unseen;
    const char *folder = getenv("STEPS_LOG");
    if (!folder)
        return &unseen;
    char path[4096];
    snprintf(path, sizeof path, "%s/%d", folder, rank);
    const int fd = open(path, O_RDWR | O_CREAT, 0666);
    struct log *log = ftruncate(fd, sizeof *log) == 0
                          ? mmap(NULL, sizeof *log, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
                          : MAP_FAILED;
    if (log == MAP_FAILED)
        abort();
    log->pid = getpid();
    return log;
}

static void happen(const char *event, long microseconds, volatile struct log *log)
{
    const struct timespec span = {microseconds / 1000000, microseconds % 1000000 * 1000};
    timer_t timer;
    if (strcmp(event, "exit") == 0)
        exit(3);
    if (strcmp(event, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 3);
    if (strcmp(event, "crash") == 0)
        raise(SIGSEGV);
    if (strcmp(event, "term") == 0)
        raise(SIGTERM);
    if (strcmp(event, "kill") == 0)
        raise(SIGKILL);
    if (strcmp(event, "late") == 0)
        nanosleep(&span, NULL);
    if (strcmp(event, "fuse") == 0 &&
        timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGKILL}, &timer) == 0)
        timer_settime(timer, 0, &(struct itimerspec){.it_value = span}, NULL);
    /* It goes on when someone clears the field. */
    for (log->stalled = strcmp(event, "stall") == 0; log->stalled;)
        usleep(10000);
}

#define LOGGED(call) (log->begun++, (call), log->returned++)

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, value = 0;
    MPI_Comm half;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, 0, &half);
    volatile struct log *log = open_log(rank);
    const long steps = number(argv[1]), ballast = number(getenv("STEPS_BALLAST"));
    for (long step = 0;; step++) {
        if (argc > 4 && step == number(argv[4])) {
            if (rank == number(argv[3]))
                happen(argv[2], number(argv[5]), log);
            struct timespec now;
            clock_gettime(CLOCK_REALTIME, &now);
            log->arrival_ns = now.tv_sec * 1000000000 + now.tv_nsec;
        }
        if (step == steps)
            break;
        LOGGED(MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD));
        LOGGED(MPI_Bcast(&value, 1, MPI_INT, 0, half));
        for (long i = 0; i < ballast; i++)
            LOGGED(MPI_Barrier(MPI_COMM_SELF));
    }
    MPI_Finalize();
    return (int)number(getenv("STEPS_STATUS"));
}
