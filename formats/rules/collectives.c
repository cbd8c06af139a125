#include "formats/rules/collectives.h"

#include <strings.h>

/* Lookup sizes can differ where they come from send arguments that MPI may ignore. That holds for
 * alltoall too, but in place all its algorithms are the same one. */
const struct cs_tuned_info cs_tuned[CS_TUNED_COUNT] = {
    {"allgather", 0, CS_LOOKUP_TOTAL, .key_can_differ = true},
    {"allgatherv", 1, CS_LOOKUP_BLOCK, .key_can_differ = true},
    {"allreduce", 2, CS_LOOKUP_BLOCK, .reduces = true},
    {"alltoall", 3, .lookup = CS_LOOKUP_TOTAL},
    {"alltoallv", 4, .lookup = CS_LOOKUP_ZERO},
    {"barrier", 6, .lookup = CS_LOOKUP_ZERO},
    {"bcast", 7, .lookup = CS_LOOKUP_BLOCK},
    {"exscan", 8, CS_LOOKUP_TYPE, .reduces = true},
    {"gather", 9, CS_LOOKUP_TOTAL, .key_can_differ = true},
    {"reduce", 11, CS_LOOKUP_BLOCK, .reduces = true},
    {"reduce_scatter", 12, CS_LOOKUP_TOTAL, .reduces = true},
    {"reduce_scatter_block", 13, CS_LOOKUP_TOTAL, .reduces = true},
    {"scan", 14, CS_LOOKUP_TYPE, .reduces = true},
    {"scatter", 15, CS_LOOKUP_TOTAL, .key_can_differ = true},
};

enum cs_tuned cs_tuned_named(const char *name)
{
    name += strncasecmp(name, "MPI_", 4) == 0 ? 4 : 0;
    enum cs_tuned op = 0;
    while (op < CS_TUNED_COUNT && strcasecmp(name, cs_tuned[op].name) != 0)
        op++;
    return op;
}

enum cs_tuned cs_tuned_numbered(uint64_t id)
{
    enum cs_tuned op = 0;
    while (op < CS_TUNED_COUNT && cs_tuned[op].id != id)
        op++;
    return op;
}

uint64_t cs_tuned_key(enum cs_tuned op, uint32_t ranks, uint64_t bytes, uint64_t element)
{
    switch (cs_tuned[op].lookup) {
    case CS_LOOKUP_BLOCK:
        return bytes;
    case CS_LOOKUP_TOTAL:
        return ranks * bytes;
    case CS_LOOKUP_TYPE:
        return ranks * element;
    default:
        return 0;
    }
}

int cs_choice_compare(const struct cs_choice *a, const struct cs_choice *b)
{
    if (a->algorithm != b->algorithm)
        return CS_ORDER(a->algorithm, b->algorithm);
    return a->fanout != b->fanout ? CS_ORDER(a->fanout, b->fanout)
                                  : CS_ORDER(a->segment, b->segment);
}
