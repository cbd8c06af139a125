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

/* The function that the source line belongs to, if the compiler inlined it; else NULL. */
static const char *inlined_function(Dwfl_Module *module, Dwarf_Addr address)
{
    Dwarf_Addr bias;
    Dwarf_Die *unit = dwfl_module_addrdie(module, address, &bias), *scopes = NULL;
    const char *name = NULL;
    const int count = unit ? dwarf_getscopes(unit, address - bias, &scopes) : 0;
    for (int i = 0; i < count && !name && dwarf_tag(&scopes[i]) != DW_TAG_subprogram; i++) {
        Dwarf_Attribute attribute;
        if (dwarf_tag(&scopes[i]) != DW_TAG_inlined_subroutine)
            continue;
        name = dwarf_formstring(dwarf_attr_integrate(&scopes[i], DW_AT_linkage_name, &attribute));
        name = name ? name : dwarf_diename(&scopes[i]);
    }
    free(scopes);
    return name;
}

/* A C++ name without its parameters, to be freed; NULL for any other name. */
static char *demangle(const char *name)
{
    static char *(*function)(const char *, char *, size_t *, int *);
    if (strncmp(name, "_Z", 2) != 0)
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

static void answer(Dwfl_Module *module, struct cs_frame frame, struct cs_buf *out)
{
    const Dwarf_Addr call = frame.offset - 1; /* the return address may be on the next line */
    GElf_Off inside;
    GElf_Sym symbol;
    const char *name = inlined_function(module, call);
    /* In a stripped file, the nearest symbol may belong to another function. */
    if (!name && (name = dwfl_module_addrinfo(module, call, &inside, &symbol, NULL, NULL, NULL)) &&
        inside >= symbol.st_size)
        name = NULL;
    char *plain = name ? demangle(name) : NULL;
    int number = 0;
    Dwfl_Line *line = dwfl_module_getsrc(module, call);
    frame.function = plain ? plain : name;
    frame.file = line ? dwfl_lineinfo(line, NULL, &number, NULL, NULL, NULL) : NULL;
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
        module = module ? module : cs_map_add(&modules, key, (uintptr_t)open_module(frame));
        out.count = 0;
        if (module && *module)
            answer((Dwfl_Module *)(uintptr_t)*module, *frame, &out);
        /* One by one, so that a crash on bad debug information loses only the rest. */
        if (out.count && (fwrite(out.at, out.count, 1, stdout) != 1 || fflush(stdout) != 0))
            return 1;
    }
    return 0;
}
