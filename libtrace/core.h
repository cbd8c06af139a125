/* All that the preloaded library knows of the core, lib/collscope/core.so. */
#ifndef CS_CORE_H
#define CS_CORE_H

#include "formats/ops.h"

/* Finds a symbol as MPI's Fortran library sees it, or gives NULL. */
typedef void *cs_finder(const char *symbol);

/* What the preloaded library does for the core. */
struct cs_preload {
    cs_finder *find;

    /* Why calls of an operation that matters may have reached MPI past the entry points, or NULL.
     * The text is never freed. */
    const char *(*why_missed)(bool (*matters)(enum cs_op op));
};

struct cs_core {
    /* Returns the wrapper for an entry point, which will call `next`. */
    void *(*bind)(size_t index, const char *symbol, void *next, const struct cs_preload *preload);

    /* Whether MPI_Init came through the wrappers. */
    bool (*saw_init)(void);
};

extern const struct cs_core cs_core __attribute__((visibility("default")));

#endif
