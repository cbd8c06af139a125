/* All that the preloaded library knows of the core, lib/collscope/core.so. */
#ifndef CS_CORE_H
#define CS_CORE_H

#include "formats/base/common.h"

/* Finds a symbol as MPI's Fortran library sees it, or gives NULL. */
typedef void *cs_finder(const char *symbol);

struct cs_core {
    /* Returns the wrapper for an entry point, which will call `next`. */
    void *(*bind)(size_t index, const char *symbol, void *next, cs_finder *find);

    /* Whether MPI_Init came through the wrappers. */
    bool (*saw_init)(void);
};

extern const struct cs_core cs_core __attribute__((visibility("default")));

#endif
