/* Builds the index of an archive. The result is the same on any number of processes. */
#ifndef CS_INDEXER_H
#define CS_INDEXER_H

#include "formats/runtime/team.h"

/* Collective. `folder` exists, and no other job builds in it. `strict` is as for the reader. */
int cs_index_build(const struct cs_team *team, const char *anchor, const char *folder,
                   uint64_t stamp, bool strict, struct cs_error *err);

#endif
