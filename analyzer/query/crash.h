#ifndef CS_CRASH_H
#define CS_CRASH_H

/* From here on, a crash inside libotf2 on a damaged foreign archive ends the command with one
 * message and status 1. NULL ends that. */
void cs_trace_guard(const char *anchor);

#endif
