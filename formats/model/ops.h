/* The MPI operations of calls.def. */
#ifndef CS_OPS_H
#define CS_OPS_H

#include "formats/base/error.h"

enum cs_op {
#define CS_COLLECTIVE(Name, name, ...) CS_OP_##name, CS_OP_i##name, CS_OP_##name##_init,
#define CS_CALL(Name, name, ...) CS_OP_##name,
#include "formats/model/calls.def"
#undef CS_COLLECTIVE
#undef CS_CALL
    CS_OPS
};

enum cs_role {
    CS_ROLE_COLLECTIVE,
    CS_ROLE_INIT,
    CS_ROLE_FINALIZE,
    CS_ROLE_PCONTROL,
    CS_ROLE_DERIVE,   /* makes a communicator, called by all members of its parent */
    CS_ROLE_ASSEMBLE, /* makes a communicator, called by its own members */
    CS_ROLE_NAME,
    CS_ROLE_START,
    CS_ROLE_COMPLETE,
    CS_ROLE_RELEASE,
    CS_ROLE_P2P,
    CS_ROLE_PARTITION, /* acts on the partitions of a request */
    CS_ROLE_WINDOW,    /* makes, synchronises or frees a window */
    CS_ROLE_TRANSFER,  /* a put, a get or an atomic call */
    CS_ROLE_FILE,
};

/* The parts into which time inside MPI is split. */
enum cs_kind {
    CS_KIND_COLLECTIVE,
    CS_KIND_POINT_TO_POINT,
    CS_KIND_ONE_SIDED,
    CS_KIND_IO,
    CS_KIND_OTHER,
    CS_KINDS,
};

/* Who gives data to whom. The flows up to CS_FLOW_NEIGHBORS have a matrix. */
enum cs_flow {
    CS_FLOW_FROM_ROOT,
    CS_FLOW_TO_ROOT,
    CS_FLOW_ALL,
    CS_FLOW_NEIGHBORS,
    CS_FLOW_BARRIER,
    CS_FLOW_REDUCE,
    CS_FLOW_ALLREDUCE,
    CS_FLOW_REDUCE_SCATTER,
    CS_FLOW_SCAN,
    CS_FLOW_EXSCAN,
    CS_FLOW_NONE,
};

enum cs_trait {
    CS_NONBLOCKING = 1,
    CS_PERSISTENT = 2,
    CS_ONE_BLOCK = 4, /* every peer is sent the same data */
    CS_VECTOR = 8,    /* counts differ by peer */
    CS_SAME_GROUP = 16,
    CS_POLLS = 32,
    CS_SENDS = 64,     /* or puts, or writes */
    CS_RECEIVES = 128, /* or gets, or reads */
    CS_SYNCS = 256,    /* all members of the window or file call it together */
    CS_OPENS = 512,    /* it makes a window or opens a file */
    CS_CLOSES = 1024,
    CS_ATOMIC = 2048,
    CS_SPLIT = 4096, /* the begin of a split collective if it reads or writes, and else the end */
    CS_PARTITIONED = 8192,
};

struct cs_op_info {
    const char *name;     /* "ialltoallv" */
    const char *function; /* "MPI_Ialltoallv" */
    const char *parameters;
    uint8_t role, flow;
    uint16_t traits;
    uint16_t blocking; /* the blocking form of a collective */
};

extern const struct cs_op_info cs_ops[CS_OPS];

static inline bool cs_op_is_collective(uint32_t op)
{
    return op < CS_OPS && cs_ops[op].role == CS_ROLE_COLLECTIVE;
}

static inline bool cs_op_is_blocking_collective(uint32_t op)
{
    return cs_op_is_collective(op) && cs_ops[op].blocking == op;
}

static inline enum cs_kind cs_op_kind(uint32_t op)
{
    switch (cs_ops[op].role) {
    case CS_ROLE_COLLECTIVE:
        return CS_KIND_COLLECTIVE;
    case CS_ROLE_P2P:
    case CS_ROLE_PARTITION:
        return CS_KIND_POINT_TO_POINT;
    case CS_ROLE_WINDOW:
    case CS_ROLE_TRANSFER:
        return CS_KIND_ONE_SIDED;
    case CS_ROLE_FILE:
        return CS_KIND_IO;
    default:
        return CS_KIND_OTHER;
    }
}

static inline bool cs_op_has_matrix(uint32_t op)
{
    return cs_ops[op].flow <= CS_FLOW_NEIGHBORS;
}

static inline bool cs_op_has_root(uint32_t op)
{
    const uint8_t flow = cs_ops[op].flow;
    return flow == CS_FLOW_FROM_ROOT || flow == CS_FLOW_TO_ROOT || flow == CS_FLOW_REDUCE;
}

/* Finds an operation in any letter case, with or without "MPI_". CS_OPS when there is none. */
enum cs_op cs_op_find(const char *name);

/* Sets chosen[op] for each name in a list such as "isend,MPI_Allreduce". Fails as a usage error. */
int cs_ops_parse(const char *list, bool chosen[CS_OPS], struct cs_error *err);

#endif
