#include "libtrace/preload/preload.h"

#include "formats/base/file.h"
#include "formats/base/launch.h"
#include "formats/base/text.h"
#include "formats/folder.h"
#include "formats/settings.h"
#include "libtrace/core.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <strings.h>
#include <sys/resource.h>
#include <unistd.h>

static const struct cs_core *core;
static bool explained; /* why nothing is captured has been said */
static pid_t loaded_in;

static struct link_map *module_of(const void *address)
{
    Dl_info info;
    struct link_map *module = NULL;
    return address && dladdr1(address, &info, (void **)&module, RTLD_DL_LINKMAP) ? module : NULL;
}

static void *find_in(const char *library, const char *symbol)
{
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    void *found = handle ? dlsym(handle, symbol) : NULL;
    if (handle)
        dlclose(handle);
    return found;
}

static int list_library(struct dl_phdr_info *info, CS_UNUSED size_t size, void *names)
{
    if (info->dlpi_name[0])
        cs_put_text(names, info->dlpi_name);
    return 0;
}

/* Looks in the first library that has `companion`, or depends on one that has. */
static void *find_beside(const char *symbol, const char *companion)
{
    void *found = NULL;
    struct cs_buf names = {0};
    dl_iterate_phdr(list_library, &names);
    for (struct cs_cursor in = cs_cursor_of(&names); !found && cs_left(&in);) {
        const char *library = cs_get_text(&in);
        const void *other = find_in(library, companion);
        if (other && module_of(other) != module_of(&core))
            found = find_in(library, symbol);
    }
    cs_buf_free(&names);
    return found;
}

/* MPI is out of RTLD_NEXT's reach when a plugin brought it in with RTLD_LOCAL. */
static void *find(const char *symbol)
{
    void *found = dlsym(RTLD_NEXT, symbol);
    return found ? found : find_beside(symbol, symbol);
}

/* Every Fortran program and plugin has its own copy of MPI's common blocks. This takes the one that
 * the loader gave to MPI's Fortran library. */
static void *find_for_fortran(const char *symbol)
{
    void *found = dlsym(RTLD_DEFAULT, symbol);
    return found ? found : find_beside(symbol, "pmpi_init_");
}

/* We keep addresses in it, so it must outlive a plugin that brought it in. Returns its handle. */
static void *pin(const struct link_map *module)
{
    return module && module->l_name[0] ? dlopen(module->l_name, RTLD_LAZY | RTLD_NOLOAD) : NULL;
}

/* The module whose definition of an entry point comes before ours, or NULL. */
static const struct link_map *rival_for(void *self, const char *symbol)
{
    const void *first = dlsym(RTLD_DEFAULT, symbol);
    Dl_info info;
    const ElfW(Sym) *entry = NULL;
    if (first == dlsym(self, symbol) || !dladdr1(first, &info, (void **)&entry, RTLD_DL_SYMENT))
        return NULL;
    /* A program at a fixed address has a stub for each function whose address it takes. */
    return entry && entry->st_shndx != SHN_UNDEF ? module_of(first) : NULL;
}

static void warn_of_rivals(void)
{
    void *self = pin(module_of(&core));
    for (const char *symbol = cs_symbols; self && *symbol; symbol += strlen(symbol) + 1) {
        const struct link_map *rival = rival_for(self, symbol);
        if (rival) {
            cs_note("%s defines %s ahead of collscope; the calls that it hands straight to PMPI "
                    "are not captured",
                    rival->l_name[0] ? cs_base_name(rival->l_name) : "the program", symbol);
            return;
        }
    }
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

static const struct cs_core *load_core(void)
{
    const void *init = find("PMPI_Init");
    if (!init || init != find_in(cs_mpi_soname, "PMPI_Init")) {
        const struct link_map *used = module_of(init);
        explain("this collscope was built for the MPI in %s, but the program uses %s; build one "
                "for it with 'make MPICC=... BUILD=...'",
                cs_mpi_soname, used ? cs_base_name(used->l_name) : "one without PMPI");
        return NULL;
    }
    const struct link_map *self = module_of(&core);
    char path[PATH_MAX];
    if (!self || !realpath(self->l_name, path)) {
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

void *cs_bind(size_t index, const char *symbol)
{
    /* No lock is held around the loader, which has its own; loading twice gives the same core. */
    const int saved_errno = errno;
    void *next = find(symbol);
    if (!next) {
        cs_note("the program calls %s, which none of its libraries has", symbol);
        abort(); /* as the loader would have done */
    }
    if (!core && !explained)
        core = load_core();
    if (core && strncasecmp(symbol, "MPI_Init", strlen("MPI_Init")) == 0 && !core->saw_init() &&
        cs_launch().rank == 0)
        warn_of_rivals();
    pin(module_of(next));
    void *target = core ? core->bind(index, symbol, next, find_for_fortran) : next;
    atomic_store_explicit(&cs_targets[index], target, memory_order_release);
    dlerror();
    errno = saved_errno;
    return target;
}

__attribute__((constructor)) static void note_process(void)
{
    loaded_in = getpid();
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

__attribute__((destructor)) static void confess(void)
{
    if (getpid() != loaded_in || (core && core->saw_init()))
        return;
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
