/* Legal calls that careless tuning rules break: non-commutative reductions, in-place buffers,
 * ignored arguments that differ between ranks, and matching but different datatypes. Runs them on
 * the first 2, 3, 4 and 7 ranks with changing roots, and prints "right" or what was wrong. */
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { MOST_RANKS = 7, MOST_COUNT = 4096 };

static uint64_t in[MOST_RANKS * MOST_COUNT], out[MOST_RANKS * MOST_COUNT];
static int rank, ranks, root, count, counts[MOST_RANKS], starts[MOST_RANKS], wrong;
static MPI_Comm comm;
static MPI_Op chain;

/* A value is the map x -> a x + b on 32-bit numbers, with a in its upper half. */
static uint64_t compose(uint64_t f, uint64_t g)
{
    const uint32_t a = (uint32_t)(f >> 32);
    return (uint64_t)(a * (uint32_t)(g >> 32)) << 32 | (a * (uint32_t)g + (uint32_t)f);
}

static void compose_all(void *left, void *right, int *length, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < *length; i++)
        ((uint64_t *)right)[i] = compose(((uint64_t *)left)[i], ((uint64_t *)right)[i]);
}

static uint64_t value(int owner, int i)
{
    return (uint64_t)(2 * owner + 2 * i + 3) << 32 | (uint32_t)(owner * owner * 7919 + i + 1);
}

static void fill(uint64_t *to, int owner, int length)
{
    for (int i = 0; i < length; i++)
        to[i] = value(owner, i);
}

/* `got` must hold the elements from `offset` on, composed over the ranks first to last. */
static void expect(const char *what, const uint64_t *got, int first, int last, int offset)
{
    for (int i = 0; i < count; i++) {
        uint64_t all = value(first, offset + i);
        for (int owner = first + 1; owner <= last; owner++)
            all = compose(all, value(owner, offset + i));
        if (got[i] != all) {
            printf("wrong %s of %d on %d ranks\n", what, count, ranks);
            wrong = 1;
            return;
        }
    }
}

static const void *input(int in_place)
{
    memset(out, 0, sizeof *out * ranks * count);
    fill(in_place ? out : in, rank, ranks * count);
    return in_place ? MPI_IN_PLACE : in;
}

static void reductions(int in_place)
{
    MPI_Datatype type = MPI_UINT64_T;
    const int last = ranks - 1;
    MPI_Allreduce(input(in_place), out, count, type, chain, comm);
    expect("allreduce", out, 0, last, 0);
    MPI_Reduce(input(in_place && rank == root), rank == root ? out : NULL, count, type, chain, root,
               comm);
    if (rank == root)
        expect("reduce", out, 0, last, 0);
    MPI_Reduce_scatter(input(in_place), out, counts, type, chain, comm);
    expect("reduce_scatter", out, 0, last, rank * count);
    MPI_Reduce_scatter_block(input(in_place), out, count, type, chain, comm);
    expect("reduce_scatter_block", out, 0, last, rank * count);
    MPI_Scan(input(in_place), out, count, type, chain, comm);
    expect("scan", out, 0, rank, 0);
    MPI_Exscan(input(in_place), out, count, type, chain, comm);
    if (rank)
        expect("exscan", out, 0, rank - 1, 0);
}

static void keep_own_block(void)
{
    memset(out, 0, sizeof *out * ranks * count);
    fill(out + starts[rank], rank, count);
}

static void expect_blocks(const char *what, int offset)
{
    for (int owner = 0; owner < ranks; owner++)
        expect(what, out + starts[owner], owner, owner, offset);
}

static void ignored_arguments(void)
{
    MPI_Datatype type = MPI_UINT64_T, ignored = rank % 2 ? type : MPI_DATATYPE_NULL;
    const int ignored_count = rank % 2 ? count : 0;
    keep_own_block();
    MPI_Allgather(MPI_IN_PLACE, ignored_count, ignored, out, count, type, comm);
    expect_blocks("allgather", 0);
    keep_own_block();
    MPI_Allgatherv(MPI_IN_PLACE, ignored_count, ignored, out, counts, starts, type, comm);
    expect_blocks("allgatherv", 0);
    MPI_Alltoall(input(1), ignored_count, ignored, out, count, type, comm);
    expect_blocks("alltoall", rank * count);
    keep_own_block();
    if (rank == root) {
        MPI_Gather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, count, type, root, comm);
        expect_blocks("gather", 0);
        MPI_Scatter(input(0), count, type, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, root, comm);
    } else {
        MPI_Gather(input(0), count, type, NULL, 0, MPI_DATATYPE_NULL, root, comm);
        MPI_Scatter(NULL, 0, MPI_DATATYPE_NULL, out, count, type, root, comm);
        expect("scatter", out, root, root, rank * count);
    }
}

