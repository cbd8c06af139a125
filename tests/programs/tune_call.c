/* tune_call probe|time OP:RANKS:BYTES...
 *
 * Calls each collective on the first RANKS ranks with blocks of BYTES (for scans: one element of
 * BYTES). "probe" prints 1 if the call returned MPI_ERR_ARG, else 0. "time" prints the seconds of
 * one call on the slowest rank, as a plain latency benchmark does. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_RANKS = 64 };

struct call {
    const char *op;
    int bytes, counts[MOST_RANKS], starts[MOST_RANKS];
    char *in, *out;
    MPI_Datatype element;
    MPI_Op nothing;
    MPI_Comm comm;
};

static void do_nothing(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
}

static int make(const struct call *c)
{
    MPI_Datatype b = MPI_BYTE;
    const int n = c->bytes;
    if (!strcmp(c->op, "allreduce"))
        return MPI_Allreduce(c->in, c->out, n, b, MPI_BOR, c->comm);
    if (!strcmp(c->op, "bcast"))
        return MPI_Bcast(c->out, n, b, 0, c->comm);
    if (!strcmp(c->op, "reduce"))
        return MPI_Reduce(c->in, c->out, n, b, MPI_BOR, 0, c->comm);
    if (!strcmp(c->op, "alltoall"))
        return MPI_Alltoall(c->in, n, b, c->out, n, b, c->comm);
    if (!strcmp(c->op, "alltoallv"))
        return MPI_Alltoallv(c->in, c->counts, c->starts, b, c->out, c->counts, c->starts, b,
                             c->comm);
    if (!strcmp(c->op, "allgather"))
        return MPI_Allgather(c->in, n, b, c->out, n, b, c->comm);
    if (!strcmp(c->op, "allgatherv"))
        return MPI_Allgatherv(c->in, n, b, c->out, c->counts, c->starts, b, c->comm);
    if (!strcmp(c->op, "gather"))
        return MPI_Gather(c->in, n, b, c->out, n, b, 0, c->comm);
    if (!strcmp(c->op, "scatter"))
        return MPI_Scatter(c->in, n, b, c->out, n, b, 0, c->comm);
    if (!strcmp(c->op, "reduce_scatter"))
        return MPI_Reduce_scatter(c->in, c->out, c->counts, b, MPI_BOR, c->comm);
    if (!strcmp(c->op, "reduce_scatter_block"))
        return MPI_Reduce_scatter_block(c->in, c->out, n, b, MPI_BOR, c->comm);
    if (!strcmp(c->op, "scan"))
        return MPI_Scan(c->in, c->out, 1, c->element, c->nothing, c->comm);
    if (!strcmp(c->op, "exscan"))
        return MPI_Exscan(c->in, c->out, 1, c->element, c->nothing, c->comm);
    return MPI_Barrier(c->comm);
}

static double latency(const struct call *c)
{
    const int warm = c->bytes > 8192 ? 10 : 100, calls = 10 * warm;
    double total = 0, slowest;
    for (int i = -warm; i < calls; i++) {
        MPI_Barrier(c->comm);
        const double start = MPI_Wtime();
        make(c);
        total += i < 0 ? 0 : MPI_Wtime() - start;
    }
    MPI_Allreduce(&total, &slowest, 1, MPI_DOUBLE, MPI_MAX, c->comm);
    return slowest / calls;
}

/* Unlike MPI_Comm_split, this makes no blocking collective call that could select an invalid rule.
 */
static MPI_Comm first_ranks(int ranks)
{
    static MPI_Comm made[MOST_RANKS + 1];
    static int known[MOST_RANKS + 1];
    if (!known[ranks]++) {
        MPI_Group world, part;
        MPI_Comm_group(MPI_COMM_WORLD, &world);
        MPI_Group_range_incl(world, 1, (int[][3]){{0, ranks - 1, 1}}, &part);
        MPI_Comm_create_group(MPI_COMM_WORLD, part, ranks, &made[ranks]);
        MPI_Comm_set_errhandler(made[ranks], MPI_ERRORS_RETURN);
    }
    return made[ranks];
}

int main(int argc, char **argv)
{
    int rank;
    struct call c;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Op_create(do_nothing, 1, &c.nothing);
    for (int i = 2; i < argc; i++) {
        char *rest = argv[i];
        c.op = strsep(&rest, ":");
        const int ranks = (int)strtol(rest, &rest, 10);
        c.bytes = (int)strtol(rest + 1, NULL, 10);
        if (rank >= ranks || ranks > MOST_RANKS)
            continue;
        for (int r = 0; r < ranks; r++) {
            c.counts[r] = c.bytes;
            c.starts[r] = r * c.bytes;
        }
        c.comm = first_ranks(ranks);
        c.in = calloc(2 * (size_t)ranks, (size_t)c.bytes + 1);
        c.out = c.in + (size_t)ranks * c.bytes;
        MPI_Type_contiguous(c.bytes, MPI_BYTE, &c.element);
        MPI_Type_commit(&c.element);
        const double figure = strcmp(argv[1], "time") ? make(&c) == MPI_ERR_ARG : latency(&c);
        if (rank == 0)
            printf("%.9g\n", figure);
        MPI_Type_free(&c.element);
        free(c.in);
    }
    MPI_Finalize();
    return 0;
}
