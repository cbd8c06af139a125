/* Turns the arguments of a collective into the blocks that it sends and receives. Arguments that
 * MPI says are ignored are never read: programs pass NULL and null types there. */
#ifndef CS_CALL_LAYOUT_H
#define CS_CALL_LAYOUT_H

#include "libtrace/communicator.h"

/* Where the blocks of a side lie in memory. */
struct cs_place {
    const struct cs_buffer *buffer;
    int64_t block; /* every block of the side is this one of the buffer; -1: they follow in turn */
};

struct cs_layout {
    struct cs_side sides[2];
    struct cs_place places[2];
    int32_t root;
    uint16_t flags;
};

/* Predefined, and so commutative, without asking MPI. */
static inline bool cs_reduction_is_common(MPI_Op reduction)
{
    return reduction == MPI_SUM || reduction == MPI_MAX || reduction == MPI_MIN;
}

/* False if the arguments make no sense, or memory is out. */
bool cs_layout_of(const struct cs_call *c, struct cs_layout *layout);

/* The head of the call's description. */
struct cs_head cs_layout_head(const struct cs_call *c, const struct cs_layout *layout);

/* Returns a hash that identifies the call's description. It reads each array once. */
struct cs_digest cs_layout_digest(const struct cs_call *c, const struct cs_layout *layout);

#endif
