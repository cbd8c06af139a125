#include "analyzer/tuner/ompi_internals.h"

#include "analyzer/base/xalloc.h"
#include "formats/runtime/links/component.h"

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

bool cs_ompi_accept_algorithms(uint32_t collective_id, const char *const *names, uint32_t most)
{
    /* This is Open MPI's mca_base_var_enum_value_t. A NULL name ends the list. */
    struct value {
        int number;
        const char *name;
    };
    int (*create)(const char *name, const struct value *values, void **enumerator);
    int (*use)(int collective_id, void *enumerator);
    if (!find_function("mca_base_var_enum_create", &create) ||
        !find_function("coll_tuned_alg_register_options", &use))
        return false;
    struct value *values = CS_NEW(struct value, most + 2);
    size_t count = 0;
    for (uint32_t number = 0; number <= most; number++)
        if (names[number])
            values[count++] = (struct value){(int)number, names[number]};
    void *enumerator;
    const bool done =
        create("collscope", values, &enumerator) == 0 && use((int)collective_id, enumerator) == 0;
    free(values);
    return done;
}
