/* Ending the job, with a message, when an algorithm hangs or crashes. MPI has no way to give up a
 * blocking collective, and its state after a crash is unknown, so a new job has to continue. */
#ifndef CS_TUNER_WATCHDOG_H
#define CS_TUNER_WATCHDOG_H

#include "formats/base/common.h"

struct cs_watchdog;

/* Starts a thread that waits for a deadline. If one passes, the thread calls `on_timeout`, which
 * may be NULL and must not call MPI, and ends the process with status 1. Launchers then end the
 * job. A process has one watchdog at a time, since it also sets the handlers of fatal signals. */
struct cs_watchdog *cs_watchdog_start(void (*on_timeout)(void *data), void *data);

/* Sets the deadline to `ns` from now. If the process crashes, `crash_note` is printed before the
 * signal takes its usual course. */
void cs_watchdog_arm(struct cs_watchdog *watchdog, uint64_t ns, const char *crash_note);

/* Ends the thread, restores the handlers and frees the watchdog. */
void cs_watchdog_stop(struct cs_watchdog *watchdog);

#endif
