/* Preloaded, it makes things go wrong with the files of a trace, as $FILE_FAULT says:
 *   no-mmap    they cannot be mapped
 *   full       the disk is full once the journals exist
 *   limit=N    the file size limit is N bytes from the first journal on, which spares MPI_Init
 *   kill=N     SIGKILL comes before the N-th mkdir, rename or unlink from traces.part on */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&(name)))dlsym(RTLD_NEXT, #name))

/* What follows `name` in the variable, or NULL. */
static const char *fault(const char *name)
{
    const char *given = getenv("FILE_FAULT");
    return given && strncmp(given, name, strlen(name)) == 0 ? given + strlen(name) : NULL;
}

static bool is_journal(int fd)
{
    char link[64], path[4096] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return fd >= 0 && readlink(link, path, sizeof path - 1) > 0 && strstr(path, "traces.journal");
}

void *mmap(void *addr, size_t len, int prot, int flags, int fd, off_t offset)
{
    if (fault("no-mmap") && is_journal(fd))
        return errno = ENODEV, MAP_FAILED;
    /* dlsym may itself map memory. NOLINTNEXTLINE(performance-no-int-to-ptr) */
    return (void *)syscall(SYS_mmap, addr, len, prot, flags, fd, offset);
}

ssize_t pwrite(int fd, const void *buf, size_t n, off_t offset)
{
    if (fault("full") && n > 4096 && is_journal(fd))
        return errno = ENOSPC, -1;
    return NEXT(pwrite)(fd, buf, n, offset);
}

int posix_fallocate(int fd, off_t offset, off_t len)
{
    const char *limit = fault("limit=");
    if (limit && is_journal(fd)) {
        const rlim_t bytes = strtoul(limit, NULL, 10);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, bytes});
    }
    return NEXT(posix_fallocate)(fd, offset, len);
}

/* In a link namespace of its own, the code that writes the archive would be out of reach. */
void *dlmopen(Lmid_t nsid, const char *file, int mode)
{
    return fault("kill=") ? dlopen(file, mode) : NEXT(dlmopen)(nsid, file, mode);
}

static void count_down(const char *path)
{
    static long seen;
    const char *moment = fault("kill=");
    if (moment && (seen || strstr(path, "traces.part")) && ++seen == strtol(moment, NULL, 10))
        raise(SIGKILL);
}

int mkdir(const char *path, mode_t mode)
{
    count_down(path);
    return NEXT(mkdir)(path, mode);
}

int rename(const char *old, const char *new)
{
    count_down(old);
    return NEXT(rename)(old, new);
}

int unlink(const char *name)
{
    count_down(name);
    return NEXT(unlink)(name);
}
