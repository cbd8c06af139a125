/* guest_files MODE STEPS [WORD]: relies on its descriptors, its SIGBUS and some disk space being
 * its own. Its files go to the working folder, and a trace is expected in T there. Most calls are
 * on MPI_COMM_SELF, which stays fast where ranks share a core. See guest.h. */
#include "guest.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

enum { MIB = 1 << 20, DESCRIPTORS = 1024 };

static void limit_descriptors(void)
{
    REQUIRE(setrlimit(RLIMIT_NOFILE, &(struct rlimit){DESCRIPTORS, DESCRIPTORS}) == 0);
}

static int create(const char *stem)
{
    char name[64];
    snprintf(name, sizeof name, "%s.%d", stem, rank);
    const int fd = open(name, O_RDWR | O_CREAT | O_TRUNC, 0666);
    REQUIRE(fd >= 0);
    return fd;
}

/* The result is empty for a closed descriptor, and lasts until the next call. */
static const char *path_of(int fd)
{
    static char path[PATH_MAX];
    char link[64];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    const ssize_t length = readlink(link, path, sizeof path - 1);
    path[length < 0 ? 0 : length] = '\0';
    return path;
}

/* Writes the number and the path of each descriptor into the file descriptors.RANK. */
static void list_descriptors(void)
{
    static char list[DESCRIPTORS * 256];
    FILE *text = fmemopen(list, sizeof list, "w");
    for (int fd = 0; fd < DESCRIPTORS; fd++)
        if (*path_of(fd))
            fprintf(text, "%d %s\n", fd, path_of(fd));
    fclose(text);
    const int out = create("descriptors");
    dprintf(out, "%s", list);
    close(out);
}

static void without_standard_streams(void)
{
    limit_descriptors();
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        close(fd);
    begin();
    sum_ones(MPI_COMM_WORLD, steps);
    list_descriptors();
    MPI_Finalize();
}

static const char own_text[] = "the application's own\n";
static bool owned[DESCRIPTORS];

/* Even with no tool, MPI cannot do without its sockets, pipes and shared memory. */
static bool can_be_taken(int fd)
{
    struct stat about;
    return fstat(fd, &about) == 0 && (S_ISREG(about.st_mode) || S_ISDIR(about.st_mode)) &&
           !strstr(path_of(fd), "/dev/shm/ucx");
}

static void check_owned(void)
{
    for (int fd = 0; fd < DESCRIPTORS; fd++) {
        char found[2 * sizeof own_text] = "";
        REQUIRE(!owned[fd] || pread(fd, found, sizeof found, 0) == sizeof own_text);
        REQUIRE(!owned[fd] || strcmp(found, own_text) == 0);
        REQUIRE(!owned[fd] || lseek(fd, 0, SEEK_CUR) == sizeof own_text);
    }
}

/* Takes the descriptors from 3 up in mid-run. WORD "close" leaves it at closing them, "reopen"
 * then opens a file many times, and "dup2" puts that file in the place of each. */
static void take_descriptors(void)
{
    limit_descriptors();
    begin();
    sum_ones(MPI_COMM_WORLD, 1);
    const int own = create("own");
    REQUIRE(write(own, own_text, sizeof own_text) == sizeof own_text);
    owned[own] = true;
    for (int fd = STDERR_FILENO + 1; fd < DESCRIPTORS; fd++) {
        if (fd == own || !can_be_taken(fd))
            continue;
        owned[fd] = word_is("dup2");
        REQUIRE(owned[fd] ? dup2(own, fd) == fd : close(fd) == 0);
    }
    for (int i = 0; word_is("reopen") && i < 100; i++) {
        const int fd = dup(own);
        REQUIRE(fd >= 0);
        owned[fd] = true;
    }
    const pid_t child = fork(); /* a tool may close what it takes for its own in a child */
    check_owned();
    if (child == 0)
        _exit(0);
    sum_ones(MPI_COMM_SELF, steps - 1);
    check_owned();
    int status;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
    MPI_Finalize();
    check_owned();
}

