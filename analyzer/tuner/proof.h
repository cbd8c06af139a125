/* Proving that Open MPI obeys each rule of a file.
 *
 * Open MPI is given copies of the text in which some rules name an algorithm that does not exist.
 * A call then fails exactly if it selects such a rule. */
#ifndef CS_TUNER_PROOF_H
#define CS_TUNER_PROOF_H

#include "analyzer/analysis/tuning.h"
#include "analyzer/tuner/measure.h"

/* Collective over the world. Tries each of measure->rules, which were read from `text`, at its
 * least and greatest size and number of ranks. Only rank 0's proofs are complete. Fails on all
 * ranks if a rule is ignored. The last copy stays loaded. */
int cs_proof_run(const struct cs_measuring *measure, const char *text, struct cs_proofs *proofs,
                 struct cs_error *err);

#endif
