#include "analyzer/base/interrupt.h"

#include "formats/base/undo.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
static pthread_t worker;
static const char *_Atomic last_words = "";
static bool lingers;

/* The worker must stand still while its files go, or it would report them as lost. */
static void end_process(int number)
{
    if (!pthread_equal(pthread_self(), worker)) {
        const int saved = errno;
        pthread_kill(worker, number);
        errno = saved;
        return;
    }
    cs_undo_all();
    CS_UNUSED const ssize_t written = write(STDERR_FILENO, last_words, strlen(last_words));
    if (lingers) /* a launcher kills all ranks when one has ended, and the first has most to remove
                  */
        sleep(1);
    signal(number, SIG_DFL);
    raise(number);
    sigset_t own;
    sigemptyset(&own);
    sigaddset(&own, number);
    pthread_sigmask(SIG_UNBLOCK, &own, NULL);
    _exit(128 + number); /* process 1 of a container cannot be ended by its own signal */
}

void cs_interrupt_catch(bool speaker)
{
    worker = pthread_self();
    lingers = !speaker;
    if (speaker) /* on a terminal, over the progress line */
        last_words =
            isatty(STDERR_FILENO) ? "\r\033[Kcollscope: interrupted\n" : "collscope: interrupted\n";
    struct sigaction action = {.sa_handler = end_process, .sa_flags = SA_RESTART}, before;
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < CS_COUNT(endings); i++)
        if (sigaction(endings[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(endings[i], &action, NULL);
}

void cs_interrupt_silence(void)
{
    last_words = "";
}

int cs_interrupt_safe_claim(const char *wanted, struct cs_claim *claim, struct cs_error *err)
{
    sigset_t held, before;
    sigemptyset(&held);
    for (size_t i = 0; i < CS_COUNT(endings); i++)
        sigaddset(&held, endings[i]);
    pthread_sigmask(SIG_BLOCK, &held, &before);
    const int status = cs_output_claim(wanted, claim, err);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}
