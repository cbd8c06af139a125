/* Builds an archive from journals: in MPI_Finalize, and later for a job that did not get there. */
#ifndef CS_JOURNAL_CONVERT_H
#define CS_JOURNAL_CONVERT_H

#include "formats/base/team.h"

/* Collective. Converts the journals of a run of `ranks` ranks into an archive in `folder`, and
 * leaves them untouched. `progress`, if not NULL, hears how many of this process's ranks are done.
 * With as many processes as ranks, each converts its own journals. */
int cs_convert(const struct cs_team *team, const char *journals, uint32_t ranks, const char *folder,
               void (*progress)(void *data, uint32_t done), void *data, struct cs_error *err);

/* How many ranks the run had, from the first readable journal. */
int cs_journal_ranks(const char *journals, uint32_t *ranks, struct cs_error *err);

/* Copies the journals of a running job into an existing folder. */
int cs_journal_copy(const struct cs_team *team, const char *journals, uint32_t ranks,
                    const char *copy, struct cs_error *err);

#endif
