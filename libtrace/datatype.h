/* Questions about an application's datatypes, and the memory that they describe. */
#ifndef CS_DATATYPE_H
#define CS_DATATYPE_H

#include "formats/base/common.h"

#include <mpi.h>

/* What MPI_Type_get_envelope() tells. */
struct cs_envelope {
    MPI_Count integers, addresses, large_counts, types;
    int combiner;
};

/* Also works on a type that was made with large counts, under a newer MPI than the build's. */
struct cs_envelope cs_type_envelope(MPI_Datatype type);

/* Whether the processor can read `count` items of the type at `address`. It cannot in a GPU's
 * memory, for one. False also where that cannot be told. Preserves errno. */
bool cs_buffer_is_readable(uintptr_t address, int64_t count, MPI_Datatype type);

#endif
