/* guest_state MODE STEPS [WORD]: relies on its communicators, callbacks, children, floating-point
 * state and stack being its own. See guest.h. */
#include "guest.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>

enum { KIB = 1024, GUARD = 1024 * KIB }; /* no frame is large enough to jump the guard */

static void finish(void)
{
    sum_ones(MPI_COMM_WORLD, steps);
    MPI_Finalize();
}

static void plain(void)
{
    begin();
    finish();
}

/* A tool's own MPI_Comm_dup on other ranks would match this one. */
static void duplicate(void)
{
    MPI_Comm comm;
    begin();
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    sum_ones(comm, steps);
    MPI_Comm_free(&comm);
    MPI_Finalize();
}

/* It also makes STEPS broadcasts. */
static void broadcast(void)
{
    begin();
    for (long step = 0; step < steps; step++) {
        long value = rank ? -1 : step;
        MPI_Bcast(&value, 1, MPI_LONG, 0, MPI_COMM_WORLD);
        REQUIRE(value == step);
    }
    finish();
}

/* Open MPI 4.1 hangs here if there is a communicator that only some ranks have. */
static void many_idups(void)
{
    enum { AT_ONCE = 12 };
    begin();
    for (long step = 0; step < steps; step++) {
        MPI_Comm comms[AT_ONCE];
        MPI_Request requests[AT_ONCE];
        MPI_Status statuses[AT_ONCE];
        for (int i = 0; i < AT_ONCE; i++)
            MPI_Comm_idup(MPI_COMM_WORLD, &comms[i], &requests[i]);
        MPI_Waitall(AT_ONCE, requests, statuses);
        for (int i = 0; i < AT_ONCE; i++)
            MPI_Comm_free(&comms[i]);
        sum_ones(MPI_COMM_WORLD, 1);
    }
    MPI_Finalize();
}

static MPI_Errhandler own_handler;

static void on_error(MPI_Comm *comm __attribute__((unused)), int *code, ...)
{
    REQUIRE(*code == MPI_SUCCESS);
}

static void forbid_errors(void)
{
    MPI_Comm_create_errhandler(on_error, &own_handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, own_handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, own_handler);
}

static bool has_handler(MPI_Comm comm, MPI_Errhandler expected)
{
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(comm, &handler);
    return handler == expected;
}

/* Prints how many communicators it could make, and keeps them to the end. With WORD "last", only
 * rank 1 does. */
static void all_communicators(void)
{
    MPI_Comm comm;
    int made = 0;
    begin();
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    while ((rank == 1 || !word_is("last")) && MPI_Comm_dup(MPI_COMM_SELF, &comm) == MPI_SUCCESS)
        made++;
    printf("rank %d made %d\n", rank, made);
    forbid_errors();
    finish();
}

static int copies, deletions;

static int on_copy(MPI_Comm comm __attribute__((unused)), int key __attribute__((unused)),
                   void *state __attribute__((unused)), void *value, void *copy, int *keep)
{
    copies++;
    *(void **)copy = value;
    *keep = 1;
    return MPI_SUCCESS;
}

/* For MPI_COMM_SELF, MPI_Finalize calls this while MPI still works. */
static int on_delete(MPI_Comm comm, int key __attribute__((unused)),
                     void *value __attribute__((unused)), void *state __attribute__((unused)))
{
    if (comm == MPI_COMM_SELF) {
        deletions++;
        REQUIRE(has_handler(MPI_COMM_WORLD, own_handler) && has_handler(comm, own_handler));
    }
    return MPI_SUCCESS;
}

static void callbacks(void)
{
    int key;
    begin();
    REQUIRE(has_handler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL));
    forbid_errors();
    MPI_Comm_create_keyval(on_copy, on_delete, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    finish();
    REQUIRE(copies == 0 && deletions == 1);
}

