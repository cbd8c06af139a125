#include "libtrace/datatype.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#if MPI_VERSION < 4
int PMPI_Type_get_envelope_c(MPI_Datatype type, MPI_Count *integers, MPI_Count *addresses,
                             MPI_Count *large_counts, MPI_Count *types, int *combiner)
    __attribute__((weak, visibility("default")));
#else
#pragma weak PMPI_Type_get_envelope_c
#endif

struct cs_envelope cs_type_envelope(MPI_Datatype type)
{
    struct cs_envelope e = {.combiner = MPI_UNDEFINED};
    if (PMPI_Type_get_envelope_c) { /* the older call fails on a type with large counts */
        PMPI_Type_get_envelope_c(type, &e.integers, &e.addresses, &e.large_counts, &e.types,
                                 &e.combiner);
        return e;
    }
    int integers = 0, addresses = 0, types = 0;
    PMPI_Type_get_envelope(type, &integers, &addresses, &types, &e.combiner);
    return (struct cs_envelope){integers, addresses, 0, types, e.combiner};
}

/* The kernel copies the signal set before it rejects the action, so this changes nothing. Unlike
 * process_vm_readv() or a pipe, it passes every container's filter and needs no descriptor. */
static bool is_readable_page(uintptr_t page)
{
    enum { NO_ACTION = -1, KERNEL_SET_BYTES = _NSIG / 8 };
    return page && syscall(SYS_rt_sigprocmask, NO_ACTION, page, NULL, KERNEL_SET_BYTES) < 0 &&
           errno == EINVAL;
}

static bool is_readable_range(uintptr_t start, uintptr_t end)
{
    const int saved_errno = errno;
    const uintptr_t page_size = (uintptr_t)getpagesize();
    bool readable = start <= end;
    for (uintptr_t page = start & -page_size; readable && page < end; page += page_size)
        readable = is_readable_page(page);
    errno = saved_errno;
    return readable;
}

/* The arguments with which a type was made. */
struct contents {
    struct cs_envelope envelope;
    int *integers;
    MPI_Aint *addresses;
    MPI_Datatype *types;
};

static MPI_Aint extent_of(MPI_Datatype type)
{
    MPI_Aint lower = 0, extent = 0;
    PMPI_Type_get_extent(type, &lower, &extent);
    return extent;
}

/* Block i of one item. Returns false for the constructors that cannot join separate allocations. */
static bool is_readable_block(uintptr_t address, const struct contents *made, int i)
{
    const int *integers = made->integers;
    switch (made->envelope.combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
        return cs_buffer_is_readable(address, 1, made->types[0]);
    case MPI_COMBINER_CONTIGUOUS:
        return cs_buffer_is_readable(address + (uintptr_t)(i * extent_of(made->types[0])), 1,
                                     made->types[0]);
    case MPI_COMBINER_HVECTOR:
        return cs_buffer_is_readable(address + (uintptr_t)(i * made->addresses[0]), integers[1],
                                     made->types[0]);
    case MPI_COMBINER_HINDEXED_BLOCK:
        return cs_buffer_is_readable(address + (uintptr_t)made->addresses[i], integers[1],
                                     made->types[0]);
    case MPI_COMBINER_HINDEXED:
    case MPI_COMBINER_STRUCT:
        return cs_buffer_is_readable(address + (uintptr_t)made->addresses[i], integers[1 + i],
                                     made->types[made->envelope.types > 1 ? i : 0]);
    default:
        return false;
    }
}

static bool has_readable_blocks(uintptr_t address, int64_t count, MPI_Datatype type)
{
    const struct cs_envelope e = cs_type_envelope(type);
    if (!e.types || e.large_counts)
        return false;
    const struct contents made = {e, calloc((size_t)e.integers + 1, sizeof(int)),
                                  calloc((size_t)e.addresses + 1, sizeof(MPI_Aint)),
                                  calloc((size_t)e.types, sizeof(MPI_Datatype))};
    const bool known =
        made.integers && made.addresses && made.types &&
        PMPI_Type_get_contents(type, (int)e.integers, (int)e.addresses, (int)e.types, made.integers,
                               made.addresses, made.types) == MPI_SUCCESS;
    bool readable = known;
    for (int64_t item = 0; readable && item < count; item++)
        for (int i = 0; readable && i < (e.integers ? made.integers[0] : 1); i++)
            readable = is_readable_block(address + (uintptr_t)(item * extent_of(type)), &made, i);
    for (MPI_Count i = 0; known && i < e.types; i++)
        if (cs_type_envelope(made.types[i]).types)
            PMPI_Type_free(&made.types[i]);
    free(made.integers);
    free(made.addresses);
    free(made.types);
    return readable;
}

bool cs_buffer_is_readable(uintptr_t address, int64_t count, MPI_Datatype type)
{
    MPI_Aint lower = 0, span = 0;
    PMPI_Type_get_true_extent(type, &lower, &span);
    if (count <= 0 || span <= 0)
        return true;
    const int64_t last = (count - 1) * extent_of(type);
    const uintptr_t first = address + (uintptr_t)lower;
    /* A type of absolute addresses spans unmapped memory between its blocks. */
    return is_readable_range(first + (uintptr_t)CS_MIN(last, 0),
                             first + (uintptr_t)(CS_MAX(last, 0) + span)) ||
           has_readable_blocks(address, count, type);
}
