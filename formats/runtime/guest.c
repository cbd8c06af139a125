#include "formats/runtime/guest.h"

#include "formats/runtime/stack.h"

#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>

struct task {
    void (*work)(void *data);
    void *data;
};

/* The application's signal mask while this thread does our work; else NULL. */
static CS_THREAD_LOCAL const sigset_t *outer_mask;

static bool is_raised_by_writes(int number)
{
    return number == SIGXFSZ || number == SIGPIPE;
}

static void hold_signals(sigset_t *before)
{
    /* The kernel kills a process that faults with the signal blocked. */
    static const int faults[] = {SIGBUS, SIGSEGV, SIGILL, SIGFPE, SIGTRAP, SIGSYS};
    sigset_t held;
    sigfillset(&held);
    for (size_t i = 0; i < CS_COUNT(faults); i++)
        sigdelset(&held, faults[i]);
    pthread_sigmask(SIG_BLOCK, &held, before);
}

/* Takes the signals that our writes raised, but leaves those that were pending before. */
static void drop_own_signals(const sigset_t *pending_before)
{
    sigset_t own;
    sigemptyset(&own);
    for (int number = 1; number < SIGSYS; number++)
        if (is_raised_by_writes(number) && !sigismember(pending_before, number))
            sigaddset(&own, number);
    while (sigtimedwait(&own, NULL, &(struct timespec){0}) > 0)
        continue;
}

static void run_shielded(void *data)
{
    const struct task *task = data;
    sigset_t pending;
    fenv_t floating_point;
    sigpending(&pending);
    fegetenv(&floating_point);
    fesetenv(FE_DFL_ENV);
    task->work(task->data);
    fesetenv(&floating_point);
    drop_own_signals(&pending);
}

void cs_guest_run(void (*work)(void *data), void *data)
{
    if (outer_mask) {
        work(data);
        return;
    }
    const int saved_errno = errno;
    struct task task = {work, data};
    sigset_t mask;
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    hold_signals(&mask);
    outer_mask = &mask;
    if (!cs_stack_run(run_shielded, &task))
        run_shielded(&task); /* other ranks may be waiting for this work */
    outer_mask = NULL;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    pthread_setcancelstate(cancellation, NULL);
    errno = saved_errno;
}

void cs_guest_stay_killable(void)
{
    sigset_t unhandled;
    sigemptyset(&unhandled);
    for (int number = 1; outer_mask && number < NSIG; number++) {
        struct sigaction action;
        if (!is_raised_by_writes(number) && !sigismember(outer_mask, number) &&
            sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_DFL)
            sigaddset(&unhandled, number);
    }
    pthread_sigmask(SIG_UNBLOCK, &unhandled, NULL);
}

static void open_mask(CS_UNUSED void *data)
{
    sigset_t allowed = *outer_mask, held;
    sigaddset(&allowed, SIGXFSZ);
    sigaddset(&allowed, SIGPIPE);
    pthread_sigmask(SIG_SETMASK, &allowed, &held);
    pthread_sigmask(SIG_SETMASK, &held, NULL);
}

void cs_guest_deliver_signals(void)
{
    if (outer_mask)
        cs_stack_run_outside(open_mask, NULL);
}
