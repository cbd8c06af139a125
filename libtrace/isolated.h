/* The work that needs OTF2, zlib or hwloc, in lib/collscope/isolated.so.
 *
 * It is loaded into a link namespace of its own, with its own copies of those libraries and of
 * libc. So no name in the application, and no other version of a library there, can be taken for
 * one of theirs. Memory from one side must never be freed or resized by the other. */
#ifndef CS_ISOLATED_H
#define CS_ISOLATED_H

#include "formats/journal/journals.h"

struct cs_isolated {
    /* Collective. Builds the archive in `folder` for good: from the journals at each rank's `own`
     * place, or from all that are in the folder if that is NULL. `environment` is the
     * application's, since its own may have moved. */
    int (*convert)(const struct cs_team *team, const struct cs_run *run,
                   const struct cs_journal_place *own, char **environment, const char *folder,
                   struct cs_error *err);

    /* Hands this host's topology (formats/journal/topology.h) to `take`, if hwloc can tell it. */
    void (*describe_host)(void (*take)(struct cs_cursor topology));
};

extern const struct cs_isolated cs_isolated __attribute__((visibility("default")));

/* Loads it at the first call. NULL on failure. */
const struct cs_isolated *cs_isolated_load(struct cs_error *err);

#endif
