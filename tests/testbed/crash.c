/* Preloaded into collscope. Crashes once an event file is being read, in the function that
 * CRASH_IN names: libotf2 calls fread, and collscope calls pread, and realloc from a callback. */
#include <dlfcn.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool armed;

static void *enter(const char *function)
{
    const char *wanted = getenv("CRASH_IN");
    if (armed && wanted && strcmp(wanted, function) == 0)
        raise(SIGSEGV);
    return dlsym(RTLD_NEXT, function);
}

FILE *fopen(const char *path, const char *mode)
{
    armed = armed || strstr(path, ".evt");
    return ((__typeof__(fopen) *)enter("fopen"))(path, mode);
}

size_t(fread)(void *to, size_t size, size_t count, FILE *file)
{
    return ((__typeof__(fread) *)enter("fread"))(to, size, count, file);
}

ssize_t(pread)(int fd, void *to, size_t size, off_t offset)
{
    return ((__typeof__(pread) *)enter("pread"))(fd, to, size, offset);
}

void *realloc(void *block, size_t size)
{
    return ((__typeof__(realloc) *)enter("realloc"))(block, size);
}
