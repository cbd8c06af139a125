/* One kind of collective call with its buffers: making it, and checking what it delivers. */
#ifndef CS_TUNER_TEST_CALL_H
#define CS_TUNER_TEST_CALL_H

#include "analyzer/tuner/workload.h"

struct cs_test_call {
    enum cs_tuned op;
    const struct cs_team *team; /* the ranks that take part; rank 0 is the root */
    uint8_t *send, *receive;
    size_t block, send_size, receive_size;
    int count; /* elements in a block */
    int *send_counts, *send_starts, *receive_counts, *receive_starts;
    MPI_Datatype type;
    MPI_Op reduction;
};

/* Collective. Sets up the buffers. Returns false on all ranks, with nothing to close, if any needs
 * more than `memory` bytes of buffers, or cannot get them. `memory` is at most INT_MAX. */
bool cs_test_call_open(struct cs_test_call *call, const struct cs_load *load,
                       const struct cs_team *team, uint64_t memory);
void cs_test_call_close(struct cs_test_call *call);

/* Makes the call on a duplicate of the team's communicator, and returns MPI's code. */
int cs_test_call_run(const struct cs_test_call *call, MPI_Comm comm);

/* Collective. Checks every byte of the result: plainly, in place, and with `ordered` also for a
 * non-commutative operation. Fails on all ranks alike. */
int cs_test_call_check(struct cs_test_call *call, MPI_Comm comm, bool ordered,
                       struct cs_error *err);

/* Collective. Makes the call, and tells whether all ranks reject it as having selected
 * CS_INVALID_ALGORITHM. Where the lookup size depends on the datatype alone, a whole block is one
 * element. */
bool cs_test_call_is_rejected(const struct cs_test_call *call, MPI_Comm comm);

#endif