static void other_calls(void)
{
    MPI_Datatype type = MPI_UINT64_T, block;
    MPI_Type_contiguous(count, type, &block);
    MPI_Type_commit(&block);
    const int n = rank ? count : 1;
    MPI_Datatype own = rank ? type : block;
    input(1);
    MPI_Bcast(out, n, own, root, comm);
    expect("bcast", out, root, root, 0);
    MPI_Gather(input(0), n, own, out, count, type, root, comm);
    if (rank == root)
        expect_blocks("mixed gather", 0);
    MPI_Scatter(input(0), count, type, out, n, own, root, comm);
    expect("mixed scatter", out, root, root, rank * count);
    MPI_Allgatherv(input(0), n, own, out, counts, starts, type, comm);
    expect_blocks("mixed allgatherv", 0);
    MPI_Allgather(input(0), n, own, out, count, type, comm);
    expect_blocks("allgather", 0);
    MPI_Alltoall(input(0), n, own, out, count, type, comm);
    expect_blocks("alltoall", rank * count);
    MPI_Alltoallv(input(0), counts, starts, type, out, counts, starts, type, comm);
    expect_blocks("alltoallv", rank * count);
    MPI_Barrier(comm);
    MPI_Type_free(&block);
}

/* Even ranks send from every second element of a buffer. */
static void strided_sends(void)
{
    static uint64_t wide[2 * MOST_RANKS * MOST_COUNT];
    MPI_Datatype type = MPI_UINT64_T, strided;
    MPI_Type_create_resized(type, 0, 2 * sizeof *wide, &strided);
    MPI_Type_commit(&strided);
    const void *from = rank % 2 ? input(0) : wide;
    MPI_Datatype own = rank % 2 ? type : strided;
    for (int i = 0; i < ranks * count; i++)
        wide[2 * i] = value(rank, i);
    MPI_Allgather(from, count, own, out, count, type, comm);
    expect_blocks("strided allgather", 0);
    MPI_Alltoall(from, count, own, out, count, type, comm);
    expect_blocks("strided alltoall", rank * count);
    MPI_Gather(from, count, own, out, count, type, root, comm);
    if (rank == root)
        expect_blocks("strided gather", 0);
    MPI_Scatter(from, count, own, out, count, type, root, comm);
    expect("strided scatter", out, root, root, rank * count);
    MPI_Type_free(&strided);
}

/* Rank 1 has an empty block, and the blocks lie in reverse order. */
static void uneven_blocks(void)
{
    int places[MOST_RANKS];
    for (int r = 0; r < ranks; r++)
        places[r] = starts[ranks - 1 - r];
    counts[1] = 0;
    MPI_Allgatherv(input(0), counts[rank], MPI_UINT64_T, out, counts, places, MPI_UINT64_T, comm);
    for (int owner = 0; owner < ranks; owner++)
        if (counts[owner])
            expect("uneven allgatherv", out + places[owner], owner, owner, 0);
    MPI_Reduce_scatter(input(0), out, counts, MPI_UINT64_T, chain, comm);
    if (counts[rank])
        expect("uneven reduce_scatter", out, 0, ranks - 1, rank ? (rank - 1) * count : 0);
}

int main(int argc, char **argv)
{
    static const int sizes[] = {2, 3, 4, MOST_RANKS};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Op_create(compose_all, 0, &chain);
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        MPI_Comm_split(MPI_COMM_WORLD, rank < sizes[i] ? 0 : MPI_UNDEFINED, 0, &comm);
        if (comm == MPI_COMM_NULL)
            continue;
        MPI_Comm_size(comm, &ranks);
        root = 0;
        for (count = 1; count <= MOST_COUNT; count *= 8) {
            root = (root + 1) % ranks;
            for (int r = 0; r < ranks; r++) {
                counts[r] = count;
                starts[r] = r * count;
            }
            reductions(0);
            reductions(1);
            ignored_arguments();
            other_calls();
            strided_sends();
            uneven_blocks();
        }
        MPI_Comm_free(&comm);
    }
    MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    if (rank == 0 && !wrong)
        puts("right");
    MPI_Finalize();
    return 0;
}
