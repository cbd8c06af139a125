/* What the running MPI library calls itself and its transports. MPI has no interface for this. */
#ifndef CS_LINKS_NAMING_H
#define CS_LINKS_NAMING_H

#include "formats/runtime/links/links.h"

/* Sets `name` to a text such as "Open MPI v4.1.4, ob1" or "MPICH 4.0.2, ch4:ucx". */
void cs_name_library(char name[CS_LINKS_NAME_SIZE]);

struct cs_route {
    char name[CS_LINKS_WORD_SIZE]; /* "" where the library does not tell */
    bool exact; /* chosen for this peer; else a layer, such as UCX, that chooses by itself */
};

/* Returns what carries messages to the peer. The peer must have been sent a message before. */
struct cs_route cs_name_route(MPI_Comm comm, uint32_t peer);

#endif
