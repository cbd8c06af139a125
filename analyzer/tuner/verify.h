/* Checking a rules file: by reading it, and under a launcher by running it. */
#ifndef CS_TUNER_VERIFY_H
#define CS_TUNER_VERIFY_H

#include "analyzer/cli/command.h"
#include "analyzer/tuner/settings.h"

/* Collective. Reports, and fails if the file has a fault, is not obeyed, or gives wrong results. */
int cs_verify_run(const struct cs_job *job, const struct cs_tune_settings *settings,
                  const struct cs_library *library, const char *path, struct cs_error *err);

#endif
