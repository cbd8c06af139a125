#include "libtrace/preload/preload.h"

#include "formats/base/file.h"
#include "formats/base/text.h"
#include "formats/folder/claim.h"
#include "formats/runtime/descriptor.h"
#include "formats/runtime/launch.h"
#include "formats/runtime/settings.h"
#include "formats/runtime/stack.h"
#include "libtrace/core.h"
#include "libtrace/preload/bypass.h"
#include "libtrace/preload/redirect.h"
#include "libtrace/preload/signals.h"

#include <dlfcn.h>
#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

static _Atomic(const struct cs_core *) core;
static atomic_bool explained; /* why nothing is captured has been said */
static pid_t loaded_in;
static struct cs_descriptor first_stderr;
static size_t modules_at_start; /* these are in the global scope, and are never unloaded */
static char *own_path;          /* set at the start if LD_PRELOAD has a relative one */

static bool saw_init(void)
{
    return core && core->saw_init();
}

/* The caller's stack may be a fiber's. It is used only when there is no memory for ours. */
static void run_aside(void (*work)(void *data), void *data)
{
    const int saved_errno = errno;
    if (!cs_stack_run(work, data))
        work(data);
    errno = saved_errno;
}

static CS_PRINTF(1, 2) void explain(const char *format, ...)
{
    struct cs_buf reason = {0};
    va_list list;
    va_start(list, format);
    cs_buf_vprintf(&reason, format, list);
    va_end(list);
    if (!explained && cs_launch().rank == 0)
        cs_note("nothing was captured: %s", cs_buf_text(&reason));
    explained = true;
    cs_buf_free(&reason);
}

struct lookup {
    const char *symbol;
    void *found;
    bool ambiguous; /* several plugins have it, and only the loader knows which is global */
};

static void look_behind_us(struct cs_modules *modules, void *data)
{
    struct lookup *lookup = data;
    const struct cs_module *first = cs_next_definer(modules, modules->all.at, lookup->symbol);
    if (!first)
        return;
    lookup->found = cs_module_find(first, lookup->symbol);
    if (first >= modules->all.at + modules_at_start) {
        cs_modules_pin(modules, first);
        lookup->ambiguous = cs_next_definer(modules, first + 1, lookup->symbol);
    }
}

static void pin_holder(struct cs_modules *modules, void *address)
{
    const struct cs_module *holder = cs_modules_at(modules, address);
    if (holder)
        cs_modules_pin(modules, holder);
}

/* Like dlsym(RTLD_NEXT), but also in an MPI that a plugin brought in with RTLD_LOCAL. What it finds
 * outlives the plugin. */
static void *find(const char *symbol)
{
    struct lookup lookup = {.symbol = symbol};
    cs_modules_visit(look_behind_us, &lookup);
    if (!lookup.ambiguous)
        return lookup.found;
    void *global = dlsym(RTLD_NEXT, symbol);
    dlerror();
    cs_modules_visit(pin_holder, global);
    return global ? global : lookup.found;
}

/* Every Fortran program and plugin has its own copy of MPI's common blocks. This takes the one that
 * the loader gave to MPI's libraries, in whichever spelling they have. */
static void look_as_mpi(struct cs_modules *modules, void *data)
{
    struct lookup *lookup = data;
    const struct cs_spelling wanted = cs_usual_spelling(lookup->symbol);
    for (size_t i = modules->all.count; i-- > 0;) {
        const struct cs_module *library = &modules->all.at[i];
        void *own = cs_module_is_mpi(library) ? cs_module_find(library, lookup->symbol) : NULL;
        lookup->found = own ? own : lookup->found;
    }
    CS_EACH (library, modules->all) {
        struct cs_reference reference = {0};
        for (const bool is_mpi = cs_module_is_mpi(library);
             is_mpi && cs_module_next_reference(library, &reference);)
            if (ELF64_ST_TYPE(reference.symbol->st_info) != STT_FUNC &&
                strcmp(cs_usual_spelling(reference.name).text, wanted.text) == 0) {
                lookup->found = *reference.slot;
                return;
            }
    }
}

