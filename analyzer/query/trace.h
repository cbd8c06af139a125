/* Finds the archive that a user means, recovering it from journals where there is none yet. */
#ifndef CS_TRACE_H
#define CS_TRACE_H

#include "formats/base/file.h"
#include "formats/base/team.h"

/* Collective. `path` is a trace's folder or an anchor file; `anchor` gets an absolute path. */
int cs_trace_find(const struct cs_team *team, const char *path, struct cs_path *anchor,
                  struct cs_error *err);

/* Collective. Builds an archive from the journals in `folder`: there, or in `output` if that is not
 * NULL. A running job's journals are copied first, and its archive is a snapshot in a subfolder.
 * Without `again`, an archive that another command has just built is kept. */
int cs_trace_recover(const struct cs_team *team, const char *folder, const char *output, bool again,
                     struct cs_path *anchor, struct cs_error *err);

/* Between these two, no recovery replaces the archive. The first is collective. */
int cs_trace_hold(const struct cs_team *team, const char *anchor);
void cs_trace_let_go(int hold);

#endif
