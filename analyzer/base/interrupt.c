#include "analyzer/base/interrupt.h"

#include "formats/base/undo.h"

#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

static const int fatal_signals[] = {SIGINT, SIGTERM, SIGHUP};
static bool ignored[CS_COUNT(fatal_signals)]; /* when the process started */
static pthread_t worker;
static const char *_Atomic message = "";
static bool delays_exit;
static atomic_int deferrals;
static atomic_bool pending;

/* The handler runs on the working thread, which would otherwise go on and report its files as lost.
 */
static void end_process(int number)
{
    if (deferrals && number != SIGHUP) {
        pending = true;
        return;
    }
    if (!pthread_equal(pthread_self(), worker)) {
        const int saved = errno;
        pthread_kill(worker, number);
        errno = saved;
        return;
    }
    cs_undo_all();
    CS_UNUSED const ssize_t written = write(STDERR_FILENO, message, strlen(message));
    /* A launcher kills all ranks when one has ended, so give rank 0 time to remove its files. */
    if (delays_exit)
        sleep(1);
    signal(number, SIG_DFL);
    raise(number);
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, number);
    pthread_sigmask(SIG_UNBLOCK, &own, NULL);
    _exit(128 + number); /* process 1 of a container cannot be ended by its own signal */
}

/* This runs before the constructors of libraries. UCX's, for one, takes SIGHUP even under nohup. */
static void note_ignored(void)
{
    struct sigaction before;
    for (size_t i = 0; i < CS_COUNT(fatal_signals); i++)
        ignored[i] =
            sigaction(fatal_signals[i], NULL, &before) == 0 && before.sa_handler == SIG_IGN;
}
__attribute__((section(".preinit_array"), used)) static void (*const at_start)(void) = note_ignored;

void cs_interrupt_catch(bool announce)
{
    worker = pthread_self();
    delays_exit = !announce;
    if (announce) /* on a terminal, over the progress line */
        message =
            isatty(STDERR_FILENO) ? "\r\033[Kcollscope: interrupted\n" : "collscope: interrupted\n";
    struct sigaction action = {.sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < CS_COUNT(fatal_signals); i++) {
        action.sa_handler = ignored[i] ? SIG_IGN : end_process;
        sigaction(fatal_signals[i], &action, NULL);
    }
}

void cs_interrupt_defer(bool begin)
{
    deferrals += begin ? 1 : -1;
}

bool cs_interrupt_is_pending(void)
{
    return pending;
}

void cs_interrupt_silence(void)
{
    message = "";
}

int cs_interrupt_safe_claim(const char *wanted, struct cs_claim *claim, struct cs_error *err)
{
    sigset_t held, before;
    sigemptyset(&held);
    for (size_t i = 0; i < CS_COUNT(fatal_signals); i++)
        sigaddset(&held, fatal_signals[i]);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    const int status = cs_output_claim(wanted, claim, err);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}
