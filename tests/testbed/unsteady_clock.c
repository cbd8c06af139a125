/* Makes a process's clocks misbehave between its allreduces, where no offset is measured.
 *
 * With $SLEW_CALLS=N, CLOCK_MONOTONIC gains a millisecond after each of the first N allreduces, and
 * loses one after each of the next N. With $DATE_STEP, CLOCK_REALTIME jumps by that many seconds
 * after the first. It is for programs whose other threads do not depend on the time. */
#include <mpi.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { SECOND = 1000000000, SLEW_NS = 1000000 };

static _Atomic int64_t gained_ns, stepped_ns;

static long setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtol(text, NULL, 10) : 0;
}

int clock_gettime(clockid_t clock, struct timespec *now)
{
    if (syscall(SYS_clock_gettime, clock, now) < 0)
        return -1;
    const int64_t ns = now->tv_sec * SECOND + now->tv_nsec +
                       (clock == CLOCK_MONOTONIC  ? gained_ns
                        : clock == CLOCK_REALTIME ? stepped_ns
                                                  : 0);
    *now = (struct timespec){ns / SECOND, ns % SECOND};
    return 0;
}

int MPI_Allreduce(const void *in, void *out, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm)
{
    static long calls;
    const int status = PMPI_Allreduce(in, out, count, type, op, comm);
    const long slewed = setting("SLEW_CALLS");
    stepped_ns = setting("DATE_STEP") * SECOND;
    if (++calls <= 2 * slewed) {
        /* The pause keeps a clock that loses time from going backwards. */
        nanosleep(&(struct timespec){.tv_nsec = SLEW_NS}, NULL);
        gained_ns += calls <= slewed ? SLEW_NS : -SLEW_NS;
    }
    return status;
}
