/* Writes the wrappers ("core") or the entry points that lead to them ("preload"), for every call
 * of formats/calls.def that the MPI library at hand has. */
#include "formats/base/text.h"
#include "formats/ops.h"

#include <ctype.h>
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const struct kind {
    const char *name, *type, *large_type, *in_c, *in_fortran;
} kinds[] = {
#define PARAM(name, ...) {#name, __VA_ARGS__},
#include "libtrace/generate/params.def"
};

/* The functions cs_ROLE_before() and cs_ROLE_after() of libtrace/call.h. */
static const char *const roles[] = {
    [CS_ROLE_COLLECTIVE] = "collective",
    [CS_ROLE_INIT] = "init",
    [CS_ROLE_FINALIZE] = "control",
    [CS_ROLE_PCONTROL] = "control",
    [CS_ROLE_DERIVE] = "constructor",
    [CS_ROLE_ASSEMBLE] = "constructor",
    [CS_ROLE_NAME] = "naming",
    [CS_ROLE_START] = "start",
    [CS_ROLE_COMPLETE] = "complete",
    [CS_ROLE_RELEASE] = "complete",
    [CS_ROLE_P2P] = "p2p",
};

enum binding {
    C,
    LARGE,
    FORTRAN,
    F08,
    F08_ARRAYS, /* MPICH's, which take array descriptors and then call the C binding */
};

struct entry {
    char symbol[80];
    enum cs_op op;
    enum binding binding;
    const struct kind *params[16];
    size_t count;
    size_t hidden; /* further arguments: Fortran's error code and text lengths, or a C "..." */
};

/* Other tools give MPI_Pcontrol more arguments, such as a region's name. */
enum { PCONTROL_EXTRAS = 4 };

static struct entry entries[6 * CS_OPS];
static size_t entry_count;

static const struct kind *find_kind(const char *name)
{
    for (size_t i = 0; i < CS_COUNT(kinds); i++)
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
    fprintf(stderr, "calls.def: unknown parameter kind '%s'\n", name);
    exit(1);
}

static void add_entry(enum cs_op op, enum binding binding, const char *name, const char *suffix)
{
    const bool fortran = binding >= FORTRAN;
    struct entry *entry = &entries[entry_count++];
    *entry = (struct entry){.op = op, .binding = binding, .hidden = fortran};
    if (op == CS_OP_pcontrol)
        entry->hidden = PCONTROL_EXTRAS;
    snprintf(entry->symbol, sizeof entry->symbol, "%s%s", name, suffix);
    for (char *c = entry->symbol; fortran && *c; c++)
        *c = (char)tolower((unsigned char)*c);
    char word[32];
    for (const char *at = cs_ops[op].parameters; cs_scan_item(&at, word, sizeof word);) {
        entry->hidden += fortran && strcmp(word, "text") == 0;
        if (!fortran || strncmp(word, "arg", 3) != 0)
            entry->params[entry->count++] = find_kind(word);
    }
}

static bool library_has(const char *name, const char *suffix)
{
    char symbol[96];
    snprintf(symbol, sizeof symbol, "P%s%s", name, suffix);
    return dlsym(RTLD_DEFAULT, symbol);
}

static void add_bindings(enum cs_op op, const char *name)
{
    if (!library_has(name, ""))
        return;
    add_entry(op, C, name, "");
    if (library_has(name, "_c"))
        add_entry(op, LARGE, name, "_c");
    add_entry(op, FORTRAN, name, "_");
#ifdef MPICH
    if (strstr(cs_ops[op].parameters, "buf")) {
        add_entry(op, F08_ARRAYS, name, "_f08ts_");
        add_entry(op, F08_ARRAYS, name, "_f08ts_large_");
        return;
    }
#endif
    add_entry(op, F08, name, "_f08_");
}

