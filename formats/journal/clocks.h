/* Puts the ticks of every clock of a run on one time line: rank 0's CLOCK_MONOTONIC, in ns. All
 * ranks that read one clock share one line, so their offset to each other is exactly zero. */
#ifndef CS_JOURNAL_CLOCKS_H
#define CS_JOURNAL_CLOCKS_H

#include "formats/journal/process.h"

/* A killed run has no second offset. Its clocks are then taken to drift apart by at most this. */
#define CS_ASSUMED_DRIFT 100e-6

struct cs_clock_line {
    uint64_t ticks, ns; /* one point */
    double slope;
};

static inline uint64_t cs_clock_apply(const struct cs_clock_line *line, uint64_t ticks)
{
    return line->ns + (uint64_t)(int64_t)((double)(int64_t)(ticks - line->ticks) * line->slope);
}

/* What the ranks of one clock have measured. A zeroed one has nothing. */
struct cs_clock {
    struct cs_clock_reading readings[2];
    struct cs_sync syncs[2];
    uint32_t sync_count;

    /* Set by cs_clocks_solve(). */
    struct cs_clock_line line;
    int64_t offset_ns, drift_ppb, error_ns; /* the last two may be CS_UNKNOWN */
};

void cs_clock_put(struct cs_buf *buf, const struct cs_process *process);

/* Adds what cs_clock_put() wrote for one rank. */
void cs_clock_add(struct cs_clock *clock, struct cs_cursor *in);

/* clocks[0] belongs to the lowest rank. A clock without a measured offset is aligned by its date.
 * Returns the date of time 0, in ns since 1970. */
uint64_t cs_clocks_solve(struct cs_clock *clocks, size_t count);

#endif
