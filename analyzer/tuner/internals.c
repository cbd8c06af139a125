#include "analyzer/tuner/internals.h"

#include "formats/links/component.h"

#include <dlfcn.h>

/* ISO C has no cast from dlsym()'s result to a function. */
static bool find_function(const char *name, void *function)
{
    void *symbol = dlsym(RTLD_DEFAULT, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol;
}

void *cs_ompi_storage(int index)
{
    int (*locate)(int index, void *storage, void *source, void *file);
    void *storage = NULL;
    if (!find_function("mca_base_var_get_value", &locate) ||
        locate(index, &storage, NULL, NULL) != 0)
        return NULL;
    return storage;
}

bool cs_ompi_reopen_tuned(void)
{
    const struct cs_component *tuned = dlsym(RTLD_DEFAULT, "mca_coll_tuned_component");
    return tuned && strcmp(cs_component_name(tuned, "coll"), "tuned") == 0 && tuned->open &&
           tuned->open() == 0;
}

bool cs_ompi_poll_while_waiting(int (*poll)(void))
{
    int (*add)(int (*poll)(void));
    return find_function("opal_progress_register_lp", &add) && add(poll) == 0;
}
