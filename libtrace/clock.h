/* The clock of capture, and its offset to rank 0's. */
#ifndef CS_TRACE_CLOCK_H
#define CS_TRACE_CLOCK_H

#include "formats/base/clock.h"
#include "formats/journal/process.h"
#include "formats/runtime/team.h"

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

struct cs_clock_reading cs_clock_read(void);

/* Equal for processes that read the same clock. */
uint64_t cs_clock_key(void);

/* A rank's place in the tree down which the time travels from rank 0, by ranks of the world. It
 * has no edges on a rank that does not speak for its clock. */
struct cs_clock_tree {
    int parent; /* -1 for none */
    int children[32];
    int child_count;
};

/* `leaders` has one rank per clock, and size 0 on the others. Not collective. */
struct cs_clock_tree cs_clock_tree_of(const struct cs_team *leaders, const struct cs_team *world);

/* Collective over the tree. It takes log2(clocks) rounds. */
struct cs_sync cs_clock_sync(const struct cs_clock_tree *tree, const struct cs_team *world);

#endif
