/* Which rules can break a legal program, and what the user must vouch for to get them. */
#ifndef CS_TUNER_SAFETY_H
#define CS_TUNER_SAFETY_H

#include "analyzer/analysis/tuning.h"
#include "analyzer/tuner/library.h"
#include "formats/rules/rules.h"

/* Returns NULL if the choice is safe given the promises, or else the option that would allow it. */
const char *cs_safety_needs(enum cs_tuned op, const struct cs_choice *choice,
                            struct cs_promises promises);

/* Sets `needs` in every entry of the results. */
void cs_safety_mark(struct cs_results *results, struct cs_promises promises);

/* Returns the library's algorithms for the collectives that `ops` selects, with what each needs. */
struct cs_algorithms cs_safety_list(const struct cs_library *library,
                                    const bool ops[CS_TUNED_COUNT], struct cs_promises promises);

/* Tells whether the collective's algorithm may depend on the message size. */
bool cs_safety_allows_sizes(enum cs_tuned op, struct cs_promises promises);

/* Tells whether the algorithm fails on more than two ranks. */
bool cs_safety_two_only(const struct cs_choice *choice);

/* Tells whether any rule at all makes Open MPI read the send type, even where MPI ignores it. */
bool cs_safety_reads_type(enum cs_tuned op);

/* Completes the name and number of each rule's algorithm. Remarks on each rule that is unknown or
 * unsafe, and on a format that the library misreads. */
void cs_safety_lint(struct cs_rules *rules, const struct cs_library *library,
                    struct cs_promises promises, struct cs_remarks *remarks);

#endif
