/* Every collective in every form, with seeded random counts, datatypes, roots and displacements.
 * Arrays have their exact size, and arguments that MPI ignores are null. With LARGE defined, the
 * calls are the _c ones. */
#include "capture_common.h"

#ifdef LARGE
typedef MPI_Count count_t;
typedef MPI_Aint displ_t;
#define SIZED_(function) function##_c
#define SIZED(function) SIZED_(function)
#else
typedef int count_t;
typedef int displ_t;
#define SIZED(function) function
#endif

enum flow { FROM_ROOT, TO_ROOT, ALL, NEIGHBORS, REDUCE, ALLREDUCE, SCATTERED, SCAN };
enum variety { SAME, BY_SENDER, BY_PAIR, TYPED }; /* what the size of a block depends on */
enum form { BLOCKING, NONBLOCKING, REPEATED, FORMS };
enum { SEND, RECV, MOST_PEERS = 8, BUFFER_INTS = 512 };

/* clang-format off */
#define FLAT(side) c->side.buffer, c->side.count, c->side.type
#define VECTOR(side) c->side.buffer, c->side.counts, c->side.displs, c->side.type
#define W(side, displs) c->side.buffer, c->side.counts, c->side.displs, c->side.types
#define BROADCAST(side) (side)->buffer, (side)->count ?: 1, (side)->blocks ? (side)->type : MPI_INT
#define SUM(count) c->send.buffer, c->recv.buffer, count, MPI_INT, MPI_SUM
#define OPERATIONS(X) \
    X(Bcast, bcast, FROM_ROOT, SAME, BROADCAST(c->send.blocks ? &c->send : &c->recv), c->root) \
    X(Scatter, scatter, FROM_ROOT, SAME, FLAT(send), FLAT(recv), c->root) \
    X(Scatterv, scatterv, FROM_ROOT, BY_PAIR, VECTOR(send), FLAT(recv), c->root) \
    X(Gather, gather, TO_ROOT, SAME, FLAT(send), FLAT(recv), c->root) \
    X(Gatherv, gatherv, TO_ROOT, BY_PAIR, FLAT(send), VECTOR(recv), c->root) \
    X(Allgather, allgather, ALL, SAME, FLAT(send), FLAT(recv)) \
    X(Allgatherv, allgatherv, ALL, BY_SENDER, FLAT(send), VECTOR(recv)) \
    X(Alltoall, alltoall, ALL, SAME, FLAT(send), FLAT(recv)) \
    X(Alltoallv, alltoallv, ALL, BY_PAIR, VECTOR(send), VECTOR(recv)) \
    X(Alltoallw, alltoallw, ALL, TYPED, W(send, displs), W(recv, displs)) \
    X(Neighbor_allgather, neighbor_allgather, NEIGHBORS, SAME, FLAT(send), FLAT(recv)) \
    X(Neighbor_allgatherv, neighbor_allgatherv, NEIGHBORS, BY_SENDER, FLAT(send), VECTOR(recv)) \
    X(Neighbor_alltoall, neighbor_alltoall, NEIGHBORS, SAME, FLAT(send), FLAT(recv)) \
    X(Neighbor_alltoallv, neighbor_alltoallv, NEIGHBORS, BY_PAIR, VECTOR(send), VECTOR(recv)) \
    X(Neighbor_alltoallw, neighbor_alltoallw, NEIGHBORS, TYPED, W(send, addresses), W(recv, addresses)) \
    X(Reduce, reduce, REDUCE, SAME, SUM(c->reduced[0]), c->root) \
    X(Allreduce, allreduce, ALLREDUCE, SAME, SUM(c->reduced[0])) \
    X(Reduce_scatter, reduce_scatter, SCATTERED, BY_PAIR, SUM(c->reduced)) \
    X(Reduce_scatter_block, reduce_scatter_block, SCATTERED, SAME, SUM(c->reduced[0])) \
    X(Scan, scan, SCAN, SAME, SUM(c->reduced[0])) \
    X(Exscan, exscan, SCAN, SAME, SUM(c->reduced[0]))
/* clang-format on */

struct side {
    void *buffer;
    int blocks;
    count_t count, *counts;
    displ_t *displs;
    MPI_Aint *addresses;
    MPI_Datatype type, *types;
};

struct call {
    const struct operation *op;
    enum form form;
    MPI_Comm comm;
    int root, rank_as_root;
    bool in_place;
    bool plain; /* no derived types, where an MPI is known to get them wrong */
    int starts;
    struct side send, recv;
    count_t *reduced;
    MPI_Datatype derived[2];
    MPI_Request request;
};

