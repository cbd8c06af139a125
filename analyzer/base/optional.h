/* Libraries that are loaded when a command needs them, so that the others start without them. */
#ifndef CS_OPTIONAL_H
#define CS_OPTIONAL_H

#include "formats/base/error.h"

/* `functions` is a struct of function pointers, one for each of `names`, which ends with NULL.
 * `advice` starts the message if the library or one of them is missing. The library is never
 * unloaded. */
int cs_optional_load(const char *file, const char *const *names, void *functions,
                     const char *advice, struct cs_error *err);

#endif
