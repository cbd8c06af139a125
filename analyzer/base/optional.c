#include "analyzer/base/optional.h"

#include <dlfcn.h>
#include <string.h>

int cs_optional_load(const char *file, const char *const *names, void *functions,
                     const char *advice, struct cs_error *err)
{
    void *library = dlopen(file, RTLD_LAZY | RTLD_LOCAL);
    for (void *found; library && *names && (found = dlsym(library, *names)); names++)
        functions = mempcpy(functions, (const void *)&found, sizeof found);
    return *names ? cs_fail(err, "%s on this host: %s", advice, dlerror()) : 0;
}
