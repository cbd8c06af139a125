/* Checking a rules file: by reading it, and under a launcher by running it. */
#ifndef CS_TUNER_VERIFY_H
#define CS_TUNER_VERIFY_H

#include "analyzer/analysis/tuning.h"
#include "analyzer/tuner/proof.h"
#include "analyzer/tuner/settings.h"

/* Collective. Fails if the file has a fault, is not obeyed, or gives wrong results. In any case,
 * rank 0's `verification` holds what was found, and all ranks must free theirs. */
int cs_verify(const struct cs_team *world, const struct cs_tune_settings *settings,
              const struct cs_library *library, const char *path,
              struct cs_verification *verification, struct cs_error *err);
void cs_verification_free(struct cs_verification *verification);

#endif
