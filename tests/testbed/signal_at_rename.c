/* Sends this process signal $SIGNAL_NUMBER just before it renames a path that matches $SIGNAL_AT.
 * With "mkdir " before the pattern, it does so before it makes such a folder. */
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void signal_at(const char *prefix, const char *path)
{
    const char *pattern = getenv("SIGNAL_AT"), *number = getenv("SIGNAL_NUMBER");
    if (pattern && number && strncmp(pattern, prefix, strlen(prefix)) == 0 &&
        fnmatch(pattern + strlen(prefix), path, 0) == 0)
        kill(getpid(), (int)strtol(number, NULL, 10));
}

int rename(const char *old, const char *new)
{
    signal_at("", old);
    return renameat(AT_FDCWD, old, AT_FDCWD, new);
}

int mkdir(const char *path, mode_t mode)
{
    signal_at("mkdir ", path);
    return mkdirat(AT_FDCWD, path, mode);
}