static void *find_for_fortran(const char *symbol)
{
    struct lookup lookup = {.symbol = symbol};
    cs_modules_visit(look_as_mpi, &lookup);
    return lookup.found;
}

struct question {
    bool (*matters)(enum cs_op op);
    const char *cause;
};

static void search_everywhere(struct cs_modules *modules, void *data)
{
    struct question *question = data;
    cs_bypass_search(modules, modules->all.at);
    for (enum cs_op op = 0; op < CS_OPS && !question->cause; op++)
        question->cause = question->matters(op) ? cs_bypass_cause(op) : NULL;
}

static void answer(void *question)
{
    cs_modules_visit(search_everywhere, question);
}

static const char *why_missed(bool (*matters)(enum cs_op op))
{
    struct question question = {.matters = matters};
    run_aside(answer, &question);
    return question.cause;
}

static bool has_stderr(void)
{
    return cs_descriptor_is_ours(&first_stderr);
}

static const struct cs_preload services = {find_for_fortran, why_missed, has_stderr,
                                           cs_catch_faults, cs_admit_faults};

static const char *path_of(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) ? info.dli_fname : NULL;
}

static bool is_our_mpi(const void *init)
{
    void *library = dlopen(cs_mpi_soname, RTLD_LAZY | RTLD_NOLOAD);
    return init && library && init == dlsym(library, "PMPI_Init");
}

static const struct cs_core *load_core(void)
{
    const void *init = find("PMPI_Init");
    if (!is_our_mpi(init)) {
        explain("this collscope was built for the MPI in %s, but the program uses %s; build one "
                "for it with 'make MPICC=... BUILD=...'",
                cs_mpi_soname, cs_base_name(path_of(init) ?: "one without PMPI"));
        return NULL;
    }
    const char *self = own_path ? own_path : path_of(&core);
    char path[PATH_MAX];
    if (!self || !realpath(self, path)) {
        explain("the preloaded library cannot find its own folder; give LD_PRELOAD a full path");
        return NULL;
    }
    const int folder = (int)(cs_base_name(path) - path);
    void *library = dlopen(cs_path("%.*scollscope/core.so", folder, path).text, RTLD_NOW);
    const struct cs_core *loaded = library ? dlsym(library, "cs_core") : NULL;
    if (!loaded)
        explain("%s", dlerror());
    return loaded;
}

struct binding {
    size_t index;
    void *next, *target;
    bool required; /* the entry point must exist, even if it leads nowhere */
};

/* A plugin may have brought MPI in since the start. After MPI_Init it is too late: a reference that
 * leads past us must stay, as the sign that calls were missed. */
static void redirect_for(struct cs_modules *modules, void *data)
{
    struct binding *binding = data;
    if (!saw_init())
        cs_redirect(modules);
    binding->next = cs_originals[binding->index];
}

static void ask_if_required(struct cs_modules *modules, void *data)
{
    struct binding *binding = data;
    binding->required = cs_is_required(modules, cs_entry_points[binding->index].symbol);
}

static int do_nothing(void)
{
    return 0;
}

/* No library has the function. A program that tested for it, by a weak reference that we were too
 * late to clear, would have left the call out. */
static void bind_to_nothing(struct binding *binding)
{
    cs_modules_visit(ask_if_required, binding);
    if (binding->required) {
        cs_note("the program calls %s, which none of its libraries has",
                cs_entry_points[binding->index].symbol);
        _exit(127); /* as the loader would have done */
    }
    binding->target = do_nothing;
}

/* No lock is held around the loader, which has its own; loading twice gives the same core. */
static void bind_entry(void *data)
{
    struct binding *binding = data;
    const char *symbol = cs_entry_points[binding->index].symbol;
    cs_modules_visit(redirect_for, binding);
    if (!binding->next && !(binding->next = find(symbol))) {
        bind_to_nothing(binding);
        return;
    }
    if (!core && !explained) {
        core = load_core();
        dlerror();
    }
    binding->target =
        core ? core->bind(binding->index, symbol, binding->next, &services) : binding->next;
    atomic_store_explicit(&cs_targets[binding->index], binding->target, memory_order_release);
}

