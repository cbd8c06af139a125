/* Which rules can break a legal program, and what the user must vouch for to get them. */
#ifndef CS_TUNER_SAFETY_H
#define CS_TUNER_SAFETY_H

#include "analyzer/tuner/library.h"
#include "formats/rules/rules.h"

struct cs_promises {
    bool commutative; /* every reduction's operation commutes */
    bool regular;     /* a call has one datatype, and true arguments even where they are ignored */
    bool valid_types; /* an ignored send type is a valid handle or MPI_DATATYPE_NULL */
};

/* NULL if the choice is safe given the promises; else the option that would allow it. */
const char *cs_safety_needs(enum cs_tuned op, const struct cs_choice *choice,
                            struct cs_promises promises);

/* Whether the collective's algorithm may depend on the message size. */
bool cs_safety_allows_sizes(enum cs_tuned op, struct cs_promises promises);

bool cs_safety_two_only(const struct cs_choice *choice);

/* Whether any rule at all makes Open MPI read the send type, even where MPI ignores it. */
bool cs_safety_reads_type(enum cs_tuned op);

/* Names the rules' algorithms, and remarks on each rule that is unknown or unsafe. */
void cs_safety_lint(struct cs_rules *rules, const struct cs_library *library,
                    struct cs_promises promises, struct cs_remarks *remarks);

#endif
