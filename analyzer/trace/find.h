/* Finds the archive that a user means, recovering it from journals where there is none yet. */
#ifndef CS_TRACE_H
#define CS_TRACE_H

#include "formats/base/file.h"
#include "formats/runtime/team.h"

/* Collective. `path` is a trace's folder or an anchor file; `anchor` gets an absolute path. */
int cs_trace_find(const struct cs_team *team, const char *path, struct cs_path *anchor,
                  struct cs_error *err);

struct cs_recovery {
    const char *const *folders; /* of one run: several if its hosts did not share one */
    size_t count;
    const char *output; /* NULL for the first folder */
    bool again;         /* else an archive that another command has just built is kept */
};

/* Collective. Builds an archive from journals. A running job's journals are copied first, and
 * without an output its archive is a snapshot in a subfolder. */
int cs_trace_recover(const struct cs_team *team, const struct cs_recovery *wish,
                     struct cs_path *anchor, struct cs_error *err);

/* Between these two, no recovery replaces the archive. The first is collective. */
int cs_trace_hold(const struct cs_team *team, const char *anchor);
void cs_trace_let_go(int hold);

#endif
