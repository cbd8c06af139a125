#include "formats/runtime/symbols.h"

#include "formats/base/clock.h"
#include "formats/base/file.h"
#include "formats/base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_SECONDS = 60 };

static uint64_t frame_key(const struct cs_frame *frame)
{
    return cs_hash_text(frame->module, cs_hash_text(frame->build_id, frame->offset));
}

/* A file in memory with each nameless frame once; -1 if there is none. */
static int write_questions(const struct cs_defs *defs)
{
    struct cs_buf bytes = {0};
    struct cs_map asked = {0};
    CS_EACH (frame, defs->frames)
        if (!*frame->function && *frame->module && !cs_map_find(&asked, frame_key(frame)) &&
            cs_map_add(&asked, frame_key(frame), 0))
            cs_site_put(&bytes, frame, 1);
    int fd = bytes.count && !bytes.failed ? memfd_create("frames", MFD_CLOEXEC) : -1;
    if (fd >= 0 && !cs_write_at(fd, bytes.at, bytes.count, 0)) {
        close(fd);
        fd = -1;
    }
    cs_map_free(&asked);
    cs_buf_free(&bytes);
    return fd;
}

struct helper {
    struct cs_path program;
    int questions, answers;
};

static pid_t spawn_helper(struct helper *helper)
{
    /* It gets no preloaded library, and no debuginfod server to ask. */
    struct cs_path search = cs_path("LD_LIBRARY_PATH=%s", getenv("LD_LIBRARY_PATH") ?: "");
    char *const environment[] = {getenv("LD_LIBRARY_PATH") ? search.text : NULL, NULL};
    char *const words[] = {helper->program.text, NULL};
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    pid_t pid = 0;
    return posix_spawn(&pid, words[0], NULL, &attributes, words, environment) == 0 ? pid : 0;
}

/* Runs in a child that shares our memory but has descriptors and signal actions of its own. The
 * helper cannot be our own child, because exec() makes any process send SIGCHLD when it ends. */
static int supervise(void *data)
{
    struct helper *helper = data;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    const int questions = fcntl(helper->questions, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const int answers = fcntl(helper->answers, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    if (dup2(questions, STDIN_FILENO) < 0 || dup2(answers, STDOUT_FILENO) < 0)
        return 1;
    close(STDERR_FILENO);
    if (open("/dev/null", O_WRONLY) != STDERR_FILENO)
        return 1;
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    const pid_t pid = spawn_helper(helper);
    const uint64_t deadline = cs_now_ns() + (uint64_t)PATIENCE_SECONDS * CS_SECOND;
    while (pid && waitpid(pid, NULL, WNOHANG) == 0) {
        if (cs_now_ns() > deadline)
            return kill(pid, SIGKILL);
        sigtimedwait(&child, NULL, &(struct timespec){.tv_sec = 1});
    }
    return 0;
}

/* A child without a termination signal is seen only by a wait with __WCLONE. */
static void run_helper(struct helper *helper)
{
    enum { STACK_BYTES = 1 << 18 };
    char *stack = malloc(STACK_BYTES);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before); /* no handler may run in the child */
    const pid_t pid =
        stack ? clone(supervise, stack + STACK_BYTES, CLONE_VM | CLONE_VFORK, helper) : -1;
    if (pid > 0)
        waitpid(pid, NULL, __WCLONE);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(stack);
}

static void take_answers(int fd, struct cs_defs *defs)
{
    const size_t size = (size_t)CS_MAX(lseek(fd, 0, SEEK_END), 0);
    uint8_t *bytes = malloc(size + 1);
    struct cs_defs named = {0};
    struct cs_map places = {0};
    struct cs_cursor in =
        cs_cursor_over(bytes && cs_read_at(fd, bytes, size, 0) ? bytes : NULL, size);
    while (cs_left(&in)) {
        const size_t place = named.frames.count;
        cs_defs_get_site(&named, &in);
        if (!in.failed && !named.failed && named.frames.at)
            cs_map_at(&places, frame_key(&named.frames.at[place]), place);
    }
    CS_EACH (frame, defs->frames) {
        const uint64_t *place = cs_map_find(&places, frame_key(frame));
        if (place && named.frames.at) {
            frame->function = cs_defs_keep_text(defs, named.frames.at[*place].function);
            frame->file = cs_defs_keep_text(defs, named.frames.at[*place].file);
            frame->line = named.frames.at[*place].line;
        }
    }
    cs_map_free(&places);
    cs_defs_free(&named);
    free(bytes);
}

void cs_symbols_look_up(struct cs_defs *defs)
{
    struct helper helper = {.questions = write_questions(defs)};
    if (helper.questions < 0)
        return;
    if ((helper.answers = memfd_create("names", MFD_CLOEXEC)) >= 0) {
        helper.program = cs_path_installed(CS_SYMBOLS_HELPER);
        run_helper(&helper);
        take_answers(helper.answers, defs);
        close(helper.answers);
    }
    close(helper.questions);
}
