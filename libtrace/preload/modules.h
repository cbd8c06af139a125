/* The program and its shared libraries, read from their ELF tables in memory. Unlike dlsym(), this
 * sees libraries that were opened with RTLD_LOCAL, and leaves the application's dlerror() alone. */
#ifndef CS_MODULES_H
#define CS_MODULES_H

#include "formats/base/bytes.h"

#include <link.h>

typedef ElfW(Sym) cs_elf_symbol;

struct cs_module {
    const char *path; /* empty for the program */
    const char *soname;
    uintptr_t base;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    cs_elf_symbol *symbols;
    const char *strings;
    const uint32_t *gnu_hash, *sysv_hash;
    const ElfW(Rela) * relocations[2]; /* of data, and of the procedure linkage table */
    size_t relocation_counts[2];
};

/* The modules in the order of loading, which starts with the program. */
struct cs_modules {
    CS_ARRAY(struct cs_module) all;
    const struct cs_module *self; /* the preloaded library */
    struct cs_buf to_pin;         /* paths */
};

/* Calls work(modules, data), while no other thread can add or remove a module or be inside this
 * function. `work` must not call dlopen() or dlsym(), whose lock comes before the one held here.
 * Without memory for the list, `work` is not called. */
void cs_modules_visit(void (*work)(struct cs_modules *modules, void *data), void *data);

/* Keeps the module loaded for good, which resets dlerror(). Returns false, and does nothing, if it
 * is pinned already. */
bool cs_modules_pin(struct cs_modules *modules, const struct cs_module *module);

/* The module that holds an address, or NULL. */
const struct cs_module *cs_modules_at(const struct cs_modules *modules, const void *address);

/* The file's base name, or "the program". */
const char *cs_module_name(const struct cs_module *module);

size_t cs_module_symbol_count(const struct cs_module *module);

/* The address of a function or variable that the module itself exports, or NULL. */
void *cs_module_find(const struct cs_module *module, const char *name);

/* Whether the module imports a name whose first `length` bytes match, in any letter case. */
bool cs_module_imports(const struct cs_module *module, const char *name, size_t length);

/* A word in which the loader stores the address of a symbol. With lazy binding, it does so at the
 * first call. */
struct cs_reference {
    const char *name;
    const cs_elf_symbol *symbol;
    void **slot;
    size_t next; /* the position of the search */
};

/* Moves to the module's next reference to a name that starts with "mpi", in any letter case.
 * Start with a zeroed reference. Returns false after the last. */
bool cs_module_next_reference(const struct cs_module *module, struct cs_reference *reference);

/* Between these two calls, a range inside one segment of the module can be written. If the first
 * returns false, the system forbids that. */
bool cs_module_unprotect(const struct cs_module *module, void *start, size_t size);
void cs_module_protect(const struct cs_module *module, void *start, size_t size);

/* Stores an address in a reference's slot, unless the system forbids that. */
void cs_module_rebind(const struct cs_module *module, const struct cs_reference *reference,
                      void *address);

#endif
