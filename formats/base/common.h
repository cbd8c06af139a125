/* Small things that every file uses. */
#ifndef CS_COMMON_H
#define CS_COMMON_H

#include <inttypes.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CS_VERSION "0.1.0"

/* Version of the archive and journal layouts, described in doc/format.md. */
#define CS_FORMAT_VERSION 2

/* No such rank, communicator, site or other 32-bit reference. */
#define CS_NONE UINT32_MAX

/* Larger jobs are refused, which bounds what a damaged file can make us allocate. */
#define CS_MAX_RANKS (1U << 22)

#define CS_COUNT(array) (sizeof(array) / sizeof((array)[0]))
#define CS_MIN(a, b) ((a) < (b) ? (a) : (b))
#define CS_MAX(a, b) ((a) > (b) ? (a) : (b))

/* -1, 0 or 1, for qsort. */
#define CS_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

#define CS_LIKELY(x) __builtin_expect(!!(x), 1)
#define CS_UNLIKELY(x) __builtin_expect(!!(x), 0)
#define CS_INLINE static inline __attribute__((always_inline)) /* for the hottest paths */
#define CS_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#define CS_UNUSED __attribute__((unused))
#define CS_PRINTF(text, first) __attribute__((format(printf, text, first)))

/* The ending of a noun that follows this count. */
static inline const char *cs_plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

#endif