static void print_parameters(const struct entry *entry)
{
    for (size_t i = 0; i < entry->count; i++) {
        const struct kind *kind = entry->params[i];
        const bool large = entry->binding == LARGE && kind->large_type;
        printf("%s p%zu, ",
               entry->binding >= FORTRAN ? "MPI_Fint *"
               : large                   ? kind->large_type
                                         : kind->type,
               i);
    }
    for (size_t i = 0; i < entry->hidden; i++)
        printf("MPI_Fint *p%zu, ", entry->count + i);
}

/* With `watched`, statuses go where the handler wants them. */
static void print_arguments(const struct entry *entry, bool watched)
{
    for (size_t i = 0; i < entry->count + entry->hidden; i++) {
        printf("%s", i ? ", " : "");
        if (watched && i < entry->count && strstr(entry->params[i]->name, "status"))
            printf("c.statuses");
        else
            printf("p%zu", i);
    }
}

static void print_call(const struct entry *entry, bool watched)
{
    printf("next(");
    print_arguments(entry, watched);
    printf(");\n");
}

static void print_assignments(const struct entry *entry)
{
    for (size_t i = 0; i < entry->count; i++) {
        const struct kind *kind = entry->params[i];
        const char *code =
            entry->binding >= FORTRAN && kind->in_fortran ? kind->in_fortran : kind->in_c;
        for (const char *at = code; *at; at++) {
            printf("%s", at == code ? "    " : "");
            if (*at == '$')
                printf("p%zu", i);
            else
                putchar(*at);
        }
        printf("%s", *code ? "\n" : "");
    }
}

static void print_opening(const struct entry *entry, const char *prefix, size_t index)
{
    const bool fortran = entry->binding >= FORTRAN;
    printf("static %s %s_%s(", fortran ? "void" : "int", prefix, entry->symbol);
    print_parameters(entry);
    printf("void *caller)\n{\n");
    if (!fortran) {
        printf("    __typeof__(P%s) *const next = cs_next[%zu];\n", entry->symbol, index);
        return;
    }
    printf("    void (*const next)(");
    for (size_t i = 0; i < entry->count + entry->hidden; i++)
        printf("%sMPI_Fint *", i ? ", " : "");
    printf(") = cs_next[%zu];\n", index);
}

static void print_forwarder(const struct entry *entry)
{
    printf("    cs_forwarded_caller = caller;\n    ");
    print_call(entry, false);
    printf("    cs_forwarded_caller = NULL;\n}\n");
}

/* Hands the call on, to MPI or to the full wrapper, and returns. */
static void print_pass(const struct entry *entry, bool to_full)
{
    printf(" {\n        %s%s%s(", entry->binding >= FORTRAN ? "" : "return ",
           to_full ? "full_" : "next", to_full ? entry->symbol : "");
    print_arguments(entry, false);
    printf("%s);\n%s    }\n", to_full ? ", caller" : "",
           entry->binding >= FORTRAN ? "        return;\n" : "");
}

static void print_gathering(const struct entry *entry)
{
    const struct cs_op_info *op = &cs_ops[entry->op];
    static const char *const bindings[] = {"CS_C", "CS_C", "CS_FORTRAN", "CS_F08", "CS_F08"};
    printf("    if (!cs_is_watched(CS_OP_%s))", op->name);
    print_pass(entry, false);
    printf("    struct cs_call c;\n    cs_call_clear(&c, CS_OP_%s, %d, %s, caller);\n", op->name,
           op->role, bindings[entry->binding]);
    print_assignments(entry);
}

/* Makes the real call, which sets `result`. */
static void print_watched_call(const struct entry *entry)
{
    if (entry->binding < FORTRAN) {
        printf("    const int result = ");
        print_call(entry, true);
        return;
    }
    /* mpi_f08 may leave the error code out, and MPI_Pcontrol has none. */
    const bool coded = cs_ops[entry->op].role != CS_ROLE_PCONTROL;
    printf("    MPI_Fint result = MPI_SUCCESS;\n");
    if (coded)
        printf("    p%zu = p%zu ? p%zu : &result;\n", entry->count, entry->count, entry->count);
    printf("    ");
    print_call(entry, true);
    if (coded)
        printf("    result = *p%zu;\n", entry->count);
}

