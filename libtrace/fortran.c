#include "libtrace/fortran.h"

#include <dlfcn.h>

struct cs_sentinels cs_sentinels;

/* The program's own copy of a common block comes first, as it does for MPI. */
static void *variable(cs_finder *find, const char *name)
{
    void *address = dlsym(RTLD_DEFAULT, name);
    return address ? address : find(name);
}

static const void *pointer(cs_finder *find, const char *name)
{
    const void *const *address = variable(find, name);
    return address ? *address : NULL;
}

void cs_fortran_prepare(cs_finder *find)
{
    static atomic_bool prepared;
    if (prepared)
        return;
    struct cs_sentinels found;
#ifdef OPEN_MPI
    found.in_place = variable(find, "mpi_fortran_in_place_");
    found.bottom = variable(find, "mpi_fortran_bottom_");
#else
    /* MPICH learns these addresses only in its first Fortran call, which we are ahead of. */
    void (*learn)(void);
    *(void **)&learn = variable(find, "mpirinitf_");
    if (learn)
        learn();
    found.in_place = pointer(find, "MPIR_F_MPI_IN_PLACE");
    found.bottom = pointer(find, "MPIR_F_MPI_BOTTOM");
#endif
    static const char *const names[] = {"MPI_F_STATUS_IGNORE", "MPI_F_STATUSES_IGNORE",
                                        "MPI_F08_STATUS_IGNORE", "MPI_F08_STATUSES_IGNORE"};
    for (size_t i = 0; i < CS_COUNT(names); i++)
        found.no_status[i] = pointer(find, names[i]);
    cs_sentinels = found;
    prepared = true;
}