/* A frame on a page of the stack that the unwinder has not tested yet. */
__attribute__((noinline)) static void call_from_deep(void)
{
    volatile char padding[1 << 16];
    padding[0] = 0;
    sum_ones(MPI_COMM_SELF, steps - 1 + padding[0]);
    padding[0] = 1;
}

/* libunwind's pipe is known by the one byte that it leaves in it. */
static void take_unwinders_pipe(void)
{
    begin();
    sum_ones(MPI_COMM_WORLD, 1);
    const int own = create("own");
    int taken = 0;
    REQUIRE(write(own, own_text, sizeof own_text) == sizeof own_text);
    for (int fd = STDERR_FILENO + 1, pending; fd < DESCRIPTORS; fd++)
        owned[fd] = strstr(path_of(fd), "pipe:") && !ioctl(fd, FIONREAD, &pending) && pending == 1;
    for (int fd = 0; fd < DESCRIPTORS; fd++)
        taken += owned[fd] && dup2(own, fd) == fd;
    REQUIRE(taken == 2);
    call_from_deep();
    MPI_Finalize();
    check_owned();
}

/* Rank 0 comes to MPI_Finalize with only WORD descriptors free. */
static void few_descriptors(void)
{
    limit_descriptors();
    begin();
    sum_ones(MPI_COMM_WORLD, steps);
    int last = -1;
    for (int fd; rank == 0 && (fd = dup(STDERR_FILENO)) >= 0;)
        last = fd;
    for (long spare = strtol(word, NULL, 10); rank == 0 && spare; spare--)
        close(last--);
    MPI_Finalize();
}

static pthread_barrier_t meeting;

static void *call_and_stay(void *unused)
{
    static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&turn);
    sum_ones(MPI_COMM_SELF, 1);
    pthread_mutex_unlock(&turn);
    pthread_barrier_wait(&meeting);
    pthread_barrier_wait(&meeting);
    return unused;
}

/* STEPS threads make a call each, and live on while it opens 800 files. */
static void many_threads(void)
{
    enum { FILES = 800 };
    pthread_t *threads = calloc((size_t)steps, sizeof *threads);
    int files[FILES];
    limit_descriptors();
    begin();
    pthread_barrier_init(&meeting, NULL, (unsigned)steps + 1);
    for (long i = 0; i < steps; i++)
        REQUIRE(pthread_create(&threads[i], NULL, call_and_stay, NULL) == 0);
    pthread_barrier_wait(&meeting);
    list_descriptors();
    for (int i = 0; i < FILES; i++)
        REQUIRE((files[i] = open("/dev/null", O_RDONLY)) >= 0);
    pthread_barrier_wait(&meeting);
    for (long i = 0; i < steps; i++)
        pthread_join(threads[i], NULL);
    free(threads);
    MPI_Finalize();
}

static sigjmp_buf after_fault;
static char *volatile own_page;

static void on_bus_error(int number __attribute__((unused)), siginfo_t *about,
                         void *context __attribute__((unused)))
{
    REQUIRE(own_page && about->si_addr == own_page);
    siglongjmp(after_fault, 1);
}

static void handle_bus_errors(void)
{
    const struct sigaction action = {.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO};
    REQUIRE(sigaction(SIGBUS, &action, NULL) == 0);
}

/* Returns only if on_bus_error has caught the fault. */
static void fault_in_own_mapping(void)
{
    own_page = mmap(NULL, 1, PROT_WRITE, MAP_SHARED, create("empty"), 0);
    REQUIRE(own_page != MAP_FAILED);
    if (sigsetjmp(after_fault, 1) == 0) {
        *(volatile char *)own_page = 1;
        REQUIRE(!"a write beyond the end of a file faults");
    }
    own_page = NULL;
}

