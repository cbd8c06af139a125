/* A wrapped call. The generated wrapper fills in the arguments that its call has, and brackets the
 * real call with the two functions of its role. If the first returns false, the second is not
 * called. No role sends a message or waits for another thread, but for starting and ending. */
#ifndef CS_CALL_H
#define CS_CALL_H

#include "formats/model/event.h"

#include <mpi.h>
#include <stdatomic.h>

#if MPI_VERSION >= 4 /* MPI 4.1 deprecates the older names */
#define PMPI_Type_size_x PMPI_Type_size_c
#define PMPI_Get_elements_x PMPI_Get_elements_c
#endif

enum cs_binding { CS_C, CS_FORTRAN, CS_F08 };

/* In the Fortran bindings, arrays of handles stay Fortran's. */
struct cs_buffer {
    const void *address;
    int64_t count;
    const void *counts, *displs, *types; /* NULL where the call has none */
    MPI_Datatype type;
};

struct cs_call {
    uint16_t op;
    uint8_t binding, count_width, displ_width;
    bool many_statuses, polls;
    void *caller;

    struct cs_buffer send, recv;
    MPI_Comm comm;
    MPI_Op reduction;
    int root, dest, source, send_tag, recv_tag;
    int count; /* of requests or partitions; or MPI_Pcontrol's level */
    void *requests, *statuses;
    void *made; /* a handle that the call makes or frees: a communicator, message, window or file */
    const int *flag, *done, *indices;
    MPI_Request partitioned;
    MPI_Win window;
    MPI_File file;
    MPI_Group group;
    int mode; /* of a lock, or of opening a file */
    const char *path;
    uint32_t path_length; /* only in Fortran */

    /* Kept from before the call to after it. */
    struct cs_thread *thread;
    struct cs_communicator *communicator;
    struct cs_counter *counter;
    struct cs_checked *checked;
    struct cs_followed_request *handle; /* of a window or file */
    struct cs_message_mark sent;        /* by its last partition */
    uint64_t entered, number;
    uint32_t site;
    uint32_t slot; /* of a collective's description, or CS_NONE until it is known */
    bool recorded;
};

/* Clears only what the role tests: clearing all would cost as much as reading the clock. */
static inline void cs_call_clear(struct cs_call *c, enum cs_op op, enum cs_role role, bool polls,
                                 enum cs_binding binding, void *caller)
{
    c->op = op;
    c->binding = binding;
    c->caller = caller;
    c->many_statuses = false;
    c->polls = polls;
    if (role == CS_ROLE_COLLECTIVE) {
        c->send = c->recv = (struct cs_buffer){0};
        c->reduction = MPI_OP_NULL;
        c->root = c->count_width = 0;
        return;
    }
    c->statuses = c->made = NULL;
    c->flag = c->done = c->indices = NULL;
}

/* The operations whose wrappers have anything to do. */
extern atomic_bool cs_watched[CS_OPS];

static inline bool cs_is_watched(enum cs_op op)
{
    return atomic_load_explicit(&cs_watched[op], memory_order_relaxed);
}

/* The Fortran caller of a call that is on its way to the C binding. */
extern CS_THREAD_LOCAL void *cs_forwarded_caller;

/* By entry point; generated. */
extern void *cs_next[];
extern void *const cs_wrappers[];

/* A role is a family of calls that are handled alike; enum cs_role in formats/model/ops.h lists
 * them. */
#define CS_ROLE(role)                                                                              \
    bool cs_##role##_before(struct cs_call *c);                                                    \
    void cs_##role##_after(struct cs_call *c, int result)
CS_ROLE(collective);
CS_ROLE(init);
CS_ROLE(control);
CS_ROLE(constructor);
CS_ROLE(naming);
CS_ROLE(start);
CS_ROLE(complete);
CS_ROLE(p2p);
CS_ROLE(probe);
CS_ROLE(partition);
CS_ROLE(window);
CS_ROLE(transfer);
CS_ROLE(file);

#endif
