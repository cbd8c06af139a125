#include "analyzer/cli/need.h"

#include "formats/base/error.h"

#include <mpi.h>

void cs_out_of_memory(void)
{
    cs_note("out of memory");
    int started = 0;
    PMPI_Initialized(&started);
    if (started)
        PMPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}
