/* Builds the index of an archive. The result is the same on any number of processes. */
#ifndef CS_INDEXER_H
#define CS_INDEXER_H

#include "formats/runtime/team.h"

/* Collective. Reads the archive at `anchor`, and publishes its index in `folder`, marked with the
 * archive's `stamp`. The folder must exist, and no other job may build in it. `strict` is as for
 * cs_reader_open(). It fails on all ranks alike, and then removes the parts that it has written. */
int cs_index_build(const struct cs_team *team, const char *anchor, const char *folder,
                   uint64_t stamp, bool strict, struct cs_error *err);

#endif
