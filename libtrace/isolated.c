#include "libtrace/isolated.h"

#include <dlfcn.h>

const struct cs_isolated *cs_isolated_load(struct cs_error *err)
{
    static const struct cs_isolated *loaded;
    if (loaded)
        return loaded;
    const struct cs_path path = cs_path_installed("lib/collscope/isolated.so");
#ifdef __SANITIZE_ADDRESS__ /* a process can have only one copy of the sanitizer's runtime */
    void *library = dlopen(path.text, RTLD_NOW);
#else
    void *library = dlmopen(LM_ID_NEWLM, path.text, RTLD_NOW);
#endif
    if (!library || !(loaded = dlsym(library, "cs_isolated")))
        cs_error_set(err, false, "%s", dlerror());
    return loaded;
}