static void wildcard(void)
{
    static char inbox[64 * KIB], untouched[sizeof inbox];
    MPI_Request request;
    memset(inbox, 'x', sizeof inbox);
    memset(untouched, 'x', sizeof untouched);
    begin();
    MPI_Irecv(inbox, sizeof inbox, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    finish();
    REQUIRE(memcmp(inbox, untouched, sizeof inbox) == 0);
}

static volatile sig_atomic_t child_signals, forks;

static void on_child(int number __attribute__((unused)))
{
    child_signals++;
}

static void on_fork(void)
{
    forks++;
}

/* With WORD "subreaper" it would also inherit the orphans of a child. */
static void no_children(void)
{
    REQUIRE(prctl(PR_SET_CHILD_SUBREAPER, (long)word_is("subreaper")) == 0);
    begin();
    signal(SIGCHLD, on_child);
    pthread_atfork(on_fork, NULL, NULL);
    sum_ones(MPI_COMM_WORLD, steps);
    REQUIRE(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    MPI_Finalize();
    REQUIRE(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
    REQUIRE(child_signals == 0 && forks == 0);
}

/* Test programs are not linked with libm. */
#define LIBM(name) ((__typeof__(&(name)))dlsym(dlopen("libm.so.6", RTLD_NOW), #name))

static void traps(void)
{
    begin();
    LIBM(feclearexcept)(FE_ALL_EXCEPT);
    LIBM(feenableexcept)(FE_ALL_EXCEPT);
    const int enabled = LIBM(fegetexcept)();
    finish();
    REQUIRE(LIBM(fegetexcept)() == enabled);
}

/* Prints the flags that were raised since the last time, and leaves one raised. */
static void print_flags(const char *moment)
{
    REQUIRE(LIBM(fegetround)() == FE_UPWARD);
    printf("rank %d after %s: flags %#x\n", rank, moment, LIBM(fetestexcept)(FE_ALL_EXCEPT));
    LIBM(feclearexcept)(FE_ALL_EXCEPT);
    LIBM(feraiseexcept)(FE_DIVBYZERO);
}

static void rounding(void)
{
    LIBM(fesetround)(FE_UPWARD);
    LIBM(feraiseexcept)(FE_DIVBYZERO);
    begin();
    print_flags("MPI_Init");
    sum_ones(MPI_COMM_WORLD, 1);
    sum_ones(MPI_COMM_SELF, steps - 1);
    print_flags("the calls");
    MPI_Finalize();
    print_flags("MPI_Finalize");
}

/* The first call from a site, and those that fill a buffer, make a tool work hardest. */
static void calls_from_a_new_site(void)
{
    int sum = 1;
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    sum_ones(MPI_COMM_SELF, steps - 1);
}

static void *thread_main(void *work)
{
    (*(void (**)(void))work)();
    return NULL;
}

static void on_thread(void (*work)(void), size_t stack_bytes)
{
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    REQUIRE(pthread_attr_setstacksize(&attributes, stack_bytes) == 0);
    pthread_attr_setguardsize(&attributes, GUARD);
    REQUIRE(pthread_create(&thread, &attributes, thread_main, &work) == 0);
    pthread_join(thread, NULL);
}

static void small_thread(void)
{
    begin();
    on_thread(calls_from_a_new_site, (size_t)sysconf(_SC_THREAD_STACK_MIN));
    MPI_Finalize();
}

/* WORD is the stack's size in KiB. */
static void all_on_a_thread(void)
{
    on_thread(plain, strtoul(word, NULL, 10) * KIB);
}

static void fiber(void)
{
    enum { STACK = 8 * KIB };
    ucontext_t caller, context;
    begin();
    /* The dynamic linker needs more than the fiber has, so bind these functions first. */
    sum_ones(MPI_COMM_WORLD, 1);
    sum_ones(MPI_COMM_SELF, 1);
    steps -= 2;
    char *area = mmap(NULL, GUARD + STACK, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(area != MAP_FAILED && mprotect(area + GUARD, STACK, PROT_READ | PROT_WRITE) == 0);
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = area + GUARD, .ss_size = STACK};
    context.uc_link = &caller;
    makecontext(&context, calls_from_a_new_site, 0);
    swapcontext(&caller, &context);
    MPI_Finalize();
}

/* Rank 1 leaves without MPI_Finalize, by WORD: "return" or "_exit". */
static void leave(void)
{
    begin();
    sum_ones(MPI_COMM_WORLD, steps);
    if (rank != 1)
        MPI_Finalize();
    else if (word_is("_exit"))
        _exit(0);
}

/* Rank 1 comes to MPI_Finalize WORD seconds after the others. */
static void late(void)
{
    begin();
    sum_ones(MPI_COMM_WORLD, steps);
    if (rank == 1)
        sleep((unsigned)strtoul(word, NULL, 10));
    MPI_Finalize();
}

static void on_alarm(int number __attribute__((unused)))
{
    close(creat("rang", 0600));
}

/* Rank 1 comes to MPI_Finalize only after a handler of rank 0, which is in there, has run. */
static void handler_in_finalize(void)
{
    begin();
    sum_ones(MPI_COMM_WORLD, steps);
    signal(SIGALRM, on_alarm);
    if (rank == 0)
        ualarm(200000, 0);
    while (rank == 1 && access("rang", F_OK) < 0)
        usleep(10000);
    MPI_Finalize();
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"plain", plain},
        {"dup", duplicate},
        {"bcast", broadcast},
        {"idups", many_idups},
        {"all-communicators", all_communicators},
        {"callbacks", callbacks},
        {"wildcard", wildcard},
        {"no-children", no_children},
        {"traps", traps},
        {"rounding", rounding},
        {"small-thread", small_thread},
        {"all-on-a-thread", all_on_a_thread},
        {"fiber", fiber},
        {"leave", leave},
        {"late", late},
        {"handler-in-finalize", handler_in_finalize},
    };
    return run_mode(modes, COUNT(modes), argc, argv);
}
