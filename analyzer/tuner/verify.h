/* Checking a rules file: by reading it, and under a launcher by running it. */
#ifndef CS_TUNER_VERIFY_H
#define CS_TUNER_VERIFY_H

#include "analyzer/tuner/proof.h"
#include "analyzer/tuner/results.h"
#include "analyzer/tuner/settings.h"

/* The three steps follow each other, and the first that fails is the last. */
struct cs_verification {
    const char *path;

    bool read; /* The file has been read, and the next four are set. */
    struct cs_buf text;
    struct cs_rules rules;
    struct cs_remarks remarks;   /* by line */
    struct cs_promises promises; /* those of the file and of the options together */

    bool launched; /* The job has several ranks, so a file without faults is also run. */
    struct cs_proofs proofs;

    bool run; /* The collectives have been run under the rules, and the rest is set. */
    struct cs_coverage coverage;
    struct cs_record record;
    struct cs_results results;
    const char *other_component; /* what outranks tuned in this job, or ""; in the library */
};

/* Collective. Fails if the file has a fault, is not obeyed, or gives wrong results. In any case,
 * rank 0's `verification` holds what was found, and all ranks must free theirs. */
int cs_verify(const struct cs_team *world, const struct cs_tune_settings *settings,
              const struct cs_library *library, const char *path,
              struct cs_verification *verification, struct cs_error *err);
void cs_verification_free(struct cs_verification *verification);

#endif
