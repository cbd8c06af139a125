/* Writes the wrappers ("core") or the entry points that lead to them ("preload"), for every call
 * of formats/model/calls.def. Only those that the MPI library at hand has are exported; the others
 * serve a newer library of the same soname, through libtrace/preload/redirect.h. */
#include "formats/base/text.h"
#include "formats/model/ops.h"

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
    [CS_ROLE_PARTITION] = "partition",
    [CS_ROLE_WINDOW] = "window",
    [CS_ROLE_TRANSFER] = "transfer",
    [CS_ROLE_FILE] = "file",
};

enum binding {
    C,
    FORTRAN,
    F08,
    F08_ARRAYS, /* its buffers come as array descriptors */
};

#if defined MPI_ABI_VERSION && MPI_ABI_VERSION > 0
enum { HAS_FORTRAN = false };
#else
enum { HAS_FORTRAN = true };
#endif

/* MPICH's F08_ARRAYS functions call the C binding, which records the call. Open MPI has them from
 * version 6, and they call PMPI. */
#ifdef OPEN_MPI
enum { ARRAYS_REACH_C = false, HAS_ARRAYS = OMPI_MAJOR_VERSION >= 6 };
#else
enum { ARRAYS_REACH_C = true, HAS_ARRAYS = true };
#endif

struct entry {
    char symbol[80];
    enum cs_op op;
    enum binding binding;
    bool large, exported;
    const struct kind *params[16];
    size_t count;
    size_t hidden; /* further arguments: Fortran's error code and text lengths, or a C "..." */
};

/* Other tools give MPI_Pcontrol more arguments, such as a region's name. */
enum { PCONTROL_EXTRAS = 4 };

static struct entry entries[16 * CS_OPS];
static size_t entry_count;

static const struct kind *find_kind(const char *name)
{
    for (size_t i = 0; i < CS_COUNT(kinds); i++)
        if (strcmp(kinds[i].name, name) == 0)
            return &kinds[i];
    fprintf(stderr, "calls.def: unknown parameter kind '%s'\n", name);
    exit(1);
}

