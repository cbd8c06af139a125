/* Communicators from every constructor, and threads. Each communicator has one Allgather with a
 * count that no other has, and its members tell that count and who they are. */
#include "capture_common.h"

#include <pthread.h>

static void use(MPI_Comm comm, int count)
{
    if (comm == MPI_COMM_NULL)
        return;
    int rank;
    char *bytes = calloc((size_t)count, (size_t)world_size + 1);
    REQUIRE(bytes);
    MPI_Comm_rank(comm, &rank);
    MPI_Allgather(bytes, count, MPI_BYTE, bytes + count, count, MPI_BYTE, comm);
    fprintf(truth, "{\"count\": %d, \"member\": %d}\n", count, rank);
    free(bytes);
}

static void use_once(MPI_Comm *comm, int count)
{
    use(*comm, count);
    if (*comm != MPI_COMM_NULL)
        MPI_Comm_free(comm);
}

static MPI_Group group_of(int count, const int *ranks)
{
    MPI_Group world, group;
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_incl(world, count, ranks, &group);
    MPI_Group_free(&world);
    return group;
}

static void from_groups(void)
{
    MPI_Comm comm;
    MPI_Group halves = group_of(2, me % 2 ? (int[]){3, 1} : (int[]){0, 2});
    MPI_Comm_create(MPI_COMM_WORLD, halves, &comm);
    use_once(&comm, 10 + me % 2);
    for (int again = 0; again < 1 + me % 2; again++) {
        MPI_Comm_create_group(MPI_COMM_WORLD, halves, 5, &comm);
        use_once(&comm, 12 + me % 2 + again);
    }
#if MPI_VERSION >= 4
    MPI_Comm_create_from_group(halves, "halves", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    use_once(&comm, 15 + me % 2);
    MPI_Group others = group_of(2, me % 2 ? (int[]){0, 2} : (int[]){3, 1});
    MPI_Intercomm_create_from_groups(halves, 0, others, 0, "both", MPI_INFO_NULL,
                                     MPI_ERRORS_ARE_FATAL, &comm);
    use_once(&comm, 17);
    MPI_Group_free(&others);
#endif
    MPI_Group_free(&halves);
}

static void with_topologies(void)
{
    const int next = (me + 1) % 4, previous = (me + 3) % 4, one = 1;
    MPI_Comm grid, comm;
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, 2}, (int[]){0, 0}, 0, &grid);
    MPI_Cart_sub(grid, (int[]){1, 0}, &comm);
    use_once(&comm, 20 + me % 2);
    use_once(&grid, 22);
    MPI_Graph_create(MPI_COMM_WORLD, 2, (int[]){1, 2}, (int[]){1, 0}, 0, &comm);
    use_once(&comm, 23);
    MPI_Dist_graph_create(MPI_COMM_WORLD, 1, &me, &one, &next, &one, MPI_INFO_NULL, 0, &comm);
    use_once(&comm, 24);
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, &previous, &one, 1, &next, &one,
                                   MPI_INFO_NULL, 1, &comm);
    use_once(&comm, 25);
}

static void from_intercomms(void)
{
    MPI_Comm inter = unequal_intercomm(), comm;
    MPI_Comm_dup(inter, &comm);
    use_once(&comm, 30);
    comm = split(inter, me == 2 ? MPI_UNDEFINED : 0, -me);
    use_once(&comm, 31);
    MPI_Intercomm_merge(inter, me != 1, &comm);
    use_once(&comm, 32);
    use_once(&inter, 33);
    inter = unequal_intercomm();
    use_once(&inter, 34);
}

/* Odd and even ranks complete them in different orders. */
static void without_blocking(void)
{
    MPI_Comm comms[2];
    MPI_Request requests[2];
    MPI_Comm_idup(MPI_COMM_WORLD, &comms[0], &requests[0]);
#if MPI_VERSION >= 4
    MPI_Comm_idup_with_info(MPI_COMM_WORLD, MPI_INFO_NULL, &comms[1], &requests[1]);
#else
    MPI_Comm_idup(MPI_COMM_WORLD, &comms[1], &requests[1]);
#endif
    for (int i = 0; i < 2; i++)
        complete(2 * me + i, 1, &requests[(me + i) % 2]);
    for (int i = 0; i < 2; i++)
        use_once(&comms[i], 40 + i);
}

static int on_delete(MPI_Comm comm, int key, void *count, void *extra)
{
    (void)key, (void)extra;
    use(comm, *(int *)count);
    return MPI_SUCCESS;
}

/* Libraries clean up in the callback of an attribute, with collectives. */
static void while_being_freed(void)
{
    MPI_Comm comm = split(MPI_COMM_WORLD, 0, -me);
    int key, count = 50;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm_set_attr(comm, key, &count);
    MPI_Comm_set_name(comm, "doomed");
    MPI_Barrier(comm);
    MPI_Comm_free(&comm);
    MPI_Comm_free_keyval(&key);
    comm = split(MPI_COMM_WORLD, 0, me);
    use_once(&comm, 51);
}

