#include "analyzer/tuner/test_call.h"

#include "analyzer/base/xalloc.h"

/* How many blocks a buffer holds. */
enum extent { NOTHING, ONE, ONE_AT_ROOT, ALL, ALL_AT_ROOT };

static const struct {
    enum extent send, receive;
    bool personal; /* each peer gets other data */
} buffer_extents[CS_TUNED_COUNT] = {
    [CS_TUNED_ALLGATHER] = {ONE, ALL, false},
    [CS_TUNED_ALLGATHERV] = {ONE, ALL, false},
    [CS_TUNED_ALLREDUCE] = {ONE, ONE, false},
    [CS_TUNED_ALLTOALL] = {ALL, ALL, true},
    [CS_TUNED_ALLTOALLV] = {ALL, ALL, true},
    [CS_TUNED_BARRIER] = {NOTHING, NOTHING, false},
    [CS_TUNED_BCAST] = {ONE_AT_ROOT, ONE, false},
    [CS_TUNED_EXSCAN] = {ONE, ONE, false},
    [CS_TUNED_GATHER] = {ONE, ALL_AT_ROOT, false},
    [CS_TUNED_REDUCE] = {ONE, ONE_AT_ROOT, false},
    [CS_TUNED_REDUCE_SCATTER] = {ALL, ONE, true},
    [CS_TUNED_REDUCE_SCATTER_BLOCK] = {ALL, ONE, true},
    [CS_TUNED_SCAN] = {ONE, ONE, false},
    [CS_TUNED_SCATTER] = {ALL_AT_ROOT, ONE, true},
};

static uint32_t blocks_in(enum extent extent, const struct cs_team *team)
{
    if (extent == NOTHING || (team->rank && (extent == ONE_AT_ROOT || extent == ALL_AT_ROOT)))
        return 0;
    return extent >= ALL ? team->size : 1;
}

/* Counts and starts are in bytes, except that reduce_scatter's counts are in elements. */
static void lay_out(struct cs_test_call *x, const struct cs_load *load)
{
    const uint32_t ranks = x->team->size;
    x->send_counts = CS_NEW(int, 4 * (size_t)ranks);
    x->send_starts = x->send_counts + ranks;
    x->receive_counts = x->send_starts + ranks;
    x->receive_starts = x->receive_counts + ranks;
    for (uint32_t r = 0; r < ranks && !load->what.matrix; r++)
        x->send_counts[r] = x->receive_counts[r] = x->count;
    CS_EACH (flow, load->flows) {
        if (flow->from == x->team->rank)
            x->send_counts[flow->to] = (int)flow->bytes;
        if (flow->to == x->team->rank)
            x->receive_counts[flow->from] = (int)flow->bytes;
    }
    for (uint32_t r = 1; r < blocks_in(buffer_extents[x->op].send, x->team); r++)
        x->send_starts[r] = x->send_starts[r - 1] + x->send_counts[r - 1];
    for (uint32_t r = 1; r < blocks_in(buffer_extents[x->op].receive, x->team); r++)
        x->receive_starts[r] = x->receive_starts[r - 1] + x->receive_counts[r - 1];
}

bool cs_test_call_open(struct cs_test_call *x, const struct cs_load *load,
                       const struct cs_team *team, uint64_t memory)
{
    const enum cs_tuned op = load->what.op;
    const size_t block = load->what.matrix ? 0 : load->what.bytes;
    *x = (struct cs_test_call){op, team, .block = block, .type = MPI_BYTE, .reduction = MPI_BOR};
    x->send_size = block * blocks_in(buffer_extents[op].send, team);
    x->receive_size = block * blocks_in(buffer_extents[op].receive, team);
    CS_EACH (flow, load->flows) {
        x->send_size += flow->from == team->rank ? flow->bytes : 0;
        x->receive_size += flow->to == team->rank ? flow->bytes : 0;
    }
    /* In place, a reduction's whole input lies in the receive buffer. */
    const size_t room = CS_MAX(x->receive_size, cs_tuned[op].reduces ? x->send_size : 0);
    if (x->send_size + room <= memory) {
        x->send = calloc(x->send_size + 1, 1);
        x->receive = calloc(room + 1, 1);
    }
    uint64_t fits = x->send && x->receive;
    cs_team_fold(team, CS_FOLD_MIN, &fits, 1);
    if (!fits) {
        cs_test_call_close(x);
        return false;
    }
    x->count = (int)block;
    if (cs_tuned[op].reduces && block % CS_ELEMENT == 0) {
        x->count /= CS_ELEMENT;
        x->type = MPI_UINT32_T;
        x->reduction = MPI_SUM;
    }
    lay_out(x, load);
    return true;
}

