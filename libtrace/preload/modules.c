#include "libtrace/preload/modules.h"

#include "formats/base/text.h"

#include <dlfcn.h>
#include <strings.h>
#include <sys/mman.h>
#include <unistd.h>

enum { DATA, PLT };

static const ElfW(Phdr) *
    segment_at(const struct cs_module *module, uint32_t type, const void *address)
{
    for (size_t i = 0; i < module->segment_count; i++) {
        const ElfW(Phdr) *segment = &module->segments[i];
        if (segment->p_type == type &&
            (uintptr_t)address - module->base - segment->p_vaddr < segment->p_memsz)
            return segment;
    }
    return NULL;
}

static void read_dynamic_section(struct cs_module *module, const ElfW(Dyn) * item)
{
    size_t soname = 0, without_symbol = 0;
    for (; item->d_tag != DT_NULL; item++) {
        /* The loader has added the base to the addresses, unless the section is read-only. */
        const uintptr_t value = item->d_un.d_val;
        void *address = (void *)(value < module->base ? module->base + value : value);
        switch (item->d_tag) {
        case DT_SYMTAB:
            module->symbols = address;
            break;
        case DT_STRTAB:
            module->strings = address;
            break;
        case DT_GNU_HASH:
            module->gnu_hash = address;
            break;
        case DT_HASH:
            module->sysv_hash = address;
            break;
        case DT_SONAME:
            soname = value;
            break;
        case DT_RELA:
            module->relocations[DATA] = address;
            break;
        case DT_JMPREL:
            module->relocations[PLT] = address;
            break;
        case DT_RELASZ:
            module->relocation_counts[DATA] = value / sizeof(ElfW(Rela));
            break;
        case DT_PLTRELSZ:
            module->relocation_counts[PLT] = value / sizeof(ElfW(Rela));
            break;
        case DT_RELACOUNT:
            without_symbol = value;
            break;
        default:
            break;
        }
    }
    if (module->strings)
        module->soname = module->strings + soname;
    if (module->relocations[DATA] && without_symbol <= module->relocation_counts[DATA]) {
        module->relocations[DATA] += without_symbol;
        module->relocation_counts[DATA] -= without_symbol;
    }
}

static int list_module(struct dl_phdr_info *info, CS_UNUSED size_t size, void *data)
{
    struct cs_modules *modules = data;
    struct cs_module module = {.path = info->dlpi_name,
                               .soname = "",
                               .base = info->dlpi_addr,
                               .segments = info->dlpi_phdr,
                               .segment_count = info->dlpi_phnum};
    for (size_t i = 0; i < module.segment_count; i++)
        if (module.segments[i].p_type == PT_DYNAMIC)
            read_dynamic_section(&module, (void *)(module.base + module.segments[i].p_vaddr));
    return !CS_PUSH(modules->all, module);
}

struct visit {
    void (*work)(struct cs_modules *modules, void *data);
    void *data;
    struct cs_modules modules;
};

/* The outer of two iterations, which only holds the loader's recursive lock. */
static int visit_locked(CS_UNUSED struct dl_phdr_info *info, CS_UNUSED size_t size, void *data)
{
    static const char in_this_library;
    struct visit *visit = data;
    if (dl_iterate_phdr(list_module, &visit->modules) == 0 &&
        (visit->modules.self = cs_modules_at(&visit->modules, &in_this_library)))
        visit->work(&visit->modules, visit->data);
    return 1;
}

void cs_modules_visit(void (*work)(struct cs_modules *modules, void *data), void *data)
{
    struct visit visit = {.work = work, .data = data};
    dl_iterate_phdr(visit_locked, &visit);
    for (struct cs_cursor in = cs_cursor_of(&visit.modules.to_pin); cs_left(&in);)
        dlopen(cs_get_text(&in), RTLD_LAZY | RTLD_NOLOAD);
    cs_buf_free(&visit.modules.to_pin);
    free(visit.modules.all.at);
}

bool cs_modules_pin(struct cs_modules *modules, const struct cs_module *module)
{
    static CS_ARRAY(uintptr_t) pinned;
    CS_EACH (base, pinned)
        if (*base == module->base)
            return false;
    cs_put_text(&modules->to_pin, module->path);
    return CS_PUSH(pinned, module->base);
}

const struct cs_module *cs_modules_at(const struct cs_modules *modules, const void *address)
{
    CS_EACH (module, modules->all)
        if (segment_at(module, PT_LOAD, address))
            return module;
    return NULL;
}

const char *cs_module_name(const struct cs_module *module)
{
    return module->path[0] ? cs_base_name(module->path) : "the program";
}

/* DT_GNU_HASH. It leaves out the symbols before `first`, which are the imports. A chain holds the
 * hashes of consecutive symbols, with the lowest bit set in its last. */
struct gnu_table {
    uint32_t bucket_count, first;
    const uint32_t *buckets, *chains;
};

static struct gnu_table gnu_table_of(const struct cs_module *module)
{
    const uint32_t *head = module->gnu_hash;
    const uint32_t *buckets = head + 4 + head[2] * (sizeof(ElfW(Addr)) / sizeof *head);
    return (struct gnu_table){head[0], head[1], buckets, buckets + head[0]};
}

