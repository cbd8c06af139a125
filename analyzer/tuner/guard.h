/* Running MPI calls that may hang or crash, and coming back from them. For one thread only. */
#ifndef CS_TUNER_GUARD_H
#define CS_TUNER_GUARD_H

#include "formats/base/common.h"

enum { CS_GUARD_LATE = -1 };

/* Runs `work`. Returns 0 if it finished, CS_GUARD_LATE if it outlasted its time, or the signal with
 * which it crashed. Unless it finished, MPI may still write to the buffers and match the messages
 * of the call that was left: never free or reuse those buffers and that communicator. */
int cs_guard_run(void (*work)(void *data), void *data, uint64_t allowed_ns);

/* Inside the work: sets its time anew, from now on. */
void cs_guard_allow(uint64_t ns);

#endif
