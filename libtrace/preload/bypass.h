/* Finds the calls that reach MPI without passing our entry points, so that the trace can say so.
 * Both functions run inside cs_modules_visit(). */
#ifndef CS_BYPASS_H
#define CS_BYPASS_H

#include "formats/model/ops.h"
#include "libtrace/preload/modules.h"

/* Looks at the modules from `from` on. What it finds is kept, also once they are unloaded. */
void cs_bypass_search(const struct cs_modules *modules, const struct cs_module *from);

/* Why calls of an operation may have been missed, or NULL. The text is never freed. */
const char *cs_bypass_cause(enum cs_op op);

#endif
