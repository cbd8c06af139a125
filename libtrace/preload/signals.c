/* The five functions that stand in for libc's only pass their arguments on, unless a journal is
 * mapped and the call concerns SIGBUS. */
#include "libtrace/preload/signals.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default")))

typedef int mask_setter(int how, const sigset_t *set, sigset_t *old);
typedef sighandler_t handler_setter(int number, sighandler_t handler);

/* glibc's own, past any library that stands in for sigaction() and might refuse SIGBUS. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern int __sigaction(int number, const struct sigaction *action, struct sigaction *old);

static struct {
    __typeof__(sigaction) *sigaction;
    handler_setter *signal, *sysv_signal;
    mask_setter *sigprocmask, *pthread_sigmask;
} next;

/* Another library's constructor may call us before this has run. */
__attribute__((constructor)) static void find_next(void)
{
    if (next.pthread_sigmask)
        return;
    *(void **)&next.sigaction = dlsym(RTLD_NEXT, "sigaction");
    *(void **)&next.signal = dlsym(RTLD_NEXT, "signal");
    *(void **)&next.sysv_signal = dlsym(RTLD_NEXT, "__sysv_signal");
    *(void **)&next.sigprocmask = dlsym(RTLD_NEXT, "sigprocmask");
    *(void **)&next.pthread_sigmask = dlsym(RTLD_NEXT, "pthread_sigmask");
}

static _Atomic(bool (*)(const void *)) repair_fault;
static pid_t catching_process; /* a child of vfork() shares our memory, but not our actions */
static struct sigaction theirs;
static atomic_flag changing = ATOMIC_FLAG_INIT;

static CS_THREAD_LOCAL bool admits;
static CS_THREAD_LOCAL bool seems_blocked;

static void pass_on(siginfo_t *info, ucontext_t *context)
{
    const bool sent = info->si_code <= 0 || info->si_code == BUS_MCEERR_AO;
    const struct sigaction action = theirs;
    if (sent && seems_blocked) { /* it must wait, or go to another thread */
        sigaddset(&context->uc_sigmask, SIGBUS);
        next.pthread_sigmask(SIG_SETMASK, &context->uc_sigmask, NULL);
        kill(getpid(), SIGBUS);
    } else if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN) {
        if (action.sa_flags & SA_RESETHAND)
            theirs.sa_handler = SIG_DFL;
        if (action.sa_flags & SA_SIGINFO)
            action.sa_sigaction(SIGBUS, info, context);
        else
            action.sa_handler(SIGBUS);
    } else if (!sent || action.sa_handler == SIG_DFL) {
        __sigaction(SIGBUS, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
        if (sent) /* a fault comes again by itself */
            raise(SIGBUS);
    }
}

static void on_fault(CS_UNUSED int number, siginfo_t *info, void *context)
{
    const int saved_errno = errno;
    bool (*const repair)(const void *) = repair_fault;
    const bool repaired = info->si_code > 0 && repair && repair(info->si_addr);
    errno = saved_errno;
    if (!repaired)
        pass_on(info, context);
}

/* Takes the present action for the application's, and puts ours in its place. */
static void take_over(void)
{
    __sigaction(SIGBUS, NULL, &theirs);
    struct sigaction ours = {.sa_sigaction = on_fault, .sa_mask = theirs.sa_mask};
    ours.sa_flags = SA_SIGINFO | (theirs.sa_flags & (SA_ONSTACK | SA_RESTART | SA_NODEFER));
    __sigaction(SIGBUS, &ours, NULL);
}

/* Gives SIGBUS back for the length of one call, so that libc does exactly what it would without us.
 * No handler may run meanwhile, since it could make the same call. */
static bool begin_change(int number, sigset_t *mask)
{
    find_next();
    if (number != SIGBUS || !repair_fault || getpid() != catching_process)
        return false;
    sigset_t all;
    sigfillset(&all);
    next.pthread_sigmask(SIG_BLOCK, &all, mask);
    while (atomic_flag_test_and_set(&changing))
        sched_yield();
    __sigaction(SIGBUS, &theirs, NULL);
    return true;
}

static void end_change(const sigset_t *mask)
{
    const int saved_errno = errno;
    if (repair_fault)
        take_over();
    atomic_flag_clear(&changing);
    next.pthread_sigmask(SIG_SETMASK, mask, NULL);
    errno = saved_errno;
}

void cs_catch_faults(bool (*repair)(const void *address))
{
    sigset_t mask;
    if (repair && !repair_fault) {
        catching_process = getpid();
        take_over();
        repair_fault = repair;
    } else if (!repair && begin_change(SIGBUS, &mask)) {
        repair_fault = NULL;
        end_change(&mask);
    } else if (!repair && atomic_exchange(&repair_fault, NULL)) { /* in a forked child */
        __sigaction(SIGBUS, &theirs, NULL);
    }
    if (!repair && admits) { /* a child passes its mask on to the program that it starts */
        sigemptyset(&mask);
        if (seems_blocked)
            sigaddset(&mask, SIGBUS);
        admits = seems_blocked = false;
        next.pthread_sigmask(SIG_BLOCK, &mask, NULL);
    }
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
EXPORTED int sigaction(int number, const struct sigaction *action, struct sigaction *old)
{
    sigset_t mask;
    const bool changes = begin_change(number, &mask);
    const int result = next.sigaction(number, action, old);
    if (changes)
        end_change(&mask);
    return result;
}

static sighandler_t set_handler(handler_setter *const *setter, int number, sighandler_t handler)
{
    sigset_t mask;
    const bool changes = begin_change(number, &mask);
    const sighandler_t old = (*setter)(number, handler);
    if (changes)
        end_change(&mask);
    return old;
}

EXPORTED sighandler_t signal(int number, sighandler_t handler)
{
    return set_handler(&next.signal, number, handler);
}

/* What signal() is called in a program that was compiled as strict ISO C. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
EXPORTED sighandler_t __sysv_signal(int number, sighandler_t handler)
{
    return set_handler(&next.sysv_signal, number, handler);
}

static int set_mask(mask_setter *const *setter, int how, const sigset_t *set, sigset_t *old)
{
    find_next();
    if (!admits)
        return (*setter)(how, set, old);
    const bool before = seems_blocked, named = set && sigismember(set, SIGBUS);
    sigset_t allowed;
    if (set) {
        allowed = *set;
        if (how != SIG_UNBLOCK)
            sigdelset(&allowed, SIGBUS);
        if (how == SIG_SETMASK || (named && (how == SIG_BLOCK || how == SIG_UNBLOCK)))
            seems_blocked = named && how != SIG_UNBLOCK;
    }
    const int result = (*setter)(how, set ? &allowed : NULL, old);
    if (result == 0 && old && before)
        sigaddset(old, SIGBUS);
    return result;
}

EXPORTED int sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    return set_mask(&next.sigprocmask, how, set, old);
}

EXPORTED int pthread_sigmask(int how, const sigset_t *set, sigset_t *old)
{
    return set_mask(&next.pthread_sigmask, how, set, old);
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */

void cs_admit_faults(void)
{
    sigset_t mask;
    if (admits)
        return;
    next.pthread_sigmask(SIG_BLOCK, NULL, &mask);
    admits = true;
    set_mask(&next.pthread_sigmask, SIG_SETMASK, &mask, NULL);
}