#define DEFINE(Name, name, flow, variety, ...)                                                     \
    static void call_##name(struct call *c)                                                        \
    {                                                                                              \
        if (c->form == BLOCKING)                                                                   \
            SIZED(MPI_##Name)(__VA_ARGS__, c->comm);                                               \
        else if (c->form == NONBLOCKING)                                                           \
            SIZED(MPI_I##name)(__VA_ARGS__, c->comm, &c->request);                                 \
        else                                                                                       \
            SIZED(PERSISTENT(Name))(__VA_ARGS__, c->comm, MPI_INFO_NULL, &c->request);             \
    }
OPERATIONS(DEFINE)

#define ROW(Name, name, flow, variety, ...) {#name, flow, variety, call_##name},
static const struct operation {
    const char *name;
    enum flow flow;
    enum variety variety;
    void (*call)(struct call *c);
} operations[] = {OPERATIONS(ROW)};

/* A communicator, with the world ranks that a block goes to or comes from. */
struct team {
    MPI_Comm comm;
    char name[MPI_MAX_OBJECT_NAME];
    int rank, size, inter;
    bool topology;
    int degrees[2], peers[2][MOST_PEERS];
};

static unsigned step; /* the same on all members */

static unsigned draw(unsigned below, int a, int b)
{
    uint64_t x = (step * 1000003ULL + (unsigned)a * 1009ULL + (unsigned)b) * 0x9e3779b97f4a7c15U;
    x = (x ^ x >> 31) * 0xbf58476d1ce4e5b9U;
    return (unsigned)(x >> 33) % below;
}

/* The ints from one world rank to another: a multiple of 4. */
static int amount(const struct call *c, int from, int to)
{
    if (c->op->variety == SAME)
        return 4 + 4 * (int)draw(4, -1, -1);
    if (c->op->variety == BY_SENDER)
        return 4 * (int)draw(5, from, -1);
    const bool mirrored = c->in_place && c->op->flow == ALL && from > to;
    return 4 * (int)(mirrored ? draw(5, to, from) : draw(5, from, to));
}

/* Room for exactly so many, so that a sanitizer sees any reading past them. */
static void *exactly(int count, size_t size)
{
    void *memory = calloc(count ? (size_t)count * size : 1, 1);
    REQUIRE(memory);
    return memory;
}

/* Tells each block as [world rank of the peer, count, type size, displacement]. */
static void make_side(struct call *c, int direction, int blocks, const int *peers)
{
    struct side *s = direction == SEND ? &c->send : &c->recv;
    s->blocks = blocks;
    s->count = amount(c, me, me) ?: 4; /* Open MPI looks at it even without neighbours */
    s->counts = exactly(blocks, sizeof *s->counts);
    s->displs = exactly(blocks, sizeof *s->displs);
    s->addresses = exactly(blocks, sizeof *s->addresses);
    s->types = exactly(blocks, sizeof(MPI_Datatype));
    const MPI_Datatype choices[] = {MPI_INT, c->derived[0], c->derived[1]};
    const bool typed = c->op->variety == TYPED;
    s->type = choices[c->plain || !blocks ? 0 : draw(3, me, 100 + direction)];
    fprintf(truth, ", \"%s\": [", direction == SEND ? "send" : "recv");
    for (int i = 0, next = 0; i < blocks; i++) {
        int size;
        MPI_Aint lower, extent;
        s->types[i] = typed && !c->plain ? choices[draw(3, me, 200 + i + direction)] : s->type;
        MPI_Type_size(s->types[i], &size);
        MPI_Type_get_extent(s->types[i], &lower, &extent);
        const int ints = direction == SEND ? amount(c, me, peers[i]) : amount(c, peers[i], me);
        const int unit = typed ? (int)extent : 1;
        s->count = s->counts[i] = ints * (int)sizeof(int) / size;
        /* Both MPIs misplace a displaced block on a communicator of one. */
        next += blocks > 1 ? (int)draw(2, me, 300 + i) * unit : 0;
        s->addresses[i] = s->displs[i] = next;
        fprintf(truth, "%s[%d, %d, %d, %d]", i ? ", " : "", peers[i], (int)s->count, size, next);
        next += (int)s->count * unit;
    }
    fprintf(truth, "]");
}

static void make_rooted(struct call *c, const struct team *t)
{
    const int wide = c->op->flow == FROM_ROOT ? SEND : RECV;
    const bool root = c->root == c->rank_as_root;
    if (root)
        make_side(c, wide, t->degrees[wide], t->peers[wide]);
    if (root && c->in_place)
        (wide == SEND ? &c->recv : &c->send)->buffer = MPI_IN_PLACE;
    else if (c->root >= 0 && !(root && c->op->call == call_bcast))
        make_side(c, !wide, 1, &t->peers[!wide][c->root]);
}

static void make_reduction(struct call *c, const struct team *t)
{
    const int blocks = c->op->flow == SCATTERED ? t->size : 1;
    c->reduced = exactly(blocks, sizeof *c->reduced);
    fprintf(truth, ", \"reduced\": [");
    for (int i = 0; i < blocks; i++) {
        c->reduced[i] = amount(c, i, 0);
        fprintf(truth, "%s%d", i ? ", " : "", (int)c->reduced[i]);
    }
    fprintf(truth, "]");
    if (c->in_place && (c->op->flow != REDUCE || c->root == t->rank))
        c->send.buffer = MPI_IN_PLACE;
}

static void make_arguments(struct call *c, const struct team *t)
{
    if (c->op->flow >= REDUCE) {
        make_reduction(c, t);
    } else if (c->op->flow <= TO_ROOT) {
        make_rooted(c, t);
    } else {
        make_side(c, RECV, t->degrees[RECV], t->peers[RECV]);
        if (c->in_place)
            c->send.buffer = MPI_IN_PLACE;
        else
            make_side(c, SEND, t->degrees[SEND], t->peers[SEND]);
    }
}

/* The intercommunicator is unequal_intercomm(). */
static int choose_root(const struct team *t)
{
    if (!t->inter)
        return (int)draw((unsigned)t->size, -2, 0);
    const int root = (int)draw((unsigned)world_size, -2, 0);
    if ((root == 1) != (me == 1))
        return root ? root - 1 : 0;
    return root == me ? MPI_ROOT : MPI_PROC_NULL;
}

/* Tells a hash of the ints in each block, since MPI libraries do deliver wrong data at times. */
static void tell_contents(const struct call *c, const struct side *s, const char *key, int round)
{
    const bool one_block =
        s == &c->send && (strstr(c->op->name, "allgather") || c->op->call == call_bcast);
    fprintf(truth, ", \"%s%d\": [", key, round);
    for (int i = 0; i < s->blocks; i++) {
        int size;
        MPI_Aint lower, extent;
        MPI_Type_size(s->types[i], &size);
        MPI_Type_get_extent(s->types[i], &lower, &extent);
        const MPI_Aint place = c->op->variety == SAME ? i * s->count : s->displs[i];
        const MPI_Aint offset = one_block ? 0 : c->op->variety == TYPED ? place : place * extent;
        uint32_t hash = 0;
        for (int k = 0; k < s->counts[i]; k++)
            for (int j = 0; j < size / 4; j++)
                hash = hash * 31 + ((const uint32_t *)s->buffer)[(offset + k * extent) / 4 + 2 * j];
        fprintf(truth, "%s%u", i ? ", " : "", hash);
    }
    fprintf(truth, "]");
}

static void start(struct call *c, int round)
{
    tell_contents(c, c->send.blocks ? &c->send : &c->recv, "before", round);
    if (!round)
        c->op->call(c);
    if (c->form == REPEATED && round)
        MPI_Startall(1, &c->request);
    else if (c->form == REPEATED)
        MPI_Start(&c->request);
    int turn = (int)draw(2 * WAYS, me, 400 + round);
#ifdef MPICH /* its MPI_Testall fails on a persistent collective */
    turn += c->form == REPEATED && turn % WAYS == TESTALL;
#endif
    if (c->form != BLOCKING)
        complete(turn, 1, &c->request);
    tell_contents(c, &c->recv, "after", round);
}

static void release(struct call *c)
{
    if (c->form == REPEATED)
        MPI_Request_free(&c->request);
    for (int i = 0; i < COUNT(c->derived); i++)
        MPI_Type_free(&c->derived[i]);
    for (struct side *s = &c->send; s; s = s == &c->send ? &c->recv : NULL) {
        free(s->counts);
        free(s->displs);
        free(s->addresses);
        free(s->types);
    }
    free(c->reduced);
}

static int starts_of(const struct operation *op)
{
#ifdef MPICH /* fails when it starts a scatter again */
    return op->call == call_scatter ? 1 : 3;
#else
    (void)op;
    return 3;
#endif
}

static void perform(const struct team *t, const struct operation *op, enum form form, bool in_place)
{
    static int data[2][BUFFER_INTS];
    step++;
    for (int i = 0; i < 2 * BUFFER_INTS; i++)
        data[i / BUFFER_INTS][i % BUFFER_INTS] = (int)draw(1000000, me, i);
    struct call c = {.op = op,
                     .form = form,
                     .comm = t->comm,
                     .root = choose_root(t),
                     .rank_as_root = t->inter ? MPI_ROOT : t->rank,
                     .in_place = in_place,
                     .plain = t->inter || (in_place && op->variety == TYPED && form != BLOCKING),
                     .starts = form == REPEATED ? starts_of(op) : 1,
                     .send = {.buffer = data[SEND], .type = MPI_DATATYPE_NULL},
                     .recv = {.buffer = data[RECV], .type = MPI_DATATYPE_NULL}};
    /* The two swap their handles at random. */
    const unsigned first = draw(2, me, 500);
    for (unsigned i = 0; i < 2; i++) {
        MPI_Type_vector(i == first ? 4 : 2, 1, 2, MPI_INT, &c.derived[i]);
        MPI_Type_commit(&c.derived[i]);
    }
    fprintf(truth,
            "{\"comm\": \"%s\", \"op\": \"%s\", \"form\": %d, \"in_place\": %d, \"member\": %d, "
            "\"peers\": %d, \"inter\": %d, \"starts\": %d, \"root\": %d",
            t->name, op->name, form, in_place, t->rank, t->degrees[SEND], t->inter, c.starts,
            c.root == c.rank_as_root ? me : world_rank(t->comm, c.root));
    make_arguments(&c, t);
    for (int i = 0; i < c.starts; i++, data[SEND][0]++)
        start(&c, i);
    fprintf(truth, "}\n");
    release(&c);
}

static bool applies(const struct team *t, const struct operation *op, bool in_place)
{
    if (t->topology || op->flow == NEIGHBORS)
        return t->topology && op->flow == NEIGHBORS && !in_place;
    if (t->inter)
        return !in_place && op->flow < SCATTERED;
    return !in_place || op->call != call_bcast;
}

static void exercise(struct team *t, const char *name, enum form forms)
{
    snprintf(t->name, sizeof t->name, "%s", name);
    MPI_Comm_set_name(t->comm, name);
    MPI_Comm_rank(t->comm, &t->rank);
    MPI_Comm_size(t->comm, &t->size);
    MPI_Comm_test_inter(t->comm, &t->inter);
    for (int d = SEND; d <= RECV; d++) {
        if (!t->topology)
            (t->inter ? MPI_Comm_remote_size : MPI_Comm_size)(t->comm, &t->degrees[d]);
        for (int i = 0; i < t->degrees[d]; i++)
            t->peers[d][i] = world_rank(t->comm, t->topology ? t->peers[d][i] : i);
    }
    for (const struct operation *op = operations; op < operations + COUNT(operations); op++)
        for (enum form form = BLOCKING; form < forms; form++)
            for (int in_place = 0; in_place < 2; in_place++)
                if (applies(t, op, in_place))
                    perform(t, op, form, in_place);
    MPI_Comm_free(&t->comm);
}

/* All but world rank 0, in falling order. */
static void subgroup(void)
{
    struct team t = {.comm = split(MPI_COMM_WORLD, me > 0, -me)};
    exercise(&t, me ? "rest" : "first", me ? FORMS : NONBLOCKING);
}

static void intercomm(void)
{
    exercise(&(struct team){.comm = unequal_intercomm()}, "inter", FORMS);
}

/* On 4 ranks. The grid has a repeated neighbour and MPI_PROC_NULL; the directed graph has unequal
 * degrees and a rank without neighbours. */
static void topologies(void)
{
    struct team grid = {.topology = true, .degrees = {4, 4}};
    MPI_Cart_create(MPI_COMM_WORLD, 2, (int[]){2, 2}, (int[]){1, 0}, 0, &grid.comm);
    for (int i = 0; i < 8; i += 2)
        MPI_Cart_shift(grid.comm, i / 2 % 2, 1, &grid.peers[i / 4][i % 4],
                       &grid.peers[i / 4][i % 4 + 1]);
    exercise(&grid, "grid", NONBLOCKING);

    struct team star = {.topology = true, .degrees = {me ? 1 : 3, me ? 1 : 3}};
    MPI_Graph_create(MPI_COMM_WORLD, 4, (int[]){3, 4, 5, 6}, (int[]){3, 1, 2, 0, 0, 0}, 0,
                     &star.comm);
    for (int d = SEND; d <= RECV; d++)
        MPI_Graph_neighbors(star.comm, me, star.degrees[d], star.peers[d]);
    exercise(&star, "star", NONBLOCKING);

    struct team directed = (struct team[]){{.degrees = {2, 0}, .peers = {{2, 1}}},
                                           {.degrees = {1, 1}, .peers = {{2}, {0}}},
                                           {.degrees = {0, 2}, .peers = {{0}, {1, 0}}},
                                           {.degrees = {0, 0}}}[me];
    const int weights[] = {1, 1};
    directed.topology = true;
    MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, directed.degrees[RECV], directed.peers[RECV],
                                   weights, directed.degrees[SEND], directed.peers[SEND], weights,
                                   MPI_INFO_NULL, 0, &directed.comm);
    exercise(&directed, "directed", FORMS);
}

static void everything(void)
{
    subgroup();
    step = 1000;
    intercomm();
    topologies();
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {{"everything", everything}};
    return play(argc, argv, scenarios, COUNT(scenarios), MPI_THREAD_SINGLE);
}
