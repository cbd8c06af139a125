#include "libtrace/preload/redirect.h"

#include "libtrace/preload/preload.h"

#include <strings.h>

bool cs_module_is_mpi(const struct cs_module *module)
{
    static const char *const marks[] = {"PMPI_Init",     "pmpi_init_",     "pmpi_init",
                                        "pmpi_init__",   "PMPI_INIT",      "pmpi_init_f08_",
                                        "pmpi_init_f08", "pmpi_init_f08__"};
    for (size_t i = 0; i < CS_COUNT(marks); i++)
        if (cs_module_find(module, marks[i]))
            return true;
    return false;
}

const struct cs_module *cs_next_definer(const struct cs_modules *modules,
                                        const struct cs_module *from, const char *symbol)
{
    for (; from < modules->all.at + modules->all.count; from++)
        if (from != modules->self && cs_module_find(from, symbol) &&
            (from > modules->self || cs_module_is_mpi(from)))
            return from;
    return NULL;
}

/* Not with <ctype.h>, which follows the application's locale. */
struct cs_spelling cs_usual_spelling(const char *symbol)
{
    struct cs_spelling usual = {""};
    size_t length = strnlen(symbol, sizeof usual.text - 2);
    memcpy(usual.text, symbol, length);
    if (symbol[0] == 'M' && strpbrk(symbol, "abcdefghijklmnopqrstuvwxyz"))
        return usual;
    while (length && usual.text[length - 1] == '_')
        usual.text[--length] = '\0';
    for (size_t i = 0; i < length; i++)
        if (usual.text[i] >= 'A' && usual.text[i] <= 'Z')
            usual.text[i] += 'a' - 'A';
    usual.text[length] = '_';
    return usual;
}

static int compare_symbol(const void *symbol, const void *entry)
{
    return strcmp(symbol, ((const struct cs_entry_point *)entry)->symbol);
}

static const struct cs_entry_point *entry_for(const char *symbol)
{
    if (strncasecmp(symbol, "mpi", strlen("mpi")) != 0)
        return NULL;
    const struct cs_spelling usual = cs_usual_spelling(symbol);
    return bsearch(usual.text, cs_entry_points, cs_entry_point_count, sizeof *cs_entry_points,
                   compare_symbol);
}

/* A symbol stays as it is unless the entry point leads to that very function. So another tool that
 * stands between us and MPI, and asks dlsym() for MPI's, never gets ours. */
static void redirect_symbol(const struct cs_modules *modules, const struct cs_module *library,
                            cs_elf_symbol *symbol)
{
    const struct cs_entry_point *entry = entry_for(library->strings + symbol->st_name);
    if (!entry)
        return;
    void *function = (void *)(library->base + symbol->st_value);
    void **original = &cs_originals[entry - cs_entry_points];
    if (!*original) {
        const struct cs_module *next = cs_next_definer(modules, modules->all.at, entry->symbol);
        if (!next || cs_module_find(next, entry->symbol) == function)
            *original = function;
    }
    if (*original == function)
        __atomic_store_n(&symbol->st_value, (uintptr_t)entry->address - library->base,
                         __ATOMIC_RELEASE);
}

/* The loader reads this table at every lookup, so this holds for plugins that are opened later. */
static void redirect_symbols(const struct cs_modules *modules, const struct cs_module *library)
{
    const size_t count = cs_module_symbol_count(library), size = count * sizeof *library->symbols;
    if (!cs_module_unprotect(library, library->symbols, size))
        return;
    for (cs_elf_symbol *symbol = library->symbols; symbol < library->symbols + count; symbol++)
        if (symbol->st_shndx != SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_FUNC)
            redirect_symbol(modules, library, symbol);
    cs_module_protect(library, library->symbols, size);
}

/* Moves to the next import that has an entry point, and returns that; NULL after the last. */
static const struct cs_entry_point *next_import(const struct cs_module *module,
                                                struct cs_reference *reference)
{
    if (!reference->next && !cs_module_imports(module, "mpi", strlen("mpi")))
        return NULL;
    const struct cs_entry_point *entry = NULL;
    while (!entry && cs_module_next_reference(module, reference))
        entry = reference->symbol->st_shndx == SHN_UNDEF ? entry_for(reference->name) : NULL;
    return entry;
}

static void redirect_references(const struct cs_module *module)
{
    struct cs_reference reference = {0};
    for (const struct cs_entry_point *entry; (entry = next_import(module, &reference));)
        if (*reference.slot && *reference.slot == cs_originals[entry - cs_entry_points])
            cs_module_rebind(module, &reference, entry->address);
}

void cs_redirect(struct cs_modules *modules)
{
    const struct cs_module *mpi = cs_next_definer(modules, modules->all.at, "PMPI_Init");
    if (!mpi || (strcmp(mpi->soname, cs_mpi_soname) != 0 &&
                 strcmp(cs_module_name(mpi), cs_mpi_soname) != 0))
        return;
    bool any = false;
    CS_EACH (library, modules->all)
        if (library->path[0] && cs_module_is_mpi(library) && cs_modules_pin(modules, library)) {
            redirect_symbols(modules, library);
            any = true;
        }
    CS_EACH (module, modules->all)
        if (any)
            redirect_references(module);
}

void cs_clear_weak_references(const struct cs_modules *modules)
{
    CS_EACH (module, modules->all) {
        struct cs_reference reference = {0};
        for (const struct cs_entry_point *entry; (entry = next_import(module, &reference));)
            if (ELF64_ST_BIND(reference.symbol->st_info) == STB_WEAK &&
                *reference.slot == entry->address &&
                !cs_next_definer(modules, modules->all.at, reference.name))
                cs_module_rebind(module, &reference, NULL);
    }
}

void cs_make_exports_indirect(const struct cs_modules *modules)
{
    const struct cs_module *self = modules->self;
    const size_t count = cs_module_symbol_count(self), size = count * sizeof *self->symbols;
    if (cs_next_definer(modules, modules->all.at, "MPI_Init") ||
        !cs_module_unprotect(self, self->symbols, size))
        return;
    for (cs_elf_symbol *symbol = self->symbols; symbol < self->symbols + count; symbol++) {
        const struct cs_entry_point *entry = entry_for(self->strings + symbol->st_name);
        if (entry && entry->resolver) {
            symbol->st_value = (uintptr_t)entry->resolver - self->base;
            symbol->st_info = ELF64_ST_INFO(STB_GLOBAL, STT_GNU_IFUNC);
        }
    }
    cs_module_protect(self, self->symbols, size);
}

bool cs_is_required(const struct cs_modules *modules, const char *symbol)
{
    CS_EACH (module, modules->all)
        for (struct cs_reference reference = {0}; next_import(module, &reference);)
            if (ELF64_ST_BIND(reference.symbol->st_info) != STB_WEAK &&
                strcmp(reference.name, symbol) == 0)
                return true;
    return false;
}
