/* Errors: a function that fails explains why in a cs_error and returns -1 or NULL.
 * Only main() and the capture library's warning print it. */
#ifndef CS_ERROR_H
#define CS_ERROR_H

#include "formats/base/common.h"

#include <errno.h>

struct cs_error {
    char text[1024];
    bool usage; /* the command line is at fault: exit status 2 */
};

/* Replaces the error. A text that is too long is cut short. */
void cs_error_set(struct cs_error *err, bool usage, const char *format, ...) CS_PRINTF(3, 4);

/* Puts the formatted text and ": " before the present text. */
void cs_error_prefix(struct cs_error *err, const char *format, ...) CS_PRINTF(2, 3);

/* Each of these sets the error and has the value -1, so that it can be returned at once. */
#define cs_fail(err, ...) (cs_error_set(err, false, __VA_ARGS__), -1)
#define cs_fail_usage(err, ...) (cs_error_set(err, true, __VA_ARGS__), -1)
#define cs_fail_memory(err) cs_fail(err, "out of memory")
#define cs_fail_errno(err, path) (cs_error_errno(err, path), -1)
#define cs_fail_in(err, ...) (cs_error_prefix(err, __VA_ARGS__), -1)

/* Sets "PATH: cause" from errno. */
void cs_error_errno(struct cs_error *err, const char *path);

/* Prints "collscope: TEXT" on standard error in one write, so that ranks do not interleave. */
void cs_note(const char *format, ...) CS_PRINTF(1, 2);

/* If this is set, cs_note() prints only when it returns true. The capture library sets it, because
 * an application may have given standard error's number to a file of its own. */
extern bool (*cs_may_note)(void);

#endif
