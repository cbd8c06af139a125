/* Makes the first call of some MPI functions under conditions that the library must leave alone.
 * "fiber" prints how many bytes of a fiber's stack they use, and "fiber again" does so for their
 * second calls. "state" checks errno and dlerror(). */
#include <dlfcn.h>
#include <errno.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <ucontext.h>

enum { UNTOUCHED = 0xa5 };

static __attribute__((noinline)) void call(void)
{
    static int values[4];
    MPI_Request request;
    MPI_Ibcast(values, 4, MPI_INT, 0, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Allreduce(MPI_IN_PLACE, values, 4, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    values[0]++; /* so that the last call is no jump, and has one site */
}

static void on_a_fiber(void)
{
    static unsigned char stack[1 << 17];
    static ucontext_t fiber, home;
    memset(stack, UNTOUCHED, sizeof stack);
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
    fiber.uc_link = &home;
    makecontext(&fiber, call, 0);
    swapcontext(&home, &fiber);
    size_t spare = 0;
    while (stack[spare] == UNTOUCHED)
        spare++;
    printf("%zu\n", sizeof stack - spare);
}

static void with_errors_pending(void)
{
    dlopen("/no/such/plugin.so", RTLD_NOW);
    errno = EDOM;
    call();
    const int kept = errno == EDOM;
    const char *text = dlerror();
    printf("errno kept: %d; %s\n", kept, text ? text : "no error");
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (argc > 2)
        call();
    (argc > 1 && strcmp(argv[1], "fiber") == 0 ? on_a_fiber : with_errors_pending)();
    return MPI_Finalize();
}
