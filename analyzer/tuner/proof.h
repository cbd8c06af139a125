/* Proving that Open MPI obeys each rule of a file.
 *
 * Open MPI is given copies of the text in which some rules name an algorithm that does not exist.
 * A call then fails exactly if it selects such a rule. */
#ifndef CS_TUNER_PROOF_H
#define CS_TUNER_PROOF_H

#include "analyzer/tuner/measure.h"

/* What became of a rule. Where several calls try it, the greatest of their values stands. */
enum cs_proof {
    CS_PROOF_NEVER_USED,
    CS_PROOF_FEW_RANKS,   /* Its communicators are larger than the pool. */
    CS_PROOF_NOT_MATCHED, /* The calls tried match an earlier rule, or have another placement. */
    CS_PROOF_NO_SIZE,     /* No whole number of bytes per rank gives a size in its range. */
    CS_PROOF_OVER_MEMORY,
    CS_PROOF_OBEYED,
    CS_PROOF_IGNORED,
};

/* The caller frees `at`. */
struct cs_proofs {
    enum cs_proof *at; /* one for each rule; NULL if the rules could not be tried */
    size_t obeyed, ignored;
};

/* Collective over the world. Tries each of measure->rules, which were read from `text`, at its
 * least and greatest size and number of ranks. Only rank 0's proofs are complete. Fails on all
 * ranks if a rule is ignored. The last copy stays loaded. */
int cs_proof_run(const struct cs_measuring *measure, const char *text, struct cs_proofs *proofs,
                 struct cs_error *err);

#endif
