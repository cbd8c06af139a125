/* Runs our work inside an application's thread without using, or changing, that thread's state. */
#ifndef CS_GUEST_H
#define CS_GUEST_H

#include "formats/base/common.h"

/* Calls work(data) on a spare stack, in the default floating-point environment, with signals and
 * cancellation held back. A write that passes the file size limit or meets a closed pipe fails and
 * raises no signal. All of that, and errno, are as before when it returns. Calls may nest. */
void cs_guest_run(void (*work)(void *data), void *data);

/* For work that may take long: until cs_guest_run() returns, the signals that the application
 * leaves to their default action can end the process as usual. */
void cs_guest_stay_killable(void);

/* For work that waits: lets the application's handlers take the signals that are pending. */
void cs_guest_deliver_signals(void);

#endif
