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

/* Whether gfortran compiled MPI's mpi_f08 module, and so its callers. */
static atomic_bool by_gfortran;

void cs_fortran_prepare(cs_finder *find)
{
    static atomic_bool prepared;
    if (!by_gfortran) /* a plugin may bring that library in later than the others */
        by_gfortran = find("__mpi_f08_types_MOD_mpi_comm_null");
    if (prepared)
        return;
    cs_sentinels = find_sentinels(find);
    prepared = true;
}

/* gfortran's array descriptor. Every compiler's starts with the address. */
struct descriptor {
    const void *address;
    ptrdiff_t offset;
    size_t element_size;
    int version;
    uint8_t rank, type;
    int16_t attribute;
    ptrdiff_t span; /* the bytes that a stride of 1 stands for */
    struct {
        ptrdiff_t stride, lower, upper;
    } dimensions[];
};

static bool is_contiguous(const struct descriptor *array)
{
    ptrdiff_t dense = 1;
    for (size_t i = 0; i < array->rank; i++) {
        const ptrdiff_t extent = array->dimensions[i].upper - array->dimensions[i].lower + 1;
        if (extent != 1 && array->dimensions[i].stride != dense)
            return false;
        dense *= extent;
    }
    return !array->rank || array->span == (ptrdiff_t)array->element_size;
}

const void *cs_fortran_array(const void *descriptor)
{
    const struct descriptor *array = descriptor;
    const void *address = cs_fortran_buffer(array->address);
    const bool special = address != array->address;
    return special || !cs_capture.settings.checksums || (by_gfortran && is_contiguous(array))
               ? address
               : CS_SCATTERED;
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
