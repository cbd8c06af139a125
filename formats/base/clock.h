/* The system's clocks, in nanoseconds. */
#ifndef CS_BASE_CLOCK_H
#define CS_BASE_CLOCK_H

#include "formats/base/common.h"

#include <time.h>

#define CS_SECOND 1000000000U /* in ns */

static inline uint64_t cs_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * CS_SECOND + (uint64_t)now.tv_nsec;
}

static inline uint64_t cs_now_ns(void)
{
    return cs_clock_ns(CLOCK_MONOTONIC);
}

#endif
