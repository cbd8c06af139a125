/* libcollscope.so, the library that is preloaded. It has MPI's entry points and needs only libc.
 *
 * At the first MPI call it checks that the process uses the MPI that collscope was built for, and
 * only then loads the core, privately. So shells, programs of another MPI, and programs that open
 * MPI later never meet our MPI, OTF2 or hwloc. */
#ifndef CS_PRELOAD_H
#define CS_PRELOAD_H

#include "formats/base/common.h"

#include <stdatomic.h>

/* Every MPI argument is an integer or a pointer. Passing each on as a whole register keeps it
 * intact whatever size the application's MPI gives its handles. */
typedef uintptr_t cs_word;
_Static_assert(sizeof(cs_word) >= sizeof(int64_t), "collscope needs a 64-bit system");

struct cs_entry_point {
    const char *symbol;
    void *address;
    void *(*resolver)(void); /* NULL unless it is exported; see libtrace/preload/redirect.h */
    uint16_t op;
};

/* These are generated. The entry points are sorted by symbol, and index the two arrays. */
extern const char cs_mpi_soname[];
extern const struct cs_entry_point cs_entry_points[];
extern const size_t cs_entry_point_count;
extern _Atomic(void *) cs_targets[];
extern void *cs_originals[]; /* MPI's functions, where their symbols have been redirected */

/* Sets and returns cs_targets[index]: the core's wrapper, or the next library's function. */
void *cs_bind(size_t index);

/* What a lookup of an exported entry point gives: its address, or NULL where the process has no
 * such function. */
void *cs_resolve(size_t index);

/* The target gets the return address as one more argument, which MPI's own functions ignore. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define CS_ENTRY(index, symbol, parameters, types, arguments)                                      \
    static int enter_##symbol parameters                                                           \
    {                                                                                              \
        void *target = atomic_load_explicit(&cs_targets[index], memory_order_acquire);             \
        if (CS_UNLIKELY(!target))                                                                  \
            target = cs_bind(index);                                                               \
        return ((int(*) types)target)arguments;                                                    \
    }
#define CS_EXPORT(index, symbol)                                                                   \
    static void *resolve_##symbol(void)                                                            \
    {                                                                                              \
        return cs_resolve(index);                                                                  \
    }                                                                                              \
    extern __typeof__(enter_##symbol) symbol                                                       \
        __attribute__((alias("enter_" #symbol), visibility("default")))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
