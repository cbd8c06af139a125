#include "libtrace/preload/bypass.h"

#include "libtrace/preload/preload.h"
#include "libtrace/preload/redirect.h"

#include <stdio.h>
#include <strings.h>

static struct cs_buf causes[CS_OPS];

const char *cs_bypass_cause(enum cs_op op)
{
    return causes[op].count ? cs_buf_text(&causes[op]) : NULL;
}

/* Whether a word of a symbol names a binding: "c", "large", "f", "fts", "f08", "f08ts", or none. */
static bool is_binding_suffix(const char *word)
{
    if (*word == 'f' || *word == 'F') {
        const char *rest = word + 1 + strspn(word + 1, "0123456789");
        return !*rest || strcasecmp(rest, "ts") == 0;
    }
    return !*word || strcasecmp(word, "c") == 0 || strcasecmp(word, "large") == 0;
}

/* The operation of a symbol in any binding and spelling, or CS_OPS. */
static enum cs_op op_of(const char *symbol)
{
    struct cs_spelling name = cs_usual_spelling(symbol);
    for (char *last; (last = strrchr(name.text, '_')) && is_binding_suffix(last + 1);)
        *last = '\0';
    return cs_op_find(name.text);
}

/* MPICH's Fortran functions call the C ones, where we see them. Those of mpi_f08 do so only if they
 * have a buffer, which their names tell by "ts". */
static bool reaches_c_binding(const struct cs_module *library, const char *symbol, enum cs_op op)
{
    const char *function = cs_ops[op].function;
    return cs_module_imports(library, function, strlen(function) + 1) &&
           (!strcasestr(symbol, "_f08") || strcasestr(symbol, "_f08ts"));
}

static void search_references(const struct cs_modules *modules, const struct cs_module *module)
{
    if (!cs_module_imports(module, "mpi", strlen("mpi")) || cs_module_is_mpi(module))
        return;
    for (struct cs_reference reference = {0}; cs_module_next_reference(module, &reference);) {
        const struct cs_module *library = cs_modules_at(modules, *reference.slot);
        const enum cs_op op = library && cs_module_is_mpi(library) ? op_of(reference.name) : CS_OPS;
        if (op != CS_OPS && !causes[op].count && !reaches_c_binding(library, reference.name, op))
            cs_buf_printf(&causes[op], "%s calls %s in %s directly, past collscope",
                          cs_module_name(module), reference.name, cs_module_name(library));
    }
}

/* Whether a function that comes before our entry point keeps its calls from us. One whose module
 * does not import the PMPI function may look that up, or the next MPI function, which is ours. It
 * does the latter if a call has reached us, or if it has MPI_Init, which did. */
static bool hides(const struct cs_module *tool, size_t index)
{
    char twin[64];
    const int length =
        snprintf(twin, sizeof twin, "P%s", cs_ops[cs_entry_points[index].op].function);
    return cs_module_imports(tool, twin, (size_t)length) ||
           (cs_entry_points[index].resolver && !cs_targets[index] &&
            !cs_module_find(tool, "MPI_Init"));
}

static void search_definitions(const struct cs_module *module)
{
    for (size_t i = 0; i < cs_entry_point_count; i++) {
        const struct cs_entry_point *entry = &cs_entry_points[i];
        if (!causes[entry->op].count && cs_module_find(module, entry->symbol) && hides(module, i))
            cs_buf_printf(&causes[entry->op],
                          "%s defines %s ahead of collscope, and the calls that it hands straight "
                          "to PMPI are not captured",
                          cs_module_name(module), entry->symbol);
    }
}

void cs_bypass_search(const struct cs_modules *modules, const struct cs_module *from)
{
    for (; from < modules->all.at + modules->all.count; from++) {
        search_references(modules, from);
        if (from < modules->self && !cs_module_is_mpi(from))
            search_definitions(from);
    }
}
