#include "formats/journal/clocks.h"

#include <math.h>

void cs_clock_put(struct cs_buf *buf, const struct cs_process *process)
{
    cs_put_bytes(buf, process->readings, sizeof process->readings);
    cs_put(buf, process->sync_count);
    cs_put_bytes(buf, process->syncs, process->sync_count * sizeof *process->syncs);
}

void cs_clock_add(struct cs_clock *clock, struct cs_cursor *in)
{
    struct cs_clock_reading readings[2];
    const struct cs_cursor read = cs_get_bytes(in, sizeof readings);
    const uint32_t sync_count = cs_get_below(in, 3);
    const struct cs_cursor synced = cs_get_bytes(in, sync_count * sizeof *clock->syncs);
    if (in->failed)
        return;
    memcpy(readings, read.at, sizeof readings);
    if (readings[0].ticks &&
        (!clock->readings[0].ticks || readings[0].ticks < clock->readings[0].ticks))
        clock->readings[0] = readings[0];
    if (readings[1].ticks > clock->readings[1].ticks)
        clock->readings[1] = readings[1];
    if (sync_count > clock->sync_count) {
        clock->sync_count = sync_count;
        memcpy(clock->syncs, synced.at, cs_left(&synced));
    }
}

static double difference(uint64_t a, uint64_t b)
{
    return (double)(int64_t)(a - b);
}

/* Ticks to the clock's own CLOCK_MONOTONIC. */
static struct cs_clock_line own_line(const struct cs_clock *clock)
{
    const struct cs_clock_reading *s = clock->readings;
    const double ticks = difference(s[1].ticks, s[0].ticks);
    const double ns = difference(s[1].monotonic, s[0].monotonic);
    return (struct cs_clock_line){s[0].ticks, s[0].monotonic, ticks > 0 && ns > 0 ? ns / ticks : 1};
}

static void solve_synced(struct cs_clock *clock)
{
    const struct cs_clock_line own = own_line(clock);
    const struct cs_sync *first = &clock->syncs[0], *last = &clock->syncs[clock->sync_count - 1];
    const double span = difference(last->ticks, first->ticks) * own.slope;
    const double moved = difference(last->reference, first->reference) - span;
    const struct cs_sync *best = last->error < first->error ? last : first;
    const double worse_error = (double)CS_MAX(first->error, last->error);
    double error = worse_error;
    clock->line = (struct cs_clock_line){best->ticks, best->reference, own.slope};
    clock->drift_ppb = 0;
    if (worse_error == 0) { /* the reference itself */
        clock->line = own;
    } else if (clock->sync_count == 1) {
        clock->drift_ppb = CS_UNKNOWN;
        /* Readings thin out, so the run may have gone on for as long again. */
        error += 2 * CS_ASSUMED_DRIFT * own.slope *
                 fabs(difference(clock->readings[1].ticks, first->ticks));
    } else if (fabs(moved) > (double)(first->error + last->error) && span > fabs(moved)) {
        clock->line.slope *= 1 + moved / span;
        clock->drift_ppb = llround(1e9 * moved / span);
    } else { /* a drift within the noise would only distort durations */
        error += fabs(moved);
    }
    clock->error_ns = llround(error);
}

uint64_t cs_clocks_solve(struct cs_clock *clocks, size_t count)
{
    if (!count)
        return 0;
    const struct cs_clock *base = NULL;
    for (struct cs_clock *clock = clocks; clock < clocks + count; clock++) {
        clock->line = own_line(clock);
        clock->drift_ppb = clock->error_ns = clock == clocks ? 0 : CS_UNKNOWN;
        if (clock->sync_count)
            solve_synced(clock);
        base = base || !clock->sync_count ? base : clock;
    }
    if (base && !clocks->sync_count)
        clocks->drift_ppb = clocks->error_ns = CS_UNKNOWN;
    for (size_t i = 0; i < count && !base; i++)
        base = clocks[i].readings[0].ticks || i + 1 == count ? &clocks[i] : NULL;
    const uint64_t epoch =
        base->readings[0].realtime - cs_clock_apply(&base->line, base->readings[0].ticks);
    int64_t earliest = 0;
    for (struct cs_clock *clock = clocks; clock < clocks + count; clock++) {
        if (!clock->readings[0].ticks) /* its ranks died before their first reading */
            continue;
        if (!clock->sync_count && clock != base)
            clock->line.ns = clock->readings[0].realtime - epoch;
        const uint64_t start = cs_clock_apply(&clock->line, clock->readings[0].ticks);
        clock->offset_ns = (int64_t)(start - clock->readings[0].monotonic);
        earliest = CS_MIN(earliest, (int64_t)start);
    }
    /* A host whose date is far behind would otherwise get times below 0. */
    for (size_t i = 0; i < count; i++)
        clocks[i].line.ns -= (uint64_t)earliest;
    return epoch + (uint64_t)earliest;
}
