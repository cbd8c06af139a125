#include "formats/symbols.h"

#include "formats/base/clock.h"
#include "formats/base/file.h"
#include "formats/base/hash.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/mman.h>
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

static pid_t spawn_helper(int questions, int answers, int alive)
{
    struct cs_path helper = cs_path_installed(CS_SYMBOLS_HELPER);
    /* It gets no preloaded library, and no debuginfod server to ask. */
    struct cs_path search = cs_path("LD_LIBRARY_PATH=%s", getenv("LD_LIBRARY_PATH") ?: "");
    char *const environment[] = {getenv("LD_LIBRARY_PATH") ? search.text : NULL, NULL};
    posix_spawn_file_actions_t actions;
    pid_t pid = 0;
    if (posix_spawn_file_actions_init(&actions) != 0)
        return 0;
    if (posix_spawn_file_actions_adddup2(&actions, questions, STDIN_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, answers, STDOUT_FILENO) ||
        posix_spawn_file_actions_adddup2(&actions, alive, STDERR_FILENO) ||
        posix_spawn(&pid, helper.text, &actions, NULL, (char *[]){helper.text, NULL}, environment))
        pid = 0;
    posix_spawn_file_actions_destroy(&actions);
    return pid;
}

void cs_lookup_start(struct cs_lookup *lookup, const struct cs_defs *defs)
{
    *lookup = (struct cs_lookup){0, -1, -1};
    const int questions = write_questions(defs);
    int ends[2];
    if (questions < 0)
        return;
    if ((lookup->answers = memfd_create("names", MFD_CLOEXEC)) >= 0 &&
        pipe2(ends, O_CLOEXEC) == 0) {
        lookup->helper = spawn_helper(questions, lookup->answers, ends[1]);
        lookup->alive = ends[0];
        close(ends[1]);
    }
    close(questions);
}

static void await_helper(const struct cs_lookup *lookup)
{
    const uint64_t deadline = cs_now_ns() + (uint64_t)PATIENCE_SECONDS * CS_SECOND;
    bool ended = false;
    while (!ended && cs_now_ns() < deadline) {
        char noise[256];
        ended = poll(&(struct pollfd){lookup->alive, POLLIN, 0}, 1, 1000) > 0 &&
                read(lookup->alive, noise, sizeof noise) == 0;
    }
    if (!ended)
        kill(lookup->helper, SIGKILL);
    while (waitpid(lookup->helper, NULL, ended ? 0 : WNOHANG) < 0 && errno == EINTR)
        continue;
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

void cs_lookup_finish(struct cs_lookup *lookup, struct cs_defs *defs)
{
    if (lookup->helper) {
        await_helper(lookup);
        take_answers(lookup->answers, defs);
    }
    if (lookup->alive >= 0)
        close(lookup->alive);
    if (lookup->answers >= 0)
        close(lookup->answers);
    *lookup = (struct cs_lookup){0, -1, -1};
}
