/* What the programs of the capture tests share. */
#ifndef CAPTURE_COMMON_H
#define CAPTURE_COMMON_H

#include <dlfcn.h>
#include <mpi.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT(Name) MPI_##Name##_init
#else
#include <mpi-ext.h>
#define PERSISTENT(Name) MPIX_##Name##_init
#endif

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))
#define REQUIRE(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

static int me, world_size;
static FILE *truth; /* what this rank did, as one JSON object a line */

static inline _Noreturn void fail(const char *condition, int line)
{
    fprintf(stderr, "rank %d, line %d: not %s\n", me, line, condition);
    exit(1);
}

#ifdef MPICH
/* MPICH spins in this function of UCX, and tests have more ranks than cores. */
unsigned ucp_worker_progress(void *worker);
unsigned ucp_worker_progress(void *worker)
{
    static unsigned (*_Atomic next)(void *);
    if (!next)
        next = (unsigned (*)(void *))dlsym(RTLD_NEXT, "ucp_worker_progress");
    const unsigned events = next(worker);
    if (!events)
        sched_yield();
    return events;
}
#endif

struct scenario {
    const char *name;
    void (*play)(void);
};

/* Plays the scenario that the first argument names. The truth goes to truth.RANK. */
static inline int play(int argc, char **argv, const struct scenario *scenarios, int count,
                       int thread_level)
{
    int provided, chosen = 0;
    while (argc > 1 && chosen < count && strcmp(scenarios[chosen].name, argv[1]) != 0)
        chosen++;
    REQUIRE(argc > 1 && chosen < count);
    MPI_Init_thread(&argc, &argv, thread_level, &provided);
    REQUIRE(provided >= thread_level);
    MPI_Comm_rank(MPI_COMM_WORLD, &me);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    char path[32];
    snprintf(path, sizeof path, "truth.%d", me);
    truth = fopen(path, "w");
    REQUIRE(truth);
    setlinebuf(truth);
    scenarios[chosen].play();
    fclose(truth);
    return MPI_Finalize();
}

static inline MPI_Comm named(MPI_Comm comm, const char *name)
{
    if (comm != MPI_COMM_NULL)
        MPI_Comm_set_name(comm, name);
    return comm;
}

static inline MPI_Comm split(MPI_Comm parent, int color, int key)
{
    MPI_Comm comm;
    MPI_Comm_split(parent, color, key, &comm);
    return comm;
}

/* World rank 1 against all others. */
static inline MPI_Comm unequal_intercomm(void)
{
    MPI_Comm local = split(MPI_COMM_WORLD, me == 1, me), inter;
    MPI_Intercomm_create(local, 0, MPI_COMM_WORLD, me != 1, 7, &inter);
    MPI_Comm_free(&local);
    return inter;
}

/* The world rank of a peer; -1 for MPI_PROC_NULL. */
static inline int world_rank(MPI_Comm comm, int peer)
{
    MPI_Group group, world;
    int inter, rank = -1;
    MPI_Comm_test_inter(comm, &inter);
    (inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &group);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    if (peer != MPI_PROC_NULL)
        MPI_Group_translate_ranks(group, 1, &peer, world, &rank);
    MPI_Group_free(&group);
    MPI_Group_free(&world);
    return rank;
}

enum { WAIT, WAITALL, WAITANY, WAITSOME, TEST, TESTALL, TESTANY, TESTSOME, WAYS };
enum { MOST_REQUESTS = 8 };

/* One call of a Wait or Test form, after `done` requests have ended. Returns how many have now. */
static inline int advance(int way, int count, MPI_Request *requests, MPI_Status *statuses, int done)
{
    MPI_Status *const status = statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses;
    int ended = 1, indices[MOST_REQUESTS];
    if (way == WAIT)
        MPI_Wait(&requests[done], status);
    if (way == WAITALL)
        MPI_Waitall(count, requests, statuses);
    if (way == WAITANY)
        MPI_Waitany(count, requests, indices, status);
    if (way == WAITSOME)
        MPI_Waitsome(count, requests, &ended, indices, statuses);
    if (way == TEST)
        MPI_Test(&requests[done], &ended, status);
    if (way == TESTALL)
        MPI_Testall(count, requests, &ended, statuses);
    if (way == TESTANY)
        MPI_Testany(count, requests, indices, &ended, status);
    if (way == TESTSOME)
        MPI_Testsome(count, requests, &ended, indices, statuses);
    if (ended == MPI_UNDEFINED || (ended && (way == WAITALL || way == TESTALL)))
        return count;
    return done + ended;
}

/* Ends the requests by one of the WAYS. Every other round of ways passes statuses, full of junk. */
static inline void complete(int turn, int count, MPI_Request *requests)
{
    MPI_Status statuses[MOST_REQUESTS];
    MPI_Status *volatile given = turn / WAYS % 2 ? statuses : MPI_STATUSES_IGNORE;
    memset(statuses, 0xff, sizeof statuses);
    for (int done = 0; done < count;)
        done = advance(turn % WAYS, count, requests, given, done);
}

#endif
