#include <mpi.h>

#if MPI_VERSION >= 4
#define LARGE
#endif

#include "capture_random.h"