void cs_test_call_close(struct cs_test_call *x)
{
    free(x->send);
    free(x->receive);
    free(x->send_counts);
}

static int call(const struct cs_test_call *x, const void *in, void *out, MPI_Comm comm)
{
    const int n = x->count;
    MPI_Datatype type = x->type;
    switch (x->op) {
    case CS_TUNED_ALLGATHER:
        return MPI_Allgather(in, n, type, out, n, type, comm);
    case CS_TUNED_ALLGATHERV:
        return MPI_Allgatherv(in, n, type, out, x->receive_counts, x->receive_starts, type, comm);
    case CS_TUNED_ALLREDUCE:
        return MPI_Allreduce(in, out, n, type, x->reduction, comm);
    case CS_TUNED_ALLTOALL:
        return MPI_Alltoall(in, n, type, out, n, type, comm);
    case CS_TUNED_ALLTOALLV:
        return MPI_Alltoallv(in, x->send_counts, x->send_starts, type, out, x->receive_counts,
                             x->receive_starts, type, comm);
    case CS_TUNED_BCAST:
        return MPI_Bcast(out, n, type, 0, comm);
    case CS_TUNED_EXSCAN:
        return MPI_Exscan(in, out, n, type, x->reduction, comm);
    case CS_TUNED_GATHER:
        return MPI_Gather(in, n, type, out, n, type, 0, comm);
    case CS_TUNED_REDUCE:
        return MPI_Reduce(in, out, n, type, x->reduction, 0, comm);
    case CS_TUNED_REDUCE_SCATTER:
        return MPI_Reduce_scatter(in, out, x->receive_counts, type, x->reduction, comm);
    case CS_TUNED_REDUCE_SCATTER_BLOCK:
        return MPI_Reduce_scatter_block(in, out, n, type, x->reduction, comm);
    case CS_TUNED_SCAN:
        return MPI_Scan(in, out, n, type, x->reduction, comm);
    case CS_TUNED_SCATTER:
        return MPI_Scatter(in, n, type, out, n, type, 0, comm);
    default:
        return MPI_Barrier(comm);
    }
}

int cs_test_call_run(const struct cs_test_call *x, MPI_Comm comm)
{
    return call(x, x->send, x->receive, comm);
}

static uint8_t byte_of(uint32_t from, uint32_t to, size_t i)
{
    return (uint8_t)((from * 0x9e3779b1U + to * 0x85ebca6bU + (uint32_t)i * 0xc2b2ae35U) >> 24);
}

/* The non-commutative operation works on runs of ranks, kept as first << 16 | last. Joining two
 * that are not neighbours in that order gives BROKEN for good. */
enum { SPAN = 0xffff };
#define BROKEN UINT32_MAX

static void join_runs(void *left, void *right, int *count, MPI_Datatype *type)
{
    const uint32_t *a = left;
    uint32_t *b = right;
    for (int i = 0; *type == MPI_UINT32_T && i < *count; i++) {
        const bool fits =
            a[i] != BROKEN && b[i] != BROKEN && ((a[i] & SPAN) + 1) % SPAN == b[i] >> 16;
        b[i] = fits ? (a[i] & ~(uint32_t)SPAN) | (b[i] & SPAN) : BROKEN;
    }
}

/* Element i, reduced over the ranks from `first` up to but without `end`. */
static uint32_t reduced(const struct cs_test_call *x, uint64_t first, uint64_t end, size_t i)
{
    if (x->reduction != MPI_SUM)
        return (uint32_t)((first + i) % SPAN << 16 | (end - 1 + i) % SPAN);
    return (uint32_t)((end * (end + 1) - first * (first + 1)) / 2 * (2 * i + 1) * 0x9e3779b1U);
}

static void fill(const struct cs_test_call *x)
{
    const uint32_t me = x->team->rank;
    memset(x->receive, 0xa5, x->receive_size);
    if (cs_tuned[x->op].reduces) {
        for (size_t i = 0; i < x->send_size / CS_ELEMENT; i++)
            ((uint32_t *)x->send)[i] = reduced(x, me, me + 1, i);
        return;
    }
    for (uint32_t to = 0; to < blocks_in(buffer_extents[x->op].send, x->team); to++)
        for (size_t i = 0; i < (size_t)x->send_counts[to]; i++)
            x->send[x->send_starts[to] + i] = byte_of(me, to, i);
    if (x->op == CS_TUNED_BCAST)
        memcpy(x->receive, x->send, x->send_size);
}

