/* Hashes of the blocks of a collective, for --checksums. A block is hashed as MPI_Pack lays it out,
 * so sender and receiver agree whatever their datatypes. A call with a block that the processor
 * cannot read, as in a GPU's memory, gets no hashes. All this work runs on the spare stack. */
#ifndef CS_CHECKSUM_H
#define CS_CHECKSUM_H

#include "libtrace/layout.h"

/* A call's blocks, copied so that they outlive its arguments and its datatypes. */
struct cs_checked;

/* NULL if the arguments make no sense, or memory is out. */
struct cs_checked *cs_checked_create(const struct cs_call *c);

/* Accepts NULL. */
void cs_checked_free(struct cs_checked *checked);

/* Hashes the blocks that are to be sent. */
void cs_checked_before(struct cs_checked *checked);

/* Hashes the blocks that were received, and journals the description with all the hashes. */
uint32_t cs_checked_after(struct cs_checked *checked, struct cs_thread *thread,
                          struct cs_head head);

#endif
