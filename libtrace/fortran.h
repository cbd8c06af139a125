/* Reading the arguments of a call, whichever binding it came through. */
#ifndef CS_FORTRAN_H
#define CS_FORTRAN_H

#include "libtrace/call.h"
#include "libtrace/core.h"

#include <string.h>

/* The standard ABI has no Fortran binding, and so no wrapper reaches these conversions. */
#if defined MPI_ABI_VERSION && MPI_ABI_VERSION > 0
#define MPI_Fint int
#define PMPI_Comm_f2c PMPI_Comm_fromint
#define PMPI_Type_f2c PMPI_Type_fromint
#define PMPI_Request_f2c PMPI_Request_fromint
#define PMPI_Message_f2c PMPI_Message_fromint
#define PMPI_Win_f2c PMPI_Win_fromint
#define PMPI_File_f2c PMPI_File_fromint
#define PMPI_Group_f2c PMPI_Group_fromint
#define PMPI_Status_f2c(from, to) memcpy(to, from, sizeof(MPI_Status))
#endif

/* NOLINTNEXTLINE(misc-redundant-expression): it differs in a library built for 8-byte integers */
_Static_assert(sizeof(MPI_Fint) == sizeof(int), "Fortran's INTEGER must be as wide as int");

/* Where the library keeps Fortran's special arguments. */
struct cs_sentinels {
    const void *in_place, *bottom, *no_status[4];
};
extern struct cs_sentinels cs_sentinels;

/* Call before a Fortran wrapper runs for the first time. */
void cs_fortran_prepare(cs_finder *find);

/* The buffer as C would name it. */
static inline const void *cs_fortran_buffer(const void *buffer)
{
    return buffer == cs_sentinels.in_place ? MPI_IN_PLACE
           : buffer == cs_sentinels.bottom ? MPI_BOTTOM
                                           : buffer;
}

/* Stands for the address of an array section that is not known to be contiguous. */
#define CS_SCATTERED ((const void *)UINTPTR_MAX)

/* The same for a buffer that comes as an array descriptor, or CS_SCATTERED. */
const void *cs_fortran_array(const void *descriptor);

#ifdef OPEN_MPI
/* Open MPI looks each handle up in a table, but predefined ones never change. */
enum { CS_FORTRAN_TYPES = 128, CS_FORTRAN_WORLD = 0 };
extern _Atomic(MPI_Datatype) cs_fortran_types[CS_FORTRAN_TYPES];
MPI_Datatype cs_fortran_type_slowly(MPI_Fint handle);

static inline MPI_Datatype cs_fortran_type(MPI_Fint handle)
{
    MPI_Datatype type = (unsigned)handle < CS_FORTRAN_TYPES
                            ? atomic_load_explicit(&cs_fortran_types[handle], memory_order_relaxed)
                            : NULL;
    return type ? type : cs_fortran_type_slowly(handle);
}

static inline MPI_Comm cs_fortran_comm(MPI_Fint handle)
{
    return handle == CS_FORTRAN_WORLD ? MPI_COMM_WORLD : PMPI_Comm_f2c(handle);
}
#else
#define cs_fortran_type PMPI_Type_f2c
#define cs_fortran_comm PMPI_Comm_f2c
#endif

#define CS_HANDLE_AT(c, Type, array, i)                                                            \
    ((c)->binding == CS_C ? ((const MPI_##Type *)(array))[i]                                       \
                          : PMPI_##Type##_f2c(((const MPI_Fint *)(array))[i]))

static inline MPI_Datatype cs_type_at(const struct cs_call *c, const void *types, size_t i)
{
    return c->binding == CS_C ? ((const MPI_Datatype *)types)[i]
                              : PMPI_Type_f2c(((const MPI_Fint *)types)[i]);
}

/* Reads an MPI_COUNT_KIND argument, which MPICH 4.0 takes as a plain INTEGER outside mpi_f08. */
static inline int64_t cs_fortran_long_count(CS_UNUSED const struct cs_call *c,
                                            const MPI_Count *count)
{
#if defined MPICH_NUMVERSION && MPICH_NUMVERSION < 40100000
    if (c->binding == CS_FORTRAN)
        return *(const MPI_Fint *)count;
#endif
    return *count;
}

static inline bool cs_statuses_ignored(const struct cs_call *c)
{
    const void *const *none = cs_sentinels.no_status;
    if (c->binding == CS_C)
        return c->statuses == (c->many_statuses ? MPI_STATUSES_IGNORE : (void *)MPI_STATUS_IGNORE);
    return c->statuses == none[0] || c->statuses == none[1] || c->statuses == none[2] ||
           c->statuses == none[3];
}

/* A Fortran status is as large as a C one in both Open MPI and MPICH. */
static inline const MPI_Status *cs_status_at(const struct cs_call *c, size_t i, MPI_Status *copy)
{
    if (c->binding == CS_C)
        return (const MPI_Status *)c->statuses + i;
    PMPI_Status_f2c((const MPI_Fint *)c->statuses + i * (sizeof *copy / sizeof(MPI_Fint)), copy);
    return copy;
}

#endif
