/* All that the tuner uses of Open MPI beyond MPI and MPI_T, each with the reason. The names are
 * looked up at run time, so a library that lacks one gives NULL or false. */
#ifndef CS_TUNER_INTERNALS_H
#define CS_TUNER_INTERNALS_H

#include "formats/base/common.h"

/* Where the control variable of this MPI_T index is stored. MPI_T_cvar_write() refuses allgatherv's
 * algorithm and tuned's priority, switch for dynamic rules and file name, since they are registered
 * as constant or read-only. Yet tuned reads them anew whenever it needs them. */
void *cs_ompi_storage(int index);

/* Runs the step of MPI_Init in which tuned reads its rules file. MPI has no way to read a second
 * file, and proving a rule takes another file than timing it. Older communicators keep their rules.
 */
bool cs_ompi_reopen_tuned(void);

/* Has `poll` called now and then while a rank waits inside MPI, at a moment when the library holds
 * no lock and handles no message. MPI has no way to give up a blocking collective. */
bool cs_ompi_poll_while_waiting(int (*poll)(void));

#endif
