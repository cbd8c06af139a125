/* Sends this process signal $SIGNAL_NUMBER just before it renames a path that matches $SIGNAL_AT.
 */
#include <fcntl.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int rename(const char *from, const char *to)
{
    const char *pattern = getenv("SIGNAL_AT"), *number = getenv("SIGNAL_NUMBER");
    if (pattern && number && fnmatch(pattern, from, 0) == 0)
        kill(getpid(), (int)strtol(number, NULL, 10));
    return renameat(AT_FDCWD, from, AT_FDCWD, to);
}
