/* Builds an archive from journals: in MPI_Finalize, and later for a job that did not get there. */
#ifndef CS_JOURNAL_CONVERT_H
#define CS_JOURNAL_CONVERT_H

#include "formats/journal/journals.h"

struct cs_conversion {
    const char *folder; /* of the archive */

    /* The journals will be removed, and the application still runs: the archive is verified before
     * it gets its name, and nothing that is in its way is moved. */
    bool final;

    /* Optional. It hears how many of this process's ranks are done. */
    void (*progress)(void *data, uint32_t done);
    void *data;
};

/* Collective. Converts the journals, and leaves them untouched. With as many processes as ranks,
 * each converts its own rank, and needs to know only where that is. */
int cs_convert(const struct cs_team *team, struct cs_journals *journals,
               const struct cs_conversion *how, struct cs_error *err);

#endif
