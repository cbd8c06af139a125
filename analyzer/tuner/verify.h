/* Checking a rules file: by reading it, and under a launcher by running it.
 *
 * Open MPI reads its rules once, in MPI_Init, and does not tell what became of them. So it is given
 * a copy of the text with a tripwire inside each rule, at one odd size that nothing else uses. */
#ifndef CS_TUNER_VERIFY_H
#define CS_TUNER_VERIFY_H

#include "analyzer/cli/command.h"
#include "analyzer/tuner/settings.h"

/* Before MPI_Init. A file that is missing or faulty is left for cs_verify_run() to report. */
int cs_verify_prepare(const char *path, struct cs_error *err);

/* Collective. Reports, and fails if the file has a fault, is not obeyed, or gives wrong results. */
int cs_verify_run(const struct cs_job *job, const struct cs_tune_settings *settings,
                  const struct cs_library *library, const char *path, struct cs_error *err);

#endif
