/* A spare stack, for our work inside an application whose own may be a few KiB. */
#ifndef CS_STACK_H
#define CS_STACK_H

#include "formats/base/common.h"

/* Calls work(data) on a stack of ours, in this thread. A nested call stays on the same stack, and
 * an unwinder can walk from it to the caller's frames. Returns false, without calling `work`, if
 * there is no memory for the stack. It uses nothing but libc, and preserves errno. */
bool cs_stack_run(void (*work)(void *data), void *data);

/* From within `work` above: calls this `work` on the application's stack again. A garbage
 * collector's signal handler, for one, relies on being there. */
void cs_stack_run_outside(void (*work)(void *data), void *data);

#endif
