#include "libtrace/fortran.h"

#include "libtrace/thread.h"

struct cs_sentinels cs_sentinels;

#ifdef OPEN_MPI
static struct cs_sentinels find_sentinels(cs_finder *find)
{
    return (struct cs_sentinels){
        find("mpi_fortran_in_place_"),
        find("mpi_fortran_bottom_"),
        {find("mpi_fortran_status_ignore_"), find("mpi_fortran_statuses_ignore_")}};
}
#else
static const void *pointer(cs_finder *find, const char *name)
{
    const void *const *address = find(name);
    return address ? *address : NULL;
}

static struct cs_sentinels find_sentinels(cs_finder *find)
{
    /* MPICH learns these addresses only in its first Fortran call, which we are ahead of. */
    void (*learn)(void);
    *(void **)&learn = find("mpirinitf_");
    if (learn)
        learn();
    return (struct cs_sentinels){
        pointer(find, "MPIR_F_MPI_IN_PLACE"),
        pointer(find, "MPIR_F_MPI_BOTTOM"),
        {pointer(find, "MPI_F_STATUS_IGNORE"), pointer(find, "MPI_F_STATUSES_IGNORE"),
         pointer(find, "MPI_F08_STATUS_IGNORE"), pointer(find, "MPI_F08_STATUSES_IGNORE")}};
}
#endif

void cs_fortran_prepare(cs_finder *find)
{
    static atomic_bool prepared;
    if (prepared)
        return;
    cs_sentinels = find_sentinels(find);
    prepared = true;
}

#ifdef OPEN_MPI
_Atomic(MPI_Datatype) cs_fortran_types[CS_FORTRAN_TYPES];

MPI_Datatype cs_fortran_type_slowly(MPI_Fint handle)
{
    /* Only a type that a call has used is known to be valid, and so safe to ask about. */
    MPI_Datatype type = PMPI_Type_f2c(handle);
    if ((unsigned)handle < CS_FORTRAN_TYPES && cs_this_thread &&
        cs_type_is_cached(cs_this_thread, type))
        cs_fortran_types[handle] = type;
    return type;
}
#endif