static void print_closing(const struct entry *entry)
{
    printf("%s}\n", entry->binding < FORTRAN ? "    return result;\n" : "");
}

static void print_wrapper(const struct entry *entry)
{
    const char *role = roles[cs_ops[entry->op].role];
    print_gathering(entry);
    printf("    if (!cs_%s_before(&c))", role);
    print_pass(entry, false);
    print_watched_call(entry);
    printf("    cs_%s_after(&c, result);\n", role);
    print_closing(entry);
}

/* Stands before a collective's full wrapper: see libtrace/memo.h. */
static void print_shortcut(const struct entry *entry)
{
    const int traits = cs_ops[entry->op].traits;
    print_gathering(entry);
    printf("    struct cs_call *const kept = cs_memo_repeat(&c, %d);\n    if (!kept)", traits);
    print_pass(entry, true);
    print_watched_call(entry);
    printf("    cs_memo_after(kept, %d, result);\n", traits);
    print_closing(entry);
}

static void print_entry(const struct entry *entry, size_t index)
{
    const bool shortcut = cs_op_is_collective(entry->op) && entry->binding != F08_ARRAYS &&
                          !(cs_ops[entry->op].traits & CS_PERSISTENT);
    printf("\n%s", shortcut ? "__attribute__((noinline))\n" : "");
    print_opening(entry, shortcut ? "full" : "wrap", index);
    (entry->binding == F08_ARRAYS ? print_forwarder : print_wrapper)(entry);
    if (shortcut) {
        printf("\n");
        print_opening(entry, "wrap", index);
        print_shortcut(entry);
    }
}

static void print_core(void)
{
    printf("#include \"libtrace/fortran.h\"\n#include \"libtrace/memo.h\"\n\n"
           "#ifdef OPEN_MPI\n#include <mpi-ext.h>\n#endif\n\nvoid *cs_next[%zu];\n",
           entry_count);
    for (size_t i = 0; i < entry_count; i++)
        print_entry(&entries[i], i);
    printf("\nvoid *const cs_wrappers[] = {\n");
    for (size_t i = 0; i < entry_count; i++)
        printf("    wrap_%s,\n", entries[i].symbol);
    printf("};\n");
}

static void print_preload(void)
{
    Dl_info library;
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &library);
    printf("#include \"libtrace/preload/preload.h\"\n\nconst char cs_mpi_soname[] = \"%s\";\n"
           "_Atomic(void *) cs_targets[%zu];\n",
           cs_base_name(library.dli_fname), entry_count);
    for (size_t i = 0; i < entry_count; i++) {
        const size_t count = entries[i].count + entries[i].hidden;
        printf("\nCS_ENTRY(%zu, %s, (%s", i, entries[i].symbol, count ? "" : "void");
        for (size_t k = 0; k < count; k++)
            printf("%scs_word p%zu", k ? ", " : "", k);
        printf("), (");
        for (size_t k = 0; k < count; k++)
            printf("cs_word, ");
        printf("void *), (");
        for (size_t k = 0; k < count; k++)
            printf("p%zu, ", k);
        printf("__builtin_return_address(0)))\n");
    }
    printf("\nconst char cs_symbols[] =");
    for (size_t i = 0; i < entry_count; i++)
        printf("\n    \"%s\\0\"", entries[i].symbol);
    printf(";\n");
}

int main(int argc, char **argv)
{
    int major, minor;
    PMPI_Get_version(&major, &minor);
    for (enum cs_op op = 0; op < CS_OPS; op++) {
        char extension[80];
        snprintf(extension, sizeof extension, "MPIX_%s", cs_ops[op].function + strlen("MPI_"));
        add_bindings(op, cs_ops[op].function);
        add_bindings(op, extension);
    }
    printf("/* Generated from formats/calls.def for an MPI %d.%d library. */\n", major, minor);
    (argc > 1 && strcmp(argv[1], "core") == 0 ? print_core : print_preload)();
    return fflush(stdout) != 0;
}