/* Rank 0 does the damage between two calls of all ranks, of which the first is call 100. */
static void calls_around(void (*damage)(void))
{
    enum { BEFORE = 100 };
    sum_ones(MPI_COMM_SELF, BEFORE - 1);
    sum_ones(MPI_COMM_WORLD, 1);
    if (rank == 0)
        damage();
    sum_ones(MPI_COMM_WORLD, 1);
    sum_ones(MPI_COMM_SELF, steps - BEFORE - 1);
}

static void truncate_journals(void)
{
    glob_t found;
    if (glob("T/traces.journal/*.*", 0, NULL, &found) != 0)
        return;
    for (size_t i = 0; i < found.gl_pathc; i++)
        REQUIRE(truncate(found.gl_pathv[i], 0) == 0);
    globfree(&found);
}

/* WORD is what it does about SIGBUS: "nothing", a handler "before" or "after" MPI_Init, the
 * "default" action by signal(), or all signals "blocked". */
static void truncated(void)
{
    const bool handled = word_is("before") || word_is("after");
    sigset_t mask;
    sigfillset(&mask);
    if (word_is("before"))
        handle_bus_errors();
    begin();
    if (word_is("after"))
        handle_bus_errors();
    if (word_is("default"))
        signal(SIGBUS, SIG_DFL);
    if (word_is("blocked"))
        pthread_sigmask(SIG_BLOCK, &mask, NULL);
    if (handled)
        fault_in_own_mapping();
    calls_around(truncate_journals);
    if (handled)
        fault_in_own_mapping();
    MPI_Finalize();

    struct sigaction action;
    sigaction(SIGBUS, NULL, &action);
    pthread_sigmask(SIG_BLOCK, NULL, &mask);
    REQUIRE(!handled || action.sa_sigaction == on_bus_error);
    REQUIRE(sigismember(&mask, SIGBUS) == word_is("blocked"));
}

/* Dies of a SIGBUS of its own: by WORD, a "fault" or one that is "sent". */
static void own_bus_error(void)
{
    REQUIRE(setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0}) == 0);
    begin();
    sum_ones(MPI_COMM_WORLD, steps);
    if (word_is("sent"))
        raise(SIGBUS);
    else
        fault_in_own_mapping();
    REQUIRE(!"SIGBUS ends the process");
}

static char block[MIB];

/* Once pages are written back, a copy-on-write disk needs new space to change them. Writing back
 * also frees some reserves, hence the rounds. */
static void fill_disk(void)
{
    const int fd = create("filler");
    for (int round = 0; round < 3; round++) {
        syncfs(fd);
        for (size_t size = sizeof block; size >= 4096; size /= 16)
            while (write(fd, block, size) > 0)
                ;
    }
}

static void disk_filled(void)
{
    begin();
    calls_around(fill_disk);
    MPI_Finalize();
}

static void write_results(void)
{
    const int fd = create("results");
    for (int i = 0; i < 4; i++)
        REQUIRE(write(fd, block, sizeof block) == sizeof block);
    REQUIRE(close(fd) == 0);
}

/* Writes 4 MiB, by WORD "before" or "after" MPI_Finalize. */
static void results(void)
{
    begin();
    sum_ones(MPI_COMM_SELF, steps);
    if (word_is("before"))
        write_results();
    MPI_Finalize();
    if (word_is("after"))
        write_results();
}

int main(int argc, char **argv)
{
    static const struct mode modes[] = {
        {"without-streams", without_standard_streams},
        {"take-descriptors", take_descriptors},
        {"few-descriptors", few_descriptors},
        {"take-pipe", take_unwinders_pipe},
        {"many-threads", many_threads},
        {"truncated", truncated},
        {"own-bus-error", own_bus_error},
        {"disk-filled", disk_filled},
        {"results", results},
    };
    return run_mode(modes, COUNT(modes), argc, argv);
}
