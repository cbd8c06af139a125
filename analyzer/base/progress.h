/* A progress line on standard error, for work that takes long. It shows on a terminal only. */
#ifndef CS_PROGRESS_H
#define CS_PROGRESS_H

#include "formats/base/common.h"

struct cs_progress {
    const char *what;
    uint64_t total, started_ns, due_ns;
    bool enabled, visible;
};

/* Starts the clock for `total` pieces of work. `prints` is true on the one rank that shows the
 * line. `what` must outlive the result. */
struct cs_progress cs_progress_start(const char *what, uint64_t total, bool prints);

/* Shows "WHAT 2,110/10,000, 12.0 s left". It is cheap, since most calls only read the clock. */
void cs_progress_show(struct cs_progress *progress, uint64_t done);

/* Erases the line. */
void cs_progress_end(struct cs_progress *progress);

#endif
