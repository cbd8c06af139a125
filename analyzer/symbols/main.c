/* The helper that names call sites with libdw: see formats/runtime/symbols.h. */
#include "formats/base/file.h"
#include "formats/base/hash.h"
#include "formats/model/defs.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <unistd.h>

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

/* One address range of a compilation unit or of a function. */
struct scope {
    Dwarf_Addr start, end;
    Dwarf_Die die;
    unsigned depth;
    size_t outer; /* the nearest scope before it that may reach past its start, plus one; or 0 */
};

/* libdw would walk the debug information anew for each address. */
struct scopes {
    struct scope *at;
    size_t count, room;
};

struct module {
    Dwarf_Addr bias;
    struct scopes units;
    struct cs_map scopes_by_unit;
    CS_ARRAY(struct function) functions; /* by address */
};

static int compare_functions(const void *a, const void *b)
{
    const struct function *x = a, *y = b;
    return x->start != y->start             ? CS_ORDER(x->start, y->start)
           : x->precedence != y->precedence ? CS_ORDER(x->precedence, y->precedence)
                                            : strcmp(y->name, x->name);
}

static void add_scope(struct scopes *scopes, Dwarf_Die *die, unsigned depth)
{
    struct scope scope = {.die = *die, .depth = depth};
    Dwarf_Addr base;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &scope.start, &scope.end)) > 0;)
        (void)CS_PUSH(*scopes, scope);
}

/* Of a function that several units define, the linker keeps the first, so that one sorts last. */
static int compare_scopes(const void *a, const void *b)
{
    const struct scope *x = a, *y = b;
    return x->start != y->start   ? CS_ORDER(x->start, y->start)
           : x->depth != y->depth ? CS_ORDER(x->depth, y->depth)
                                  : CS_ORDER((uintptr_t)y->die.addr, (uintptr_t)x->die.addr);
}

/* The last of the first `count` scopes that ends behind the address, plus one; or 0. */
static size_t last_open(const struct scopes *scopes, size_t count, Dwarf_Addr address)
{
    while (count && scopes->at[count - 1].end <= address)
        count = scopes->at[count - 1].outer;
    return count;
}

static void sort_scopes(struct scopes *scopes)
{
    CS_SORT(*scopes, compare_scopes);
    for (size_t i = 0; i < scopes->count; i++)
        scopes->at[i].outer = last_open(scopes, i, scopes->at[i].start);
}

/* How many of the sorted items start at or before the address. An item begins with its start. */
static size_t count_up_to(const void *items, size_t count, size_t size, uint64_t address)
{
    size_t below = 0;
    while (below < count) {
        const size_t middle = (below + count) / 2;
        if (*(const uint64_t *)((const char *)items + middle * size) <= address)
            below = middle + 1;
        else
            count = middle;
    }
    return below;
}

/* The innermost scope at the address, or NULL. */
static Dwarf_Die *scope_at(const struct scopes *scopes, Dwarf_Addr address)
{
    const size_t found = last_open(
        scopes, count_up_to(scopes->at, scopes->count, sizeof *scopes->at, address), address);
    return found ? &scopes->at[found - 1].die : NULL;
}

/* libdw would read the whole symbol table for each address. NULL if the module cannot be used. */
static struct module *load_module(const struct cs_frame *frame)
{
    Dwfl_Module *handle = open_module(frame);
    struct module *module = handle ? calloc(1, sizeof *module) : NULL;
    if (!module)
        return NULL;
    /* Clang writes no table of address ranges, so the units themselves are asked. */
    for (Dwarf_Die *unit = NULL; (unit = dwfl_module_nextcu(handle, unit, &module->bias));)
        add_scope(&module->units, unit, 0);
    sort_scopes(&module->units);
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
    const size_t below = count_up_to(module->functions.at, module->functions.count,
                                     sizeof *module->functions.at, address);
    const struct function *nearest = below ? &module->functions.at[below - 1] : NULL;
    return nearest && address - nearest->start < nearest->size ? nearest->name : NULL;
}

static bool is_mangled(const char *name)
{
    return name && strncmp(name, "_Z", 2) == 0;
}

/* Adds every function, inlined or not. A Fortran procedure that another contains has its code
 * outside that of its host, so no scope is passed over. */
static void add_functions(struct scopes *scopes, Dwarf_Die *parent, unsigned depth)
{
    enum { MOST_DEPTH = 256 };
    Dwarf_Die child;
    for (int end = dwarf_child(parent, &child); !end && depth < MOST_DEPTH;
         end = dwarf_siblingof(&child, &child)) {
        const int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine)
            add_scope(scopes, &child, depth);
        add_functions(scopes, &child, depth + 1);
    }
}

/* The innermost function at the address, or NULL. */
static Dwarf_Die *find_function(struct module *module, Dwarf_Die *unit, Dwarf_Addr address)
{
    uint64_t *known = cs_map_at(&module->scopes_by_unit, (uintptr_t)unit->addr, 0);
    struct scopes *scopes = known ? (struct scopes *)(uintptr_t)*known : NULL;
    if (known && !scopes && (scopes = calloc(1, sizeof *scopes))) {
        *known = (uintptr_t)scopes;
        add_functions(scopes, unit, 0);
        sort_scopes(scopes);
    }
    return scopes ? scope_at(scopes, address) : NULL;
}

/* The name of the function that the source line belongs to. Only a C++ symbol says more than the
 * source's own name: it has the namespace and the class. */
static const char *source_name(Dwarf_Die *function, const char *symbol)
{
    Dwarf_Attribute attribute;
    if (dwarf_tag(function) == DW_TAG_inlined_subroutine)
        symbol = dwarf_formstring(dwarf_attr_integrate(function, DW_AT_linkage_name, &attribute));
    return is_mangled(symbol) || !dwarf_diename(function) ? symbol : dwarf_diename(function);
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

static void answer(struct module *module, struct cs_frame frame, struct cs_buf *out)
{
    const Dwarf_Addr call = frame.offset - 1; /* the return address may be on the next line */
    const char *name = symbol_at(module, call);
    Dwarf_Die *unit = scope_at(&module->units, call - module->bias);
    Dwarf_Line *line = unit ? dwarf_getsrc_die(unit, call - module->bias) : NULL;
    Dwarf_Die *function = unit ? find_function(module, unit, call - module->bias) : NULL;
    name = function ? source_name(function, name) : name;
    char *plain = demangle(name);
    int number = 0;
    frame.function = plain ? plain : name;
    frame.file = line && dwarf_lineno(line, &number) == 0 ? dwarf_linesrc(line, NULL, NULL) : NULL;
    frame.line = (uint32_t)number;
    cs_site_put(out, &frame, 1);
    free(plain);
}

/* Whoever started the helper may be gone, and may have left SIGALRM ignored or blocked. */
static void limit_lifetime(void)
{
    enum { MOST_SECONDS = 60 };
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    signal(SIGALRM, SIG_DFL);
    alarm(MOST_SECONDS);
}

int main(void)
{
    static struct cs_buf questions, out;
    static struct cs_defs asked;
    static struct cs_map modules;
    struct cs_error err;
    limit_lifetime();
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
            answer((struct module *)(uintptr_t)*module, *frame, &out);
        /* One by one, so that a crash on bad debug information loses only the rest. */
        if (out.count && (fwrite(out.at, out.count, 1, stdout) != 1 || fflush(stdout) != 0))
            return 1;
    }
    return 0;
}
