/* All that the preloaded library knows of the core, lib/collscope/core.so. */
#ifndef CS_CORE_H
#define CS_CORE_H

#include "formats/model/ops.h"

/* Finds a symbol as MPI's Fortran library sees it, or gives NULL. */
typedef void *cs_finder(const char *symbol);

/* What the preloaded library does for the core. */
struct cs_preload {
    cs_finder *find;

    /* Why calls of an operation that matters may have reached MPI past the entry points, or NULL.
     * The text is never freed. */
    const char *(*why_missed)(bool (*matters)(enum cs_op op));

    /* Tells whether descriptor 2 is still the standard error that the process started with. */
    bool (*has_stderr)(void);

    /* From now on a SIGBUS goes first to `repair`, which gets its address and returns true if the
     * access can be repeated. The application still sets, reads back and gets its own action, as if
     * ours were not there. NULL ends that. */
    void (*catch_faults)(bool (*repair)(const void *address));

    /* Keeps SIGBUS unblocked in this thread, while the application sees the mask that it set. The
     * kernel would kill the process at a fault otherwise. */
    void (*admit_faults)(void);
};

struct cs_core {
    /* Returns the wrapper for an entry point, which will call `next`. */
    void *(*bind)(size_t index, const char *symbol, void *next, const struct cs_preload *preload);

    /* Whether MPI_Init came through the wrappers. */
    bool (*saw_init)(void);
};

extern const struct cs_core cs_core __attribute__((visibility("default")));

#endif
