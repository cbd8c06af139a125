#include "analyzer/tuner/watchdog.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/clock.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT};

struct cs_watchdog {
    void (*on_timeout)(void *data);
    void *data;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t deadline_ns; /* UINT64_MAX until it is armed */
    bool stopped;
};

/* A signal handler has no argument for these. */
static struct sigaction former_actions[CS_COUNT(fatal_signals)];
static char crash_line[400];

static void restore_handlers(void)
{
    for (size_t i = 0; i < CS_COUNT(fatal_signals); i++)
        sigaction(fatal_signals[i], &former_actions[i], NULL);
}

static void on_crash(int number)
{
    CS_UNUSED const ssize_t written = write(STDERR_FILENO, crash_line, strlen(crash_line));
    restore_handlers();
    raise(number);
}

static void *watch(void *data)
{
    struct cs_watchdog *watchdog = data;
    pthread_mutex_lock(&watchdog->lock);
    while (!watchdog->stopped) {
        if (cs_now_ns() >= watchdog->deadline_ns) {
            if (watchdog->on_timeout)
                watchdog->on_timeout(watchdog->data);
            _exit(1); /* MPI_Abort() would need the library that has stopped answering. */
        }
        const struct timespec until = {(time_t)(watchdog->deadline_ns / CS_SECOND),
                                       (long)(watchdog->deadline_ns % CS_SECOND)};
        pthread_cond_timedwait(&watchdog->changed, &watchdog->lock, &until);
    }
    pthread_mutex_unlock(&watchdog->lock);
    return NULL;
}

struct cs_watchdog *cs_watchdog_start(void (*on_timeout)(void *data), void *data)
{
    struct cs_watchdog *watchdog = cs_xalloc(malloc(sizeof *watchdog));
    *watchdog = (struct cs_watchdog){on_timeout, data, .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .deadline_ns = UINT64_MAX};
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_cond_init(&watchdog->changed, &monotonic);
    pthread_condattr_destroy(&monotonic);
    cs_xalloc_check(pthread_create(&watchdog->thread, NULL, watch, watchdog) == 0);
    crash_line[0] = '\0';
    for (size_t i = 0; i < CS_COUNT(fatal_signals); i++)
        sigaction(fatal_signals[i], &(struct sigaction){.sa_handler = on_crash},
                  &former_actions[i]);
    return watchdog;
}

void cs_watchdog_arm(struct cs_watchdog *watchdog, uint64_t ns, const char *crash_note)
{
    pthread_mutex_lock(&watchdog->lock);
    snprintf(crash_line, sizeof crash_line, "collscope: %s\n", crash_note);
    const uint64_t deadline_ns = cs_now_ns() + ns;
    /* Waking the thread would disturb the timing, and it finds a later deadline by itself. */
    if (deadline_ns < watchdog->deadline_ns)
        pthread_cond_signal(&watchdog->changed);
    watchdog->deadline_ns = deadline_ns;
    pthread_mutex_unlock(&watchdog->lock);
}

void cs_watchdog_stop(struct cs_watchdog *watchdog)
{
    restore_handlers();
    pthread_mutex_lock(&watchdog->lock);
    watchdog->stopped = true;
    pthread_cond_signal(&watchdog->changed);
    pthread_mutex_unlock(&watchdog->lock);
    pthread_join(watchdog->thread, NULL);
    pthread_cond_destroy(&watchdog->changed);
    free(watchdog);
}