void *cs_bind(size_t index)
{
    struct binding binding = {.index = index};
    run_aside(bind_entry, &binding);
    return binding.target;
}

static atomic_bool has_mpi;

static void decide_lookup(struct cs_modules *modules, void *data)
{
    struct binding *binding = data;
    const char *symbol = cs_entry_points[binding->index].symbol;
    has_mpi = cs_next_definer(modules, modules->all.at, "MPI_Init");
    binding->required = has_mpi || cs_next_definer(modules, modules->all.at, symbol) ||
                        cs_is_required(modules, symbol);
}

static void look_up(void *binding)
{
    cs_modules_visit(decide_lookup, binding);
}

/* When the loader relocates a plugin, it has mapped all the plugin's libraries. */
void *cs_resolve(size_t index)
{
    struct binding binding = {.index = index, .required = true};
    if (!has_mpi)
        run_aside(look_up, &binding);
    return binding.required ? cs_entry_points[index].address : NULL;
}

/* The libraries that a plugin brought in come after it, and may go with it. */
static void search_plugin(struct cs_modules *modules, void *handle)
{
    const struct cs_module *plugin = cs_modules_at(modules, ((struct link_map *)handle)->l_ld);
    if (plugin)
        cs_bypass_search(modules, plugin);
}

static _Atomic(void *) next_dlclose;

static void prepare_dlclose(void *handle)
{
    if (!next_dlclose)
        next_dlclose = dlsym(RTLD_NEXT, "dlclose");
    if (handle && saw_init())
        cs_modules_visit(search_plugin, handle);
}

/* The last chance to see where a plugin's calls went. */
__attribute__((visibility("default"))) int dlclose(void *handle)
{
    run_aside(prepare_dlclose, handle);
    return ((int (*)(void *))(void *)next_dlclose)(handle);
}

/* AddressSanitizer's shared runtime refuses to start unless it is the first library, for fear that
 * an earlier one has malloc(). It asks this function for its defaults, before it can check memory.
 */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */
const char *__asan_default_options(void);
__attribute__((visibility("default"), no_sanitize("address"))) const char *
__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void meet_modules(struct cs_modules *modules, CS_UNUSED void *data)
{
    modules_at_start = modules->all.count;
    if (modules->self->path[0] != '/')
        own_path = realpath(modules->self->path, NULL);
    cs_clear_weak_references(modules);
    cs_make_exports_indirect(modules);
    cs_redirect(modules);
}

__attribute__((constructor)) static void start(void)
{
    const int saved_errno = errno;
    loaded_in = getpid();
    first_stderr = cs_descriptor_of(STDERR_FILENO);
    cs_may_note = has_stderr;
    cs_modules_visit(meet_modules, NULL);
    errno = saved_errno;
}

/* A script that `run` started leaves the capturing to its children. */
static bool children_may_have_captured(void)
{
    const char *output = getenv(CS_OUTPUT_VARIABLE);
    struct rusage usage;
    if (getrusage(RUSAGE_CHILDREN, &usage) < 0 || !usage.ru_minflt)
        return false;
    return !output || cs_exists(cs_path("%s/" CS_ANCHOR_NAME, output).text) ||
           cs_exists(cs_path("%s/" CS_JOURNAL_NAME, output).text);
}

static void explain_silence(CS_UNUSED void *data)
{
    int (*initialized)(int *) = NULL;
    int started = 0;
    *(void **)&initialized = find("PMPI_Initialized");
    if (initialized)
        initialized(&started);
    if (started)
        explain("MPI was started past collscope, such as by another PMPI tool that was preloaded "
                "first, or by a program that looks up MPI's functions in the library itself");
    else if (core)
        explain("the program never called MPI_Init; MPI sessions alone are not traced");
    else if (cs_env_number(CS_RUN_PID_VARIABLE) == loaded_in && !children_may_have_captured())
        explain("the program never called MPI_Init in a shared MPI library");
}

__attribute__((destructor)) static void end(void)
{
    if (getpid() == loaded_in && !saw_init())
        run_aside(explain_silence, NULL);
}
