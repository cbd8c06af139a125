/* The running Open MPI: its algorithms, and communicators that use a chosen one. */
#ifndef CS_TUNER_LIBRARY_H
#define CS_TUNER_LIBRARY_H

#include "formats/base/error.h"
#include "formats/rules/collectives.h"

#include <mpi.h>

enum { CS_MOST_ALGORITHMS = 24 };

struct cs_library {
    struct {
        struct cs_choice at[CS_MOST_ALGORITHMS]; /* the built-in choice is not among them */
        size_t count;
        bool forced; /* the user's parameters force one; the tuner itself ignores that */
    } algorithms[CS_TUNED_COUNT];
    char other_components[2][48]; /* components that outrank tuned on one host, and on several:
                                     "han+ucc" */
    int priority;                 /* tuned's own */
};

/* Before MPI_Init: sets the parameters that tuning needs. Fails unless the library is Open MPI. */
int cs_library_prepare(struct cs_error *err);

/* Asks the library through MPI_T, which needs no MPI_Init. Close it in any case. */
int cs_library_open(struct cs_library *library, struct cs_error *err);
void cs_library_close(void);

/* Has Open MPI read a rules file as MPI_Init would, for later communicators made with CS_BY_RULES.
 * A file that it drops is no failure. */
int cs_library_load(const char *path, struct cs_error *err);

/* The algorithm of that number, or NULL. */
const struct cs_choice *cs_library_find(const struct cs_library *library, enum cs_tuned op,
                                        uint32_t algorithm);

/* Collective. A duplicate of `parent` that returns its errors, on which `op` runs by `algorithm`:
 * a number, 0 for the built-in choice, CS_OTHER_COMPONENT, or CS_BY_RULES. MPI_COMM_NULL if the
 * library does not let us choose. */
#define CS_BY_RULES (CS_OTHER_COMPONENT - 1)
MPI_Comm cs_library_switch(const struct cs_library *library, MPI_Comm parent, enum cs_tuned op,
                           uint32_t algorithm);

#endif
