#include "analyzer/base/progress.h"

#include "analyzer/base/units.h"
#include "formats/base/clock.h"

#include <stdio.h>
#include <unistd.h>

enum { QUIET_NS = CS_SECOND / 4, EVERY_NS = CS_SECOND / 10 };

struct cs_progress cs_progress_start(const char *what, uint64_t total, bool prints)
{
    const uint64_t now = cs_now_ns();
    return (struct cs_progress){what, total, now, now + QUIET_NS, prints && isatty(STDERR_FILENO),
                                false};
}

void cs_progress_show(struct cs_progress *progress, uint64_t done)
{
    const uint64_t now = progress->enabled ? cs_now_ns() : 0;
    if (now < progress->due_ns || !done)
        return;
    done = CS_MIN(done, progress->total);
    const double left =
        (double)(now - progress->started_ns) * (double)(progress->total - done) / (double)done;
    fprintf(stderr, "\r%s %s/%s, %s left\033[K", progress->what, CS_WORD(cs_count(done)),
            CS_WORD(cs_count(progress->total)), CS_WORD(cs_ns(left)));
    progress->due_ns = now + EVERY_NS;
    progress->visible = true;
}

void cs_progress_end(struct cs_progress *progress)
{
    if (progress->visible)
        fputs("\r\033[K", stderr);
    progress->visible = false;
}