static void add_entry(enum cs_op op, enum binding binding, const char *name, const char *suffix,
                      bool exported)
{
    const bool fortran = binding >= FORTRAN;
    struct entry *entry = &entries[entry_count++];
    *entry = (struct entry){.op = op,
                            .binding = binding,
                            .large = strstr(suffix, "_c") || strstr(suffix, "_large"),
                            .exported = exported,
                            .hidden = fortran};
    if (op == CS_OP_pcontrol)
        entry->hidden = PCONTROL_EXTRAS;
    snprintf(entry->symbol, sizeof entry->symbol, "%s%s", name, suffix);
    for (char *c = entry->symbol; fortran && *c; c++)
        *c = (char)tolower((unsigned char)*c);
    char word[32];
    for (const char *at = cs_ops[op].parameters; cs_scan_item(&at, word, sizeof word);) {
        entry->hidden += fortran && (strcmp(word, "text") == 0 || strcmp(word, "path") == 0);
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
    const bool present = library_has(name, ""), large = library_has(name, "_c");
    const bool has_buffer = strstr(cs_ops[op].parameters, "buf");
    add_entry(op, C, name, "", present);
    const bool allocates = strstr(cs_ops[op].parameters, "base");
    if (has_buffer || allocates)
        add_entry(op, C, name, "_c", large);
    if (!HAS_FORTRAN)
        return;
    add_entry(op, FORTRAN, name, "_", present);
    if (!has_buffer || !ARRAYS_REACH_C)
        add_entry(op, F08, name, "_f08_", present);
    if (allocates) { /* Open MPI's form for a TYPE(C_PTR), and MPICH's for a large unit */
        add_entry(op, FORTRAN, name, "_cptr_", present && !ARRAYS_REACH_C);
        add_entry(op, F08, name, "_c_f08_", large);
        add_entry(op, F08, name, "_f08_large_", large && ARRAYS_REACH_C);
    }
    if (!has_buffer)
        return;
    add_entry(op, F08_ARRAYS, name, "_f08ts_", present && HAS_ARRAYS);
    add_entry(op, F08_ARRAYS, name, "_c_f08ts_", large && HAS_ARRAYS);
    if (ARRAYS_REACH_C) /* as MPICH 4.0 spells the last */
        add_entry(op, F08_ARRAYS, name, "_f08ts_large_", large);
}

static void print_type(const struct entry *entry, size_t i)
{
    const struct kind *kind = i < entry->count ? entry->params[i] : NULL;
    const bool wide = kind && (entry->large || strcmp(kind->name, "long_count") == 0);
    const char *large = wide ? kind->large_type : NULL;
    if (large)
        printf("%s%s", large, entry->binding != C && !strchr(large, '*') ? " *" : "");
    else
        printf("%s", kind && entry->binding == C ? kind->type : "MPI_Fint *");
}

static void print_parameters(const struct entry *entry)
{
    for (size_t i = 0; i < entry->count + entry->hidden; i++) {
        print_type(entry, i);
        printf(" p%zu, ", i);
    }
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
            else if (*at == '#')
                printf("p%zu", entry->count + 1);
            else if (*at == '@')
                printf("cs_fortran_%s", entry->binding == F08_ARRAYS ? "array" : "buffer");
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
    const bool variadic = !fortran && entry->hidden;
    const size_t count = entry->count + (variadic ? 0 : entry->hidden);
    printf("    %s (*const next)(%s", fortran ? "void" : "int", count ? "" : "void");
    for (size_t i = 0; i < count; i++) {
        printf("%s", i ? ", " : "");
        print_type(entry, i);
    }
    printf("%s) = cs_next[%zu];\n", variadic ? ", ..." : "", index);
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
    static const char *const bindings[] = {"CS_C", "CS_FORTRAN", "CS_F08", "CS_F08"};
    printf("    if (!cs_is_watched(CS_OP_%s))", op->name);
    print_pass(entry, false);
    printf("    struct cs_call c;\n    cs_call_clear(&c, CS_OP_%s, %d, %d, %s, caller);\n",
           op->name, op->role, !!(op->traits & CS_POLLS), bindings[entry->binding]);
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
    const struct cs_op_info *op = &cs_ops[entry->op];
    const bool probes = op->role == CS_ROLE_P2P && !(op->traits & (CS_SENDS | CS_RECEIVES));
    const char *role = probes ? "probe" : roles[op->role];
    print_gathering(entry);
    printf("    if (!cs_%s_before(&c))", role);
    print_pass(entry, false);
    print_watched_call(entry);
    printf("    cs_%s_after(&c, result);\n", role);
    print_closing(entry);
}

/* Stands before a collective's full wrapper: see libtrace/call_cache.h. */
static void print_shortcut(const struct entry *entry)
{
    const int traits = cs_ops[entry->op].traits;
    print_gathering(entry);
    printf("    struct cs_call *const kept = cs_call_cache_repeat(&c, %d);\n    if (!kept)",
           traits);
    print_pass(entry, true);
    print_watched_call(entry);
    printf("    cs_call_cache_after(kept, %d, result);\n", traits);
    print_closing(entry);
}

static void print_entry(const struct entry *entry, size_t index)
{
    const bool forwards = entry->binding == F08_ARRAYS && ARRAYS_REACH_C;
    const bool shortcut = cs_op_is_collective(entry->op) && entry->exported && !forwards &&
                          !(cs_ops[entry->op].traits & CS_PERSISTENT);
    printf("\n%s", shortcut ? "__attribute__((noinline))\n" : "");
    print_opening(entry, shortcut ? "full" : "wrap", index);
    (forwards ? print_forwarder : print_wrapper)(entry);
    if (shortcut) {
        printf("\n");
        print_opening(entry, "wrap", index);
        print_shortcut(entry);
    }
}

static void print_core(void)
{
    printf("#include \"libtrace/fortran.h\"\n#include \"libtrace/call_cache.h\"\n\n"
           "void *cs_next[%zu];\n",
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
           "_Atomic(void *) cs_targets[%zu];\nvoid *cs_originals[%zu];\n"
           "const size_t cs_entry_point_count = %zu;\n",
           cs_base_name(library.dli_fname), entry_count, entry_count, entry_count);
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
        if (entries[i].exported)
            printf("CS_EXPORT(%zu, %s);\n", i, entries[i].symbol);
    }
    printf("\nconst struct cs_entry_point cs_entry_points[] = {\n");
    for (const struct entry *entry = entries; entry < entries + entry_count; entry++)
        printf("    {\"%s\", enter_%s, %s%s, %d},\n", entry->symbol, entry->symbol,
               entry->exported ? "resolve_" : "NULL", entry->exported ? entry->symbol : "",
               entry->op);
    printf("};\n");
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const struct entry *)a)->symbol, ((const struct entry *)b)->symbol);
}

int main(int argc, char **argv)
{
    int major, minor;
    PMPI_Get_version(&major, &minor);
    for (enum cs_op op = 0; op < CS_OPS; op++) {
        char extension[80];
        snprintf(extension, sizeof extension, "MPIX_%s", cs_ops[op].function + strlen("MPI_"));
        add_bindings(op, cs_ops[op].function);
        if (library_has(extension, ""))
            add_bindings(op, extension);
    }
    qsort(entries, entry_count, sizeof *entries, compare_entries);
    printf("/* Generated from formats/model/calls.def for an MPI %d.%d library. */\n", major,
           minor);
    (argc > 1 && strcmp(argv[1], "core") == 0 ? print_core : print_preload)();
    return fflush(stdout) != 0;
}
