/* Tells a crash of libotf2 on a damaged archive from a bug in collscope. */
#ifndef CS_CRASH_H
#define CS_CRASH_H

/* From here on, a crash of the calling thread is told in one message that names the anchor. One
 * inside libotf2 is blamed on the archive, and ends the command with status 1. Any other is told as
 * a bug in collscope, and ends it by the signal. Passing NULL ends this; calls do not nest. Each
 * thread may guard a trace of its own. */
void cs_trace_guard(const char *anchor);

#endif
