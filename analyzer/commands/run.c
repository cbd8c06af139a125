/* `collscope run`: turns its options into the environment, and becomes the application. */
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/command.h"
#include "formats/folder/claim.h"
#include "formats/runtime/launch.h"
#include "formats/runtime/settings.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

static struct cs_option options[CS_SETTING_COUNT + 1];

__attribute__((constructor)) static void list_options(void)
{
    for (size_t i = 0; i < CS_SETTING_COUNT; i++) {
        const struct cs_setting *s = &cs_setting_table[i];
        options[i] = (struct cs_option){s->option, s->letter, s->argument, s->help};
    }
}

static int export_options(const struct cs_args *args, struct cs_error *err)
{
    if (cs_args_text(args, "p2p") && cs_args_text(args, "no-p2p"))
        return cs_fail_usage(err, "--p2p and --no-p2p contradict each other");
    for (const struct cs_setting *s = cs_setting_table; s < cs_setting_table + CS_SETTING_COUNT;
         s++) {
        const char *value = cs_args_text(args, s->option);
        if (value && s->argument && !*value)
            return cs_fail_usage(err, "--%s needs a value", s->option);
        if (value)
            setenv(s->variable, s->argument ? value : cs_setting_switched(s), 1);
    }
    return 0;
}

static int export_preload(struct cs_error *err)
{
    const struct cs_path library = cs_path_installed("lib/libcollscope.so");
    if (access(library.text, R_OK) < 0)
        return cs_fail_errno(err, library.text);
    if (strpbrk(library.text, " :"))
        return cs_fail(err, "%s: LD_PRELOAD cannot hold a path with a space or a colon",
                       library.text);
    /* Ours goes before other PMPI tools, and calls them. AddressSanitizer stays first. */
    const char *earlier = getenv("LD_PRELOAD") ?: "";
    const size_t first = strcspn(earlier, " :");
    const int kept = memmem(earlier, first, "asan", 4) ? (int)first : 0;
    struct cs_buf list = {0};
    cs_buf_printf(&list, "%.*s%s%s%s%s", kept, earlier, kept ? ":" : "", library.text,
                  *earlier && !kept ? ":" : "", earlier + kept);
    setenv("LD_PRELOAD", cs_buf_text(&list), 1);
    cs_buf_free(&list);
    return 0;
}

/* The file that execvp() will start, opened; -1 if there is none. */
static int open_program(const char *name)
{
    if (strchr(name, '/'))
        return open(name, O_RDONLY | O_NONBLOCK);
    for (const char *at = getenv("PATH") ?: ""; *at; at += strspn(at, ":")) {
        const int length = (int)strcspn(at, ":");
        const struct cs_path path = cs_path("%.*s/%s", length, at, name);
        if (access(path.text, X_OK) == 0)
            return open(path.text, O_RDONLY | O_NONBLOCK);
        at += length;
    }
    return -1;
}

/* Whether the program is a script that speaks of a variable. */
static bool is_script_with(const char *name, const char *variable)
{
    static char text[1 << 16];
    const int fd = open_program(name);
    const ssize_t size = fd < 0 ? -1 : pread(fd, text, sizeof text, 0);
    if (fd >= 0)
        close(fd);
    return size > 2 && memcmp(text, "#!", 2) == 0 &&
           memmem(text, (size_t)size, variable, strlen(variable));
}

/* AddressSanitizer's runtime wants to be the first library. Ours tells it otherwise through
 * __asan_default_options(), but a program may have its own. A script that supplies a default for
 * the variable must find it unset. */
static void export_asan_option(const char *program)
{
    const char *const variable = "ASAN_OPTIONS", *given = getenv(variable) ?: "";
    if (!*given && is_script_with(program, variable))
        return;
    struct cs_buf list = {0};
    cs_buf_printf(&list, "verify_asan_link_order=0%s%s", *given ? ":" : "", given);
    if (!list.failed)
        setenv(variable, cs_buf_text(&list), 1);
    cs_buf_free(&list);
}

/* Nothing is preloaded into such a program, so the library cannot say that it saw nothing. */
static bool is_static(const char *name)
{
    const int fd = open_program(name);
    ElfW(Ehdr) header;
    ElfW(Phdr) part;
    if (fd < 0)
        return false;
    bool alone = cs_read_at(fd, &header, sizeof header, 0) &&
                 memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 && header.e_phentsize == sizeof part;
    for (size_t i = 0; alone && i < header.e_phnum; i++)
        alone = cs_read_at(fd, &part, sizeof part, header.e_phoff + i * sizeof part) &&
                part.p_type != PT_INTERP;
    close(fd);
    return alone;
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    struct cs_settings settings;
    if (export_options(job->args, err) < 0 || cs_settings_read(&settings, err) < 0 ||
        export_preload(err) < 0)
        return -1;
    cs_ranges_free(&settings.calls);
    export_asan_option(job->args->words.at[0]);
    const bool first = cs_launch().rank == 0;
    if (first)
        cs_settings_warn_unknown();
    if (first && is_static(job->args->words.at[0]))
        cs_note("%s is statically linked, so its own MPI calls cannot be captured",
                job->args->words.at[0]);
    if (settings.output) {
        /* The application may change its folder before MPI_Init, or never get there; what is at
         * the output path afterwards must not be an earlier run's. The library tells any failure.
         */
        const struct cs_path output = cs_path_absolute(settings.output);
        struct cs_error ignored;
        setenv(CS_OUTPUT_VARIABLE, output.text, 1);
        if (first)
            cs_folder_retire(output.text, cs_launch_id(), &ignored);
    }
    setenv(CS_RUN_PID_VARIABLE, cs_path("%ld", (long)getpid()).text, 1);
    char **command = CS_NEW(char *, job->args->words.count + 1);
    memcpy(command, job->args->words.at, job->args->words.count * sizeof *command);
    execvp(command[0], command);
    const int cause = errno;
    const bool here = cause == ENOENT && !strchr(command[0], '/') && cs_exists(command[0]);
    cs_error_set(err, false, "cannot start %s: %s%s", command[0], strerror(cause),
                 here ? "; for the one in this folder, put ./ before it" : "");
    free(command);
    return -1;
}

const struct cs_command cs_command_run = {
    .name = "run",
    .usage = "PROGRAM [ARGUMENTS]",
    .summary = "run an MPI program and record its MPI calls",
    .details = "Put it behind the launcher:\n"
               "  srun collscope run -o T ./app\n"
               "Each option has a variable, such as COLLSCOPE_OUTPUT for --output.",
    .least_words = 1,
    .most_words = SIZE_MAX,
    .options = {options},
    .start = CS_START_NONE,
    .run = run,
};
