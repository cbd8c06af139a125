/* The clock of capture, and its offset to rank 0's. */
#ifndef CS_TRACE_CLOCK_H
#define CS_TRACE_CLOCK_H

#include "formats/base/clock.h"
#include "formats/base/team.h"
#include "formats/journal/process.h"

extern bool cs_counts_cycles;

/* Uses the cycle counter only where the kernel trusts it for its own clock. */
void cs_clock_choose(void);

static inline uint64_t cs_ticks(void)
{
#ifdef __x86_64__
    if (CS_LIKELY(cs_counts_cycles))
        return __builtin_ia32_rdtsc();
#endif
    return cs_now_ns();
}

struct cs_sample cs_clock_sample(void);

/* Equal for processes that read the same clock. */
uint64_t cs_clock_key(void);

/* Collective over one rank per clock, whose rank 0 has the reference. Takes log2(size) rounds. */
struct cs_sync cs_clock_sync(const struct cs_team *leaders);

#endif
