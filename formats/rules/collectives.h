/* The collectives that Open MPI's tuned component has algorithms for, and how it finds a rule. */
#ifndef CS_RULES_COLLECTIVES_H
#define CS_RULES_COLLECTIVES_H

#include "formats/base/common.h"

enum cs_tuned {
    CS_TUNED_ALLGATHER,
    CS_TUNED_ALLGATHERV,
    CS_TUNED_ALLREDUCE,
    CS_TUNED_ALLTOALL,
    CS_TUNED_ALLTOALLV,
    CS_TUNED_BARRIER,
    CS_TUNED_BCAST,
    CS_TUNED_EXSCAN,
    CS_TUNED_GATHER,
    CS_TUNED_REDUCE,
    CS_TUNED_REDUCE_SCATTER,
    CS_TUNED_REDUCE_SCATTER_BLOCK,
    CS_TUNED_SCAN,
    CS_TUNED_SCATTER,
    CS_TUNED_COUNT /* also stands for any other collective */
};

/* What the lookup size of a call is. A block is what one rank gives to, or gets from, one peer. */
enum cs_lookup {
    CS_LOOKUP_BLOCK, /* the block's bytes */
    CS_LOOKUP_TOTAL, /* ranks times the block's bytes */
    CS_LOOKUP_TYPE,  /* ranks times the datatype's size, whatever the count */
    CS_LOOKUP_ZERO,
};

struct cs_tuned_info {
    const char *name;
    uint32_t id; /* in a rules file */
    enum cs_lookup lookup;
    bool reduces;
    bool key_can_differ; /* Ranks of a legal call can get different lookup sizes, and so hang. */
};
extern const struct cs_tuned_info cs_tuned[CS_TUNED_COUNT];

/* These find a collective by its name, in any case and with or without "MPI_", or by its id. They
 * return CS_TUNED_COUNT if there is none. */
enum cs_tuned cs_tuned_named(const char *name);
enum cs_tuned cs_tuned_numbered(uint64_t id);

/* Returns the lookup size for blocks of `bytes`, made of elements of `element` bytes. */
uint64_t cs_tuned_key(enum cs_tuned op, uint32_t ranks, uint64_t bytes, uint64_t element);

/* An algorithm with its settings. Algorithm 0 is tuned's built-in choice. */
struct cs_choice {
    uint32_t algorithm, fanout, segment;
    char name[48];
};
#define CS_BUILT_IN_NAME "built-in"
#define CS_BUILT_IN ((struct cs_choice){.name = CS_BUILT_IN_NAME})

/* This stands in place of an algorithm for a component, such as han, that outranks tuned. */
#define CS_OTHER_COMPONENT CS_NONE

/* Orders choices by their numbers, and returns 0 for the same choice. */
int cs_choice_compare(const struct cs_choice *a, const struct cs_choice *b);

#endif
