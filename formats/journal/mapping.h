/* The mapped parts of journals. A store to one can fault, as when the file is truncated or a
 * copy-on-write disk is full, so each is registered for the handler of SIGBUS. */
#ifndef CS_JOURNAL_MAPPING_H
#define CS_JOURNAL_MAPPING_H

#include "formats/base/common.h"

/* Maps `size` bytes of a file from any offset, or plain memory if `fd` is -1. A fault in it will
 * set *error to EFAULT. Returns NULL, with errno set, on failure. */
void *cs_mapping_open(int fd, uint64_t offset, size_t size, int *error);

void cs_mapping_close(void *address);

/* If the address lies in a mapping, puts plain memory in its place, so that the faulting store can
 * be repeated, and returns true. It is safe in a signal handler. */
bool cs_mapping_repair(const void *address);

/* Puts plain memory in the place of every mapping, so that nothing reaches the files any more. It
 * is safe after fork(). */
void cs_mappings_detach(void);

#endif