size_t cs_module_symbol_count(const struct cs_module *module)
{
    if (!module->gnu_hash)
        return module->sysv_hash ? module->sysv_hash[1] : 0;
    const struct gnu_table table = gnu_table_of(module);
    uint32_t last = 0;
    for (size_t i = 0; i < table.bucket_count; i++)
        last = CS_MAX(last, table.buckets[i]);
    if (!last)
        return table.first;
    while (!(table.chains[last - table.first] & 1))
        last++;
    return last + 1;
}

static bool defines(const struct cs_module *module, uint32_t index, const char *name)
{
    const cs_elf_symbol *symbol = &module->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && strcmp(module->strings + symbol->st_name, name) == 0;
}

static uint32_t find_by_gnu_hash(const struct cs_module *module, const char *name)
{
    const struct gnu_table table = gnu_table_of(module);
    uint32_t hash = 5381;
    for (const char *c = name; *c; c++)
        hash = hash * 33 + (unsigned char)*c;
    for (uint32_t i = table.bucket_count ? table.buckets[hash % table.bucket_count] : 0; i; i++) {
        const uint32_t other = table.chains[i - table.first];
        if ((other | 1) == (hash | 1) && defines(module, i, name))
            return i;
        if (other & 1)
            break;
    }
    return STN_UNDEF;
}

static uint32_t find_by_sysv_hash(const struct cs_module *module, const char *name)
{
    const uint32_t bucket_count = module->sysv_hash[0], *buckets = module->sysv_hash + 2;
    uint32_t hash = 0;
    for (const char *c = name; *c; c++) {
        hash = (hash << 4) + (unsigned char)*c;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }
    uint32_t i = bucket_count ? buckets[hash % bucket_count] : STN_UNDEF;
    while (i != STN_UNDEF && !defines(module, i, name))
        i = buckets[bucket_count + i];
    return i;
}

void *cs_module_find(const struct cs_module *module, const char *name)
{
    const uint32_t index = module->gnu_hash    ? find_by_gnu_hash(module, name)
                           : module->sysv_hash ? find_by_sysv_hash(module, name)
                                               : STN_UNDEF;
    return index == STN_UNDEF ? NULL : (void *)(module->base + module->symbols[index].st_value);
}

bool cs_module_imports(const struct cs_module *module, const char *name, size_t length)
{
    /* A program at a fixed address also hashes the imports whose address it takes, and a table
     * that hashes nothing says that its first symbol is 1. */
    const size_t hashed = module->gnu_hash ? gnu_table_of(module).first : 0;
    size_t count = hashed > 1 && module->base ? hashed : cs_module_symbol_count(module);
    const bool unknown = count <= 1;
    for (size_t k = 0; unknown && k < CS_COUNT(module->relocations); k++)
        for (size_t i = 0; i < module->relocation_counts[k]; i++)
            count = CS_MAX(count, ELF64_R_SYM(module->relocations[k][i].r_info) + 1);
    for (size_t i = 1; i < count; i++)
        if (module->symbols[i].st_shndx == SHN_UNDEF &&
            strncasecmp(module->strings + module->symbols[i].st_name, name, length) == 0)
            return true;
    return false;
}

bool cs_module_next_reference(const struct cs_module *module, struct cs_reference *reference)
{
    const size_t in_data = module->relocation_counts[DATA];
    while (reference->next < in_data + module->relocation_counts[PLT]) {
        const size_t i = reference->next++;
        const ElfW(Rela) *relocation =
            i < in_data ? &module->relocations[DATA][i] : &module->relocations[PLT][i - in_data];
        reference->symbol = &module->symbols[ELF64_R_SYM(relocation->r_info)];
        reference->name = module->strings + reference->symbol->st_name;
        reference->slot = (void **)(module->base + relocation->r_offset);
        if (strncasecmp(reference->name, "mpi", strlen("mpi")) == 0 &&
            (uintptr_t)reference->slot % sizeof(void *) == 0)
            return true;
    }
    return false;
}

static uintptr_t page_of(uintptr_t address)
{
    return address & -(uintptr_t)getpagesize();
}

static int protection_at(const struct cs_module *module, const void *address)
{
    /* After relocation, the loader makes the pages of PT_GNU_RELRO read-only but for its last. */
    const ElfW(Phdr) *relro = segment_at(module, PT_GNU_RELRO, address);
    if (relro && (uintptr_t)address < page_of(module->base + relro->p_vaddr + relro->p_memsz))
        return PROT_READ;
    const ElfW(Phdr) *segment = segment_at(module, PT_LOAD, address);
    const uint32_t flags = segment ? segment->p_flags : 0;
    return PROT_READ | (flags & PF_W ? PROT_WRITE : 0) | (flags & PF_X ? PROT_EXEC : 0);
}

static bool add_protection(const struct cs_module *module, void *start, size_t size, int added)
{
    const int usual = protection_at(module, start);
    const uintptr_t page = page_of((uintptr_t)start);
    return usual & PROT_WRITE ||
           mprotect((void *)page, (uintptr_t)start + size - page, usual | added) == 0;
}

bool cs_module_unprotect(const struct cs_module *module, void *start, size_t size)
{
    return add_protection(module, start, size, PROT_WRITE);
}

void cs_module_protect(const struct cs_module *module, void *start, size_t size)
{
    add_protection(module, start, size, 0);
}

void cs_module_rebind(const struct cs_module *module, const struct cs_reference *reference,
                      void *address)
{
    if (!cs_module_unprotect(module, reference->slot, sizeof address))
        return;
    __atomic_store_n(reference->slot, address, __ATOMIC_RELEASE);
    cs_module_protect(module, reference->slot, sizeof address);
}
