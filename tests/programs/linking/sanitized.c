/* Two barriers and a sum. With an argument, it then makes a fault for each sanitizer to find. */
#include <limits.h>
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#ifdef OWN_DEFAULTS
const char *__asan_default_options(void); /* NOLINT */
const char *__asan_default_options(void)  /* NOLINT */
{
    return "detect_leaks=0";
}
#endif

static volatile int shared = INT_MAX;

static void *overflow(void *unused)
{
    shared = shared + 1;
    return unused;
}

int main(int argc, char **argv)
{
    int sum = 21;
    MPI_Init(&argc, &argv);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
    printf("sum %d\n", sum);
    fflush(stdout);
    if (argc > 1) {
        pthread_t thread;
        pthread_create(&thread, NULL, overflow, NULL);
        overflow(NULL);
        pthread_join(thread, NULL);
        volatile unsigned char *bytes = calloc(1, 1);
        shared = bytes[argc];
        free((void *)bytes);
    }
    return 0;
}