/* On 4 ranks. */
static void constructors(void)
{
    MPI_Comm comm;
    use(MPI_COMM_WORLD, 1);
    use(MPI_COMM_SELF, 100 + me);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    use_once(&comm, 2);
    MPI_Comm_dup_with_info(MPI_COMM_SELF, MPI_INFO_NULL, &comm);
    use_once(&comm, 110 + me);
    MPI_Comm_split_type(MPI_COMM_WORLD, me ? MPI_COMM_TYPE_SHARED : MPI_UNDEFINED, -me,
                        MPI_INFO_NULL, &comm);
    use_once(&comm, 3);
    PMPI_Comm_split(MPI_COMM_WORLD, me / 2, -me, &comm); /* made out of the tool's sight */
    use_once(&comm, 4 + me / 2);
    from_groups();
    with_topologies();
    from_intercomms();
    without_blocking();
    while_being_freed();
}

/* Most have one member, because ranks that share a core are slow to agree. */
static void thousands(void)
{
    for (int i = 1; i <= 10000 / world_size + 200; i++) {
        const bool shared = i % 50 == 0, left_out = shared && i / 50 % world_size == me;
        MPI_Comm comm = split(shared ? MPI_COMM_WORLD : MPI_COMM_SELF, left_out ? MPI_UNDEFINED : 0,
                              i % 100 ? me : -me);
        use_once(&comm, i * world_size + (shared ? 0 : me));
    }
}

/* Groups of many members: rising, falling, with gaps, and in no order. */
static void crowd(void)
{
    int ranks[64];
    REQUIRE(world_size <= COUNT(ranks) && world_size % 7);
    for (int kind = 0; kind < 4; kind++) {
        int count = 0, mine;
        for (int r = 0; r < world_size; r++)
            if (kind != 2 || r % 5)
                ranks[count++] = kind == 1   ? world_size - 1 - r
                                 : kind == 3 ? r * 7 % world_size
                                             : r;
        MPI_Group group = group_of(count, ranks);
        MPI_Comm comm = MPI_COMM_NULL;
        MPI_Group_rank(group, &mine);
        if (mine != MPI_UNDEFINED)
            MPI_Comm_create_group(MPI_COMM_WORLD, group, kind, &comm);
        use_once(&comm, 1 + kind);
        MPI_Group_free(&group);
    }
}

static int farewell(MPI_Comm comm, int key, void *value, void *extra)
{
    (void)key, (void)value, (void)extra;
    for (int i = 0; i < 3; i++)
        use(comm, 1);
    return MPI_SUCCESS;
}

/* A communicator is used while it is being freed, and a smaller one then gets its handle. */
static void last_words(void)
{
    MPI_Comm parent, comm;
    int key;
    MPI_Comm_create_keyval(MPI_COMM_DUP_FN, farewell, &key, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_set_attr(parent, key, NULL);
    MPI_Comm_dup(parent, &comm);
    MPI_Comm_free(&comm);
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    use(comm, 1);
    use_once(&comm, 1);
    MPI_Comm_free(&parent);
}

enum { THREADS = 4, OWN_CALLS = 1000, SHARED_CALLS = 10 };

static struct worker {
    int index, data[2][2 * THREADS];
    MPI_Comm own, shared;
    MPI_Request left_open;
    pthread_t thread;
} workers[THREADS];
static pthread_barrier_t together;
static pthread_mutex_t turn = PTHREAD_MUTEX_INITIALIZER;

/* Thread t gathers t + 1 ints in every call. */
static void *work(void *data)
{
    struct worker *w = data;
    const int count = w->index + 1;
    for (int i = 0; i < OWN_CALLS + SHARED_CALLS; i++) {
        MPI_Comm comm = i < OWN_CALLS ? w->own : w->shared;
        MPI_Request request = MPI_REQUEST_NULL;
        if (i % 2)
            MPI_Iallgather(w->data[0], count, MPI_INT, w->data[1], count, MPI_INT, comm, &request);
        else
            MPI_Allgather(w->data[0], count, MPI_INT, w->data[1], count, MPI_INT, comm);
        complete(i / 2, 1, &request);
        /* This one is not followed, and may have the handle of another thread's collective. */
        MPI_Isend(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, comm, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Ibcast(w->data[0], count, MPI_INT, 0, w->shared, &w->left_open);
    pthread_barrier_wait(&together);
    MPI_Wait(&workers[count % THREADS].left_open, MPI_STATUS_IGNORE);
    pthread_mutex_lock(&turn);
    MPI_Barrier(MPI_COMM_SELF);
    pthread_mutex_unlock(&turn);
    return NULL;
}

/* On 2 ranks. */
static void threads(void)
{
    pthread_barrier_init(&together, NULL, THREADS);
    for (int t = 0; t < THREADS; t++) {
        workers[t].index = t;
        MPI_Comm_dup(MPI_COMM_SELF, &workers[t].own);
        MPI_Comm_dup(MPI_COMM_WORLD, &workers[t].shared);
    }
    for (int t = 0; t < THREADS; t++)
        REQUIRE(pthread_create(&workers[t].thread, NULL, work, &workers[t]) == 0);
    for (int t = 0; t < THREADS; t++)
        pthread_join(workers[t].thread, NULL);
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {{"constructors", constructors},
                                         {"thousands", thousands},
                                         {"crowd", crowd},
                                         {"last_words", last_words},
                                         {"threads", threads}};
    const bool threaded = argc > 1 && strcmp(argv[1], "threads") == 0;
    return play(argc, argv, scenarios, COUNT(scenarios),
                threaded ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE);
}
