#include "analyzer/trace/crash.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/file.h"
#include "formats/otf2/reader.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <pthread.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MOST_FRAMES = 32, HANDLER_STACK = 1 << 17 };

static const int fatal_signals[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};

struct guard {
    struct cs_path anchor;
    stack_t earlier_stack;
    char stack[HANDLER_STACK]; /* a damaged archive may overflow the thread's own */
};

static CS_THREAD_LOCAL struct guard *guard;

static const void *module_of(const void *address)
{
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fbase : NULL;
}

/* Both call libc, and libotf2 calls back into collscope, so the innermost frame of either decides.
 * The first of collscope's frames is the signal handler. */
static bool is_in_libotf2(void *const *frames, int count)
{
    const void *ours = module_of(fatal_signals), *otf2 = module_of(cs_otf2_address());
    for (int i = 0, own = 0; i < count && own < 2; i++) {
        const void *module = module_of(frames[i]);
        if (module == otf2)
            return true;
        own += module == ours;
    }
    return false;
}

static void say(char *cause)
{
    static char prefix[] = "collscope: ";
    const struct iovec line[] = {{prefix, strlen(prefix)},
                                 {guard->anchor.text, strlen(guard->anchor.text)},
                                 {cause, strlen(cause)}};
    CS_UNUSED const ssize_t written = writev(STDERR_FILENO, line, CS_COUNT(line));
}

static void on_crash(int number, siginfo_t *info, CS_UNUSED void *context)
{
    if (!guard) { /* the handler was installed for another thread */
        raise(number);
        return;
    }
    void *frames[MOST_FRAMES];
    const int count = backtrace(frames, MOST_FRAMES);
    if (info->si_code <= 0 && info->si_pid != getpid()) {
        say(": another process stopped the reading with a signal\n");
    } else if (module_of(fatal_signals) == module_of(cs_otf2_address())) { /* linked statically */
        say(": reading it crashed: either the archive is damaged, or collscope has a bug\n");
    } else if (is_in_libotf2(frames, count)) {
        say(": libotf2 crashed on it, so the archive is probably damaged\n");
        _exit(1);
    } else {
        say(": collscope crashed in its own code; this is a bug in collscope, please report it\n");
    }
    raise(number);
}

/* Handlers belong to the process, so they stay installed while any thread has a guard. */
static void count_guards(int change)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int guards;
    struct sigaction action = {.sa_handler = SIG_DFL};
    pthread_mutex_lock(&lock);
    if ((guards += change)) {
        action.sa_sigaction = on_crash;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
    }
    for (size_t i = 0; i < CS_COUNT(fatal_signals); i++)
        sigaction(fatal_signals[i], &action, NULL);
    pthread_mutex_unlock(&lock);
}

/* The first backtrace() loads a library, which a signal handler must not do. */
static void load_unwinder(void)
{
    void *frame;
    backtrace(&frame, 1);
}

static void begin_guard(const char *anchor)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_unwinder);
    struct guard *own = cs_xalloc(malloc(sizeof *own));
    own->anchor = cs_path("%s", anchor);
    sigaltstack(&(stack_t){.ss_sp = own->stack, .ss_size = sizeof own->stack}, &own->earlier_stack);
    guard = own;
    count_guards(1);
}

static void end_guard(void)
{
    struct guard *own = guard;
    count_guards(-1);
    guard = NULL;
    sigaltstack(&own->earlier_stack, NULL);
    free(own);
}

void cs_trace_guard(const char *anchor)
{
    if (guard)
        end_guard();
    if (anchor)
        begin_guard(anchor);
}
