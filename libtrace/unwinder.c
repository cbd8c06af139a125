#include "libtrace/unwinder.h"

#include "libtrace/capture.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <unistd.h>

typedef int unwinder(void **addresses, int most);

/* glibc's backtrace(), under a name that no application has given to a function of its own. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
extern unwinder __backtrace;

static _Atomic(unwinder *) fast;

/* libunwind tests addresses by writing from them into a pipe, whose numbers it trusts for ever. */
static struct cs_descriptor pipe_ends[2] = {{.fd = -1}, {.fd = -1}};

void cs_unwinder_open(void)
{
    /* Linking libunwind would replace the unwinder that the application's exceptions use. */
    void *library = dlopen("libunwind.so.8", RTLD_NOW), *frames[4];
    unwinder *found = NULL;
    *(void **)&found = library ? dlsym(library, "unw_backtrace") : NULL;
    if (!found && cs_capture.rank == 0)
        cs_note("libunwind.so.8 (package libunwind8) is missing, so --stack will be slow");
    int lowest[2];
    if (!found || pipe2(lowest, O_CLOEXEC) < 0)
        return;
    close(lowest[0]);
    close(lowest[1]);
    if (lowest[0] <= STDERR_FILENO) /* the pipe would stand in for a standard stream */
        return;
    errno = 0;
    found(frames, CS_COUNT(frames));
    for (size_t i = 0; i < CS_COUNT(lowest); i++)
        pipe_ends[i] = cs_descriptor_of(lowest[i]);
    fast = found;
}

int cs_unwind(void **addresses, int most)
{
    for (size_t i = 0; fast && i < CS_COUNT(pipe_ends); i++)
        if (pipe_ends[i].fd >= 0 && !cs_descriptor_is_ours(&pipe_ends[i]))
            fast = NULL;
    unwinder *const unwind = fast;
    errno = 0; /* libunwind 1.6 repeats its test of an address for as long as errno is EINTR */
    return (unwind ? unwind : __backtrace)(addresses, most);
}
