/* The running Open MPI: its algorithms, and communicators that use a chosen one. */
#ifndef CS_TUNER_LIBRARY_H
#define CS_TUNER_LIBRARY_H

#include "formats/base/error.h"
#include "formats/rules/rules.h"

#include <mpi.h>

enum { CS_MOST_ALGORITHMS = 24 };

struct cs_library {
    struct {
        struct cs_choice at[CS_MOST_ALGORITHMS]; /* The built-in choice is not among them. */
        size_t count;
        bool forced; /* The user's parameters force one. The tuner itself ignores that. */
    } algorithms[CS_TUNED_COUNT];
    /* The components that outrank tuned on one host, and on several, such as "han+ucc". */
    char other_components[2][48];
    int priority;                /* tuned's own */
    enum cs_rules_format format; /* as cs_library_rules_format() returns it */
};

/* Returns the format of rules that the MPI library reads rightly: JSON from Open MPI 6 on, which
 * misreads classic files, and classic for any other. It needs no MPI_Init. */
enum cs_rules_format cs_library_rules_format(void);

/* Sets the parameters that tuning needs, before MPI_Init. Fails unless the library is Open MPI. */
int cs_library_prepare(struct cs_error *err);

/* Fills `library` through MPI_T, which needs no MPI_Init. Close it even if this fails. */
int cs_library_open(struct cs_library *library, struct cs_error *err);
void cs_library_close(void);

/* Has Open MPI read a rules file as MPI_Init would, for later communicators made with CS_BY_RULES.
 * A file that it drops is no failure. */
int cs_library_load(const char *path, struct cs_error *err);

/* Lets the JSON rules that are loaded from now on name CS_INVALID_ALGORITHM, as classic ones can.
 */
int cs_library_accept_invalid(const struct cs_library *library, struct cs_error *err);

/* Returns the algorithm that a rule selects, by number or by name, or NULL if there is none. */
const struct cs_choice *cs_library_find(const struct cs_library *library, enum cs_tuned op,
                                        const struct cs_rule *rule);

/* Collective. Returns a duplicate of `parent` that returns its errors, and on which `op` runs by
 * `algorithm`: a number, 0 for the built-in choice, CS_OTHER_COMPONENT, or CS_BY_RULES. The caller
 * frees it. Returns MPI_COMM_NULL if the library does not let us choose. */
#define CS_BY_RULES (CS_OTHER_COMPONENT - 1)
MPI_Comm cs_library_switch(const struct cs_library *library, MPI_Comm parent, enum cs_tuned op,
                           uint32_t algorithm);

#endif
