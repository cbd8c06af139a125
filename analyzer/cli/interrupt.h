/* Ctrl-C, SIGTERM and SIGHUP. */
#ifndef CS_INTERRUPT_H
#define CS_INTERRUPT_H

#include <stdbool.h>

/* From now on these signals remove what the command has not finished writing, and then end the
 * process as they would have. A `speaker` says so first. A signal that is ignored, as under nohup,
 * stays ignored. Call it on the thread that does the work. */
void cs_interrupt_catch(bool speaker);

#endif
