/* Cleans up when Ctrl-C, SIGTERM or SIGHUP ends a command. This is per process, as signals are. */
#ifndef CS_INTERRUPT_H
#define CS_INTERRUPT_H

#include "formats/folder/claim.h"

/* From now on these signals remove what the command has not finished writing, and then end the
 * process as they would have. With `announce`, it says so first. A signal that is ignored, as under
 * nohup, stays ignored. Call it on the thread that does the work. */
void cs_interrupt_catch(bool announce);

/* For work that can stop at a good point: from a call with true to one with false, SIGINT and
 * SIGTERM only make cs_interrupt_is_pending() true. */
void cs_interrupt_defer(bool begin);
bool cs_interrupt_is_pending(void);

/* Call this once the command has done its work: a signal then no longer says that it was
 * interrupted. */
void cs_interrupt_silence(void);

/* Calls cs_output_claim(), with the signals held back until all that it makes can be removed. */
int cs_interrupt_safe_claim(const char *wanted, struct cs_claim *claim, struct cs_error *err);

#endif
