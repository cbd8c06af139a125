#ifndef CS_CRASH_H
#define CS_CRASH_H

/* From here on, a crash is told in one message that names the anchor. One inside libotf2 is put
 * down to the archive, and ends the command with status 1. Any other is told as a bug in collscope,
 * and ends it by the signal. NULL ends that. */
void cs_trace_guard(const char *anchor);

#endif
