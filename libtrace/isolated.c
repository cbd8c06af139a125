#include "libtrace/isolated.h"

#include <dlfcn.h>

static void *library;

const struct cs_isolated *cs_isolated_load(struct cs_error *err)
{
    const struct cs_path path = cs_path_installed("lib/collscope/isolated.so");
#ifdef __SANITIZE_ADDRESS__ /* a process can have only one copy of the sanitizer's runtime */
    library = dlopen(path.text, RTLD_NOW);
#else
    library = dlmopen(LM_ID_NEWLM, path.text, RTLD_NOW);
#endif
    const struct cs_isolated *loaded = library ? dlsym(library, "cs_isolated") : NULL;
    if (!loaded)
        cs_error_set(err, false, "%s", dlerror());
    return loaded;
}

void cs_isolated_unload(void)
{
    if (library)
        dlclose(library);
    library = NULL;
}
