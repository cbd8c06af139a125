/* All that the tuner uses of Open MPI beyond MPI and MPI_T, each with the reason. The names are
 * looked up at run time, so a library that lacks one gives NULL or false. */
#ifndef CS_TUNER_INTERNALS_H
#define CS_TUNER_INTERNALS_H

#include "formats/base/common.h"

/* Returns where the control variable of this MPI_T index is stored. MPI_T_cvar_write() refuses
 * allgatherv's algorithm and tuned's priority, switch for dynamic rules and file name, since they
 * are registered as constant or read-only. Yet tuned reads them anew whenever it needs them. */
void *cs_ompi_storage(int index);

/* Runs the step of MPI_Init in which tuned reads its rules file. MPI has no way to read a second
 * file, and proving a rule takes another file than timing it. Older communicators keep their rules.
 */
bool cs_ompi_reopen_tuned(void);

/* Has Open MPI 6 accept the algorithm numbers from 0 to `most` for a collective in JSON rules. It
 * would otherwise skip a rule with an algorithm that does not exist, and no call could show that it
 * selects that rule. `names` has a name, or NULL, for each number. */
bool cs_ompi_accept_algorithms(uint32_t collective_id, const char *const *names, uint32_t most);

#endif
