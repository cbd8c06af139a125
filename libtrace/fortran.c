#include "libtrace/fortran.h"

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