static bool is_right(const struct cs_test_call *x)
{
    const uint32_t me = x->team->rank, part = buffer_extents[x->op].personal ? me : 0;
    bool right = true;
    if (cs_tuned[x->op].reduces) {
        const uint32_t end = x->op == CS_TUNED_SCAN     ? me + 1
                             : x->op == CS_TUNED_EXSCAN ? me
                                                        : x->team->size;
        for (size_t i = 0; end && i < x->receive_size / CS_ELEMENT; i++)
            right &= ((uint32_t *)x->receive)[i] == reduced(x, 0, end, (size_t)part * x->count + i);
        return right;
    }
    for (uint32_t from = 0; from < blocks_in(buffer_extents[x->op].receive, x->team); from++)
        for (size_t i = 0; i < (size_t)x->receive_counts[from]; i++)
            right &= x->receive[x->receive_starts[from] + i] == byte_of(from, part, i);
    return right;
}

static int call_in_place(const struct cs_test_call *x, MPI_Comm comm)
{
    const bool rooted =
        x->op == CS_TUNED_GATHER || x->op == CS_TUNED_REDUCE || x->op == CS_TUNED_SCATTER;
    if (rooted && x->team->rank)
        return cs_test_call_run(x, comm);
    if (x->op == CS_TUNED_SCATTER) {
        memcpy(x->receive, x->send, x->block);
        return call(x, x->send, MPI_IN_PLACE, comm);
    }
    memcpy(x->receive + x->receive_starts[x->team->rank], x->send, x->send_size);
    return call(x, MPI_IN_PLACE, x->receive, comm);
}

static int check_once(const struct cs_test_call *x, MPI_Comm comm, bool in_place,
                      struct cs_error *err)
{
    const char *place = in_place ? " in place" : "";
    const bool ordered = cs_tuned[x->op].reduces && x->reduction != MPI_SUM;
    fill(x);
    const int code = in_place ? call_in_place(x, comm) : cs_test_call_run(x, comm);
    int status = 0;
    if (code != MPI_SUCCESS) {
        char text[MPI_MAX_ERROR_STRING];
        int length;
        MPI_Error_string(code, text, &length);
        status = cs_fail(err, "%s%s", text, place);
    } else if (!is_right(x)) {
        status = cs_fail(err, "wrong result%s%s on rank %u", place,
                         ordered ? " of a non-commutative operation" : "", x->team->rank);
    }
    return cs_team_agree(x->team, status, err);
}

static int check_both_ways(const struct cs_test_call *x, MPI_Comm comm, struct cs_error *err)
{
    /* These have no in-place form, or one that is the same for all algorithms. */
    const bool plain_only = x->op == CS_TUNED_ALLTOALL || x->op == CS_TUNED_ALLTOALLV ||
                            x->op == CS_TUNED_BARRIER || x->op == CS_TUNED_BCAST;
    if (!plain_only && check_once(x, comm, false, err) < 0)
        return -1;
    return check_once(x, comm, !plain_only, err);
}

int cs_test_call_check(struct cs_test_call *x, MPI_Comm comm, bool ordered, struct cs_error *err)
{
    int status = check_both_ways(x, comm, err);
    if (status == 0 && ordered && cs_tuned[x->op].reduces) {
        MPI_Op_create(join_runs, false, &x->reduction);
        status = check_both_ways(x, comm, err);
        MPI_Op_free(&x->reduction);
        x->reduction = MPI_SUM;
    }
    return status;
}

bool cs_test_call_is_rejected(const struct cs_test_call *x, MPI_Comm comm)
{
    struct cs_test_call probe = *x;
    const bool by_type = cs_tuned[x->op].lookup == CS_LOOKUP_TYPE;
    if (by_type) {
        probe.count = 1;
        MPI_Type_contiguous((int)x->block, MPI_BYTE, &probe.type);
        MPI_Type_commit(&probe.type);
        MPI_Op_create(join_runs, true, &probe.reduction);
    }
    int kind;
    MPI_Error_class(cs_test_call_run(&probe, comm), &kind);
    if (by_type) {
        MPI_Type_free(&probe.type);
        MPI_Op_free(&probe.reduction);
    }
    uint64_t rejected = kind == MPI_ERR_ARG;
    cs_team_fold(x->team, CS_FOLD_MIN, &rejected, 1);
    return rejected;
}
