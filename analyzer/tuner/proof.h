/* Proving that Open MPI obeys each rule of a file, which it does not tell by itself.
 *
 * It is given copies of the text in which some rules name a tripwire: an algorithm that does not
 * exist. A call then fails exactly if it selects such a rule. */
#ifndef CS_TUNER_PROOF_H
#define CS_TUNER_PROOF_H

#include "analyzer/cli/out.h"
#include "analyzer/tuner/measure.h"

/* Collective over the world. Tries each of measure->rules, which were read from `text`, at its
 * least and greatest size and number of ranks. Reports, and fails if one is ignored. Leaves the
 * last copy loaded. */
int cs_proof_run(const struct cs_measuring *measure, const char *text, struct cs_out *out,
                 struct cs_error *err);

#endif
