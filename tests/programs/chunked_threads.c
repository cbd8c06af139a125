/* Six MPI_Ibcast, each started by a second thread and completed by the first. */
#include <mpi.h>
#include <pthread.h>

enum { CALLS = 6 };

static MPI_Request requests[CALLS];

static void *start_all(void *data)
{
    static int values[CALLS][CALLS];
    for (int i = 0; i < CALLS; i++)
        MPI_Ibcast(values[i], i + 1, MPI_INT, 0, MPI_COMM_WORLD, &requests[i]);
    return data;
}

int main(int argc, char **argv)
{
    int provided;
    pthread_t thread;
    MPI_Status statuses[CALLS];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    pthread_create(&thread, NULL, start_all, NULL);
    pthread_join(thread, NULL);
    MPI_Waitall(CALLS, requests, statuses);
    MPI_Finalize();
    return 0;
}
