#include "analyzer/query/crash.h"

#include "formats/base/file.h"

#include <string.h>
#include <unistd.h>

static char last_words[PATH_MAX + 128];

static void die(CS_UNUSED int number)
{
    CS_UNUSED const ssize_t written = write(STDERR_FILENO, last_words, strlen(last_words));
    _exit(1);
}

void cs_trace_guard(const char *anchor)
{
    static const int fatal[] = {SIGSEGV, SIGBUS, SIGABRT};
    if (anchor)
        snprintf(last_words, sizeof last_words,
                 "collscope: %.*s: reading it crashed, so the archive is probably damaged\n",
                 PATH_MAX, anchor);
    for (size_t i = 0; i < CS_COUNT(fatal); i++)
        sigaction(fatal[i], &(struct sigaction){.sa_handler = anchor ? die : SIG_DFL}, NULL);
}
