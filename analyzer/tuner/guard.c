/* The work gets a stack of its own. Open MPI's pending requests point into the frames of the call
 * that waits for them, so a stack that was left must stay as it is: a longjmp would reuse it. */
#include "analyzer/tuner/guard.h"

#include "analyzer/cli/need.h"
#include "analyzer/tuner/internals.h"
#include "formats/base/clock.h"

#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

enum { STACK_BYTES = 8 << 20, FENCE_BYTES = 1 << 16, HANDLER_BYTES = 1 << 17, GRACE_S = 1 };

static const int signals[] = {SIGALRM, SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

static struct {
    void (*work)(void *data);
    void *data, *stack;
    uint64_t allowed_ns;
    pthread_t thread;
    ucontext_t home;
    bool polled;
    volatile sig_atomic_t running, overdue, outcome;
} guard;

static void leave(int outcome)
{
    guard.running = false;
    guard.outcome = outcome;
    setcontext(&guard.home);
}

static int leave_if_overdue(void)
{
    if (guard.overdue && guard.running)
        leave(CS_GUARD_LATE);
    return 0;
}

/* An alarm can come in the middle of anything, so it first asks leave_if_overdue() to act. Only
 * work that no longer polls is left from here. */
static void on_signal(int number)
{
    const bool ours = pthread_equal(pthread_self(), guard.thread);
    if (number != SIGALRM && !(ours && guard.running)) {
        signal(number, SIG_DFL);
        raise(number);
    } else if (!ours) {
        pthread_kill(guard.thread, number);
    } else if (guard.running && number == SIGALRM && !guard.overdue) {
        guard.overdue = true;
        alarm(GRACE_S);
    } else if (guard.running) {
        leave(number == SIGALRM ? CS_GUARD_LATE : number);
    }
}

/* 0 stops the alarm. */
void cs_guard_allow(uint64_t ns)
{
    const struct itimerval timer = {
        .it_value = {(time_t)(ns / CS_SECOND), (suseconds_t)(ns % CS_SECOND / 1000)}};
    setitimer(ITIMER_REAL, &timer, NULL);
    guard.overdue = false;
}

static void begin(void)
{
    cs_guard_allow(guard.allowed_ns);
    guard.running = true;
    guard.work(guard.data);
    leave(0);
}

static void *new_stack(void)
{
    void *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
    cs_must(stack != MAP_FAILED && mprotect(stack, FENCE_BYTES, PROT_NONE) == 0);
    return stack;
}

static void switch_stacks(void)
{
    ucontext_t away;
    getcontext(&away);
    away.uc_stack = (stack_t){.ss_sp = guard.stack, .ss_size = STACK_BYTES};
    makecontext(&away, begin, 0);
    swapcontext(&guard.home, &away);
}

int cs_guard_run(void (*work)(void *data), void *data, uint64_t allowed_ns)
{
    static char handler_stack[HANDLER_BYTES]; /* the crash may be a stack overflow */
    const struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_ONSTACK | SA_RESTART};
    struct sigaction former[CS_COUNT(signals)];
    stack_t former_stack;
    guard.work = work;
    guard.data = data;
    guard.allowed_ns = allowed_ns;
    guard.thread = pthread_self();
    guard.polled = guard.polled || cs_ompi_poll_while_waiting(leave_if_overdue);
    guard.stack = guard.stack ? guard.stack : new_stack();
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = HANDLER_BYTES}, &former_stack);
    for (size_t i = 0; i < CS_COUNT(signals); i++)
        sigaction(signals[i], &action, &former[i]);
    switch_stacks();
    cs_guard_allow(0);
    for (size_t i = 0; i < CS_COUNT(signals); i++)
        sigaction(signals[i], &former[i], NULL);
    sigaltstack(&former_stack, NULL);
    if (guard.outcome)
        guard.stack = NULL;
    return guard.outcome;
}
