#include "formats/base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void cs_error_set(struct cs_error *err, bool usage, const char *format, ...)
{
    va_list list;
    va_start(list, format);
    vsnprintf(err->text, sizeof err->text, format, list);
    va_end(list);
    err->usage = usage;
}

void cs_error_prefix(struct cs_error *err, const char *format, ...)
{
    const struct cs_error cause = *err;
    char what[sizeof err->text];
    va_list list;
    va_start(list, format);
    vsnprintf(what, sizeof what, format, list);
    va_end(list);
    cs_error_set(err, cause.usage, "%s: %s", what, cause.text);
}

void cs_error_errno(struct cs_error *err, const char *path)
{
    cs_error_set(err, false, "%s: %s", path, strerror(errno));
}

bool (*cs_may_note)(void);

void cs_note(const char *format, ...)
{
    if (cs_may_note && !cs_may_note())
        return;
    char line[2048] = "collscope: ";
    size_t length = strlen(line);
    va_list list;
    va_start(list, format);
    vsnprintf(line + length, sizeof line - length - 1, format, list);
    va_end(list);
    /* A name from a trace must not reach the terminal as an escape sequence. */
    for (; line[length]; length++)
        if ((unsigned char)line[length] < ' ' && line[length] != '\n')
            line[length] = '?';
    line[length++] = '\n';
    while (write(STDERR_FILENO, line, length) < 0 && errno == EINTR)
        continue;
}
