/* The helper that names call sites with libdw: see formats/symbols.h. */
#include "formats/base/file.h"
#include "formats/base/hash.h"
#include "formats/defs.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>

/* NULL if the file is gone, or was rebuilt since the run: its names would be wrong. */
static Dwfl_Module *open_module(const struct cs_frame *frame)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_standard_find_debuginfo,
                                             .section_address = dwfl_offline_section_address};
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_elf(session, "", frame->module, -1, 0, true) : NULL;
    if (!module || dwfl_report_end(session, NULL, NULL) != 0)
        return NULL;
    const unsigned char *bits;
    GElf_Addr address;
    struct cs_buf id = {0};
    for (int i = 0, size = dwfl_module_build_id(module, &bits, &address); i < size; i++)
        cs_buf_printf(&id, "%02x", bits[i]);
    const bool same = strcmp(cs_buf_text(&id), frame->build_id) == 0;
    cs_buf_free(&id);
    return same ? module : NULL;
}

struct function {
    uint64_t start, size;
    const char *name;
    int precedence; /* among the names of one address */
};

struct module {
    Dwfl_Module *handle;
    CS_ARRAY(struct function) functions; /* by address */
};

static int compare_functions(const void *a, const void *b)
{
    const struct function *x = a, *y = b;
    return x->start != y->start             ? CS_ORDER(x->start, y->start)
           : x->precedence != y->precedence ? CS_ORDER(x->precedence, y->precedence)
                                            : strcmp(y->name, x->name);
}

/* libdw would read the whole symbol table for each address. NULL if the module cannot be used. */
static struct module *load_module(const struct cs_frame *frame)
{
    Dwfl_Module *handle = open_module(frame);
    struct module *module = handle ? calloc(1, sizeof *module) : NULL;
    if (!module)
        return NULL;
    module->handle = handle;
    for (int i = 1, count = dwfl_module_getsymtab(handle); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr start;
        const char *name = dwfl_module_getsym_info(handle, i, &symbol, &start, NULL, NULL, NULL);
        if (!name || !symbol.st_size || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        const int binding = GELF_ST_BIND(symbol.st_info);
        (void)CS_PUSH(module->functions,
                      (struct function){start, symbol.st_size, name,
                                        (binding == STB_GLOBAL) + (binding != STB_LOCAL)});
    }
    CS_SORT(module->functions, compare_functions);
    return module;
}

/* In a stripped file the nearest symbol may belong to another function: that gives NULL. */
static const char *symbol_at(const struct module *module, uint64_t address)
{
    size_t below = 0;
    for (size_t above = module->functions.count; below < above;) {
        const size_t middle = (below + above) / 2;
        if (module->functions.at[middle].start <= address)
            below = middle + 1;
        else
            above = middle;
    }
    const struct function *nearest = below ? &module->functions.at[below - 1] : NULL;
    return nearest && address - nearest->start < nearest->size ? nearest->name : NULL;
}

/* Clang writes no table of address ranges, and libdw before 0.191 finds nothing without one. */
static Dwarf_Die *find_unit(Dwfl_Module *module, Dwarf_Addr address, Dwarf_Addr *bias)
{
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, bias);
    if (unit && dwarf_haspc(unit, address - *bias) > 0)
        return unit;
    for (unit = NULL; (unit = dwfl_module_nextcu(module, unit, bias));)
        if (dwarf_haspc(unit, address - *bias) > 0)
            break;
    return unit;
}

static bool is_mangled(const char *name)
{
    return name && strncmp(name, "_Z", 2) == 0;
}

/* Finds the innermost function at the address, inlined or not. dwarf_getscopes() would miss
 * Fortran's contained procedures, whose code lies outside that of their host. */
static bool find_function(Dwarf_Die *scope, Dwarf_Addr address, unsigned depth, Dwarf_Die *found)
{
    enum { MOST_DEPTH = 256 };
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end && depth < MOST_DEPTH;
         end = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        if (find_function(&child, address, depth + 1, found))
            return true;
        if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
            dwarf_haspc(&child, address) > 0) {
            *found = child;
            return true;
        }
    }
    return false;
}

/* The function that the source line belongs to. Only a C++ symbol says more than the source's own
 * name: it has the namespace and the class. */
static const char *source_function(Dwarf_Die *unit, Dwarf_Addr address, const char *symbol)
{
    Dwarf_Die function;
    Dwarf_Attribute attribute;
    if (!find_function(unit, address, 0, &function))
        return symbol;
    if (dwarf_tag(&function) == DW_TAG_inlined_subroutine)
        symbol = dwarf_formstring(dwarf_attr_integrate(&function, DW_AT_linkage_name, &attribute));
    return is_mangled(symbol) || !dwarf_diename(&function) ? symbol : dwarf_diename(&function);
}

/* A C++ name without its parameters, to be freed; NULL for any other name. */
static char *demangle(const char *name)
{
    static char *(*function)(const char *, char *, size_t *, int *);
    if (!is_mangled(name))
        return NULL;
    void *library = function ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY);
    if (library)
        *(void **)&function = dlsym(library, "__cxa_demangle");
    int status;
    char *plain = function ? function(name, NULL, NULL, &status) : NULL;
    char *at = plain ? strrchr(plain, ')') : NULL;
    for (int depth = 0; at && at > plain; at--) {
        depth += (*at == ')') - (*at == '(');
        if (depth == 0) {
            *at = '\0';
            break;
        }
    }
    return plain;
}

static void answer(const struct module *module, struct cs_frame frame, struct cs_buf *out)
{
    const Dwarf_Addr call = frame.offset - 1; /* the return address may be on the next line */
    const char *name = symbol_at(module, call);
    Dwarf_Addr bias;
    Dwarf_Die *unit = find_unit(module->handle, call, &bias);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, call - bias) : NULL;
    name = unit ? source_function(unit, call - bias, name) : name;
    char *plain = demangle(name);
    int number = 0;
    frame.function = plain ? plain : name;
    frame.file = line && dwarf_lineno(line, &number) == 0 ? dwarf_linesrc(line, NULL, NULL) : NULL;
    frame.line = (uint32_t)number;
    cs_site_put(out, &frame, 1);
    free(plain);
}

int main(void)
{
    static struct cs_buf questions, out;
    static struct cs_defs asked;
    static struct cs_map modules;
    struct cs_error err;
    if (cs_read_file("/dev/stdin", INT32_MAX, &questions, &err) < 0)
        return 1;
    for (struct cs_cursor in = cs_cursor_of(&questions); cs_left(&in);)
        cs_defs_get_site(&asked, &in);
    CS_EACH (frame, asked.frames) {
        const uint64_t key = cs_hash_text(frame->module, cs_hash_text(frame->build_id, 0));
        const uint64_t *module = cs_map_find(&modules, key);
        module = module ? module : cs_map_add(&modules, key, (uintptr_t)load_module(frame));
        out.count = 0;
        if (module && *module)
            answer((const struct module *)(uintptr_t)*module, *frame, &out);
        /* One by one, so that a crash on bad debug information loses only the rest. */
        if (out.count && (fwrite(out.at, out.count, 1, stdout) != 1 || fflush(stdout) != 0))
            return 1;
    }
    return 0;
}
