#include "analyzer/trace/crash.h"

#include "formats/base/file.h"
#include "formats/otf2/reader.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MOST_FRAMES = 32, HANDLER_STACK = 1 << 17 };

static struct cs_path guarded;

static const void *module_of(const void *address)
{
    Dl_info info;
    return dladdr(address, &info) ? info.dli_fbase : NULL;
}

/* Both call libc, and libotf2 calls back into collscope, so the innermost frame of either decides.
 * The first of collscope's frames is the signal handler. */
static bool is_in_libotf2(void *const *frames, int count)
{
    const void *ours = module_of(&guarded), *otf2 = module_of(cs_otf2_address());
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
    const struct iovec line[] = {
        {prefix, strlen(prefix)}, {guarded.text, strlen(guarded.text)}, {cause, strlen(cause)}};
    CS_UNUSED const ssize_t written = writev(STDERR_FILENO, line, CS_COUNT(line));
}

static void on_crash(int number, siginfo_t *info, CS_UNUSED void *context)
{
    void *frames[MOST_FRAMES];
    const int count = backtrace(frames, MOST_FRAMES);
    if (info->si_code <= 0 && info->si_pid != getpid()) {
        say(": another process stopped the reading with a signal\n");
    } else if (module_of(&guarded) == module_of(cs_otf2_address())) { /* linked statically */
        say(": reading it crashed: either the archive is damaged, or collscope has a bug\n");
    } else if (is_in_libotf2(frames, count)) {
        say(": libotf2 crashed on it, so the archive is probably damaged\n");
        _exit(1);
    } else {
        say(": collscope crashed in its own code; this is a bug in collscope, please report it\n");
    }
    raise(number);
}

/* The first backtrace() loads a library, which a signal handler must not do. */
static void prepare(void)
{
    static char stack[HANDLER_STACK];
    static bool prepared;
    void *frame;
    if (prepared)
        return;
    prepared = true;
    backtrace(&frame, 1);
    sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
}

void cs_trace_guard(const char *anchor)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL};
    struct sigaction action = {.sa_handler = SIG_DFL};
    if (anchor) {
        prepare();
        guarded = cs_path("%s", anchor);
        action.sa_sigaction = on_crash;
        action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
    }
    for (size_t i = 0; i < CS_COUNT(fatal); i++)
        sigaction(fatal[i], &action, NULL);
}
