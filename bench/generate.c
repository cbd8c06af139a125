/* generate FOLDER SHAPE RANKS CALLS: writes the archive of an imaginary run, through formats/.
 *
 *   few     MPI_Alltoallv with four dense matrices in turn
 *   dense   every matrix dense and new
 *   sparse  every matrix new, with six neighbours per rank
 *   halo    one such matrix, and ranks that wait only for their neighbours
 *   comms   one call on each of CALLS communicators
 *   p2p     CALLS steps of 4 MPI_Irecv, 4 MPI_Isend, MPI_Waitall and MPI_Allreduce
 *   ring    the same without MPI_Allreduce
 *   chain   CALLS rounds of a token, so that each wait is caused by the one before it
 *   mixed   nine operations in turn, a few microseconds each; one is among the ranks of a host
 *   threads the same on four threads a rank, each with a communicator of its own
 *
 * No call ends before the calls that it receives data from have begun. */
#include "analyzer/base/xalloc.h"
#include "formats/base/file.h"
#include "formats/base/text.h"
#include "formats/otf2/writer.h"

enum shape { FEW, DENSE, SPARSE, HALO, COMMS, P2P, RING, CHAIN, MIXED, THREADS, SHAPES };
enum { RANKS_PER_HOST = 32, STEP_NS = 2000000, NEIGHBORS = 6, MESSAGES = 4, FEW_MATRICES = 4 };
enum { SHORT_STEP_NS = 10000, SPREAD_NS = 4000, THREADS_PER_RANK = 4 };
enum { DELAY_NS = 600000, DELAY_EVERY = 3, POST_NS = 700, HOP_NS = 5000 };

static const char *const shape_names[SHAPES] = {"few", "dense", "sparse", "halo",  "comms",
                                                "p2p", "ring",  "chain",  "mixed", "threads"};

static enum shape shape;
static uint64_t ranks, calls;
static struct cs_writer *writer;
static struct cs_error err;

static uint32_t random_of(uint64_t a, uint64_t b, uint64_t c)
{
    uint64_t x = (a * 0x9e3779b97f4a7c15U + b) * 0xd1342543de82ef95U + c;
    x = (x ^ x >> 29) * 0xbf58476d1ce4e5b9U;
    return (uint32_t)((x ^ x >> 32) * 0x94d049bb133111ebU >> 32);
}

/* One receiver is hot, so that pictures of the run have something to show. */
static int32_t count_of(uint64_t matrix, uint64_t from, uint64_t to)
{
    return (int32_t)(1 + random_of(matrix, from, to) % 1000) * (to == ranks / 3 ? 8 : 1);
}

static uint64_t neighbor(uint32_t rank, size_t k)
{
    static const uint64_t reach[NEIGHBORS / 2] = {1, 8, 64};
    return (rank + (k % 2 ? reach[k / 2] : 64 * ranks - reach[k / 2])) % ranks;
}

/* A large sparse row lists its peers: writing out its zeros would take ranks^2 steps per call. */
static struct cs_side make_side(uint32_t rank, uint64_t matrix, enum cs_direction direction)
{
    enum { MOST_FULL_ROW = 256 };
    static int32_t *counts[2], peers[NEIGHBORS];
    const bool sparse = shape == SPARSE || shape == HALO || shape >= MIXED,
               listed = sparse && ranks > MOST_FULL_ROW;
    const uint32_t blocks = listed ? NEIGHBORS : (uint32_t)ranks;
    int32_t *row = counts[direction] =
        counts[direction] ? counts[direction] : CS_NEW(int32_t, ranks);
    memset(row, 0, blocks * sizeof *row);
    for (size_t k = 0; k < (sparse ? NEIGHBORS : ranks); k++) {
        const uint64_t peer = sparse ? neighbor(rank, k) : k;
        row[listed ? k : peer] =
            direction == CS_SEND ? count_of(matrix, rank, peer) : count_of(matrix, peer, rank);
        peers[k % NEIGHBORS] = (int32_t)peer;
    }
    return (struct cs_side){.blocks = blocks,
                            .peers = {.array = listed ? peers : NULL, .width = 4, .step = 1},
                            .sizes.first = 8,
                            .counts = {.array = row, .width = 4}};
}

static uint32_t describe_exchange(uint32_t rank, uint32_t comm, uint64_t matrix,
                                  struct cs_head *head)
{
    static struct cs_buf body;
    const struct cs_side send = make_side(rank, matrix, CS_SEND),
                         recv = make_side(rank, matrix, CS_RECV);
    *head = (struct cs_head){CS_OP_alltoallv,
                             0,
                             comm,
                             0,
                             0,
                             CS_ROOT_NONE,
                             cs_side_bytes(&send, false),
                             cs_side_bytes(&recv, false)};
    body.count = 0;
    cs_body_put(&body, &send, &recv);
    return cs_writer_describe(writer, head, cs_cursor_of(&body));
}

static void event(uint32_t op, uint32_t description, uint64_t enter, uint64_t leave,
                  const struct cs_mark *marks, size_t count)
{
    const struct cs_call_event v = {enter, leave,        op,    description, CS_NONE,
                                    false, CS_POLL_NONE, count, marks};
    if (cs_writer_event(writer, &v, &err) < 0) {
        cs_note("%s", err.text);
        exit(1);
    }
}

static uint64_t entry_of(uint64_t call, uint64_t rank)
{
    const uint64_t late = rank == ranks / 2 && call % DELAY_EVERY == 0 ? DELAY_NS : 0;
    return (call + 1) * STEP_NS + random_of(call, rank, 1) % 200000 + late;
}

static void write_exchanges(uint32_t rank)
{
    struct cs_mark marks[FEW_MATRICES];
    const uint64_t kept = shape == FEW ? FEW_MATRICES : shape == HALO ? 1 : 0;
    for (uint64_t call = 0; call < calls; call++) {
        struct cs_mark *mark = &marks[kept ? call % kept : 0];
        if (!kept || call < kept) {
            *mark = (struct cs_mark){.kind = CS_MARK_COLLECTIVE, .collective.follows = true};
            mark->collective.description = describe_exchange(
                rank, shape == COMMS ? (uint32_t)call + 1 : 0, call, &mark->collective.head);
        }
        const uint64_t entry = entry_of(call, rank);
        uint64_t ready = 0;
        if (shape == HALO || shape == SPARSE) {
            for (size_t k = 0; k < NEIGHBORS; k++)
                ready = CS_MAX(ready, entry_of(call, neighbor(rank, k)));
        } else {
            ready = CS_MAX((call + 1) * STEP_NS + 200000, entry_of(call, ranks / 2));
        }
        event(CS_OP_alltoallv, mark->collective.description, entry,
              CS_MAX(ready, entry) + 20000 + random_of(call, rank, 2) % 40000, mark, 1);
    }
}

static uint32_t describe_plain(uint32_t op)
{
    const struct cs_head head = cs_head_plain(op, 0);
    return cs_writer_describe(writer, &head, cs_cursor_over(NULL, 0));
}

/* One block of `bytes` for each of `blocks` peers from `first` on. */
static struct cs_side regular_side(uint64_t blocks, int64_t first, uint64_t bytes)
{
    return (struct cs_side){.blocks = (uint32_t)blocks,
                            .peers = {.first = first, .step = blocks > 1 && first != CS_NO_PEER},
                            .sizes.first = 8,
                            .counts.first = (int64_t)bytes / 8};
}

/* Rank 0 is the root of the operations that have one. */
static struct cs_mark describe_regular(uint32_t rank, uint16_t op, uint32_t comm, uint64_t bytes)
{
    const enum cs_flow flow = cs_ops[op].flow;
    struct cs_side sides[2] = {0};
    for (enum cs_direction d = CS_SEND; d <= CS_RECV && flow != CS_FLOW_BARRIER; d++) {
        const bool wide = flow == (d == CS_SEND ? CS_FLOW_FROM_ROOT : CS_FLOW_TO_ROOT);
        const uint64_t pieces = flow == CS_FLOW_REDUCE_SCATTER && d == CS_SEND ? ranks : 1;
        sides[d] = !cs_op_has_matrix(op) ? regular_side(pieces, CS_NO_PEER, bytes)
                   : flow == CS_FLOW_ALL || (wide && !rank) ? regular_side(ranks, 0, bytes)
                                                            : regular_side(!wide, 0, bytes);
    }
    const uint64_t times = flow == CS_FLOW_ALLREDUCE ? ranks : 1;
    struct cs_mark mark = {.kind = CS_MARK_COLLECTIVE,
                           .collective.follows = true,
                           .collective.head = {op, 0, comm, 0, 0,
                                               cs_op_has_root(op) ? 0 : CS_ROOT_NONE,
                                               times * cs_side_bytes(&sides[CS_SEND], true),
                                               times * cs_side_bytes(&sides[CS_RECV], true)}};
    struct cs_buf body = {0};
    cs_body_put(&body, &sides[CS_SEND], &sides[CS_RECV]);
    mark.collective.description =
        cs_writer_describe(writer, &mark.collective.head, cs_cursor_of(&body));
    cs_buf_free(&body);
    return mark;
}

static uint32_t threads(void)
{
    return shape == THREADS ? THREADS_PER_RANK : 1;
}

/* Communicator `thread` has all ranks. Behind those, each host has one for each thread. */
static void write_mixture(uint32_t rank, uint32_t thread)
{
    struct cs_mark marks[] = {
        {.kind = CS_MARK_COLLECTIVE, .collective.follows = true},
        describe_regular(rank, CS_OP_allreduce, thread, 8),
        describe_regular(rank, CS_OP_bcast, thread, 4096),
        describe_regular(rank, CS_OP_allgather, thread, 64),
        describe_regular(rank, CS_OP_alltoall, thread, 256),
        describe_regular(rank, CS_OP_gather, thread, 128),
        describe_regular(rank, CS_OP_reduce_scatter_block, thread, 16),
        describe_regular(rank, CS_OP_scan, thread, 8),
        describe_regular(rank, CS_OP_barrier, (rank / RANKS_PER_HOST + 1) * threads() + thread, 0)};
    marks->collective.description = describe_exchange(rank, thread, 0, &marks->collective.head);
    for (uint64_t call = 0; call < calls; call++) {
        const struct cs_mark *mark = &marks[call % CS_COUNT(marks)];
        const uint32_t op = mark->collective.head.op;
        const uint64_t start = (call + 1) * SHORT_STEP_NS;
        /* Ranks come to a scan in their order. In a rooted call only the receivers wait. */
        const uint64_t entry =
            start + (op == CS_OP_scan ? SPREAD_NS * (uint64_t)rank / ranks
                                      : random_of(call, rank, thread + 3) % SPREAD_NS);
        const uint64_t root_entry = start + random_of(call, 0, thread + 3) % SPREAD_NS;
        const uint64_t ready = op == CS_OP_bcast            ? CS_MAX(entry, root_entry)
                               : op == CS_OP_gather && rank ? entry
                                                            : start + SPREAD_NS;
        event(op, mark->collective.description, entry,
              ready + 200 + random_of(call, rank, 2) % 2000, mark, 1);
    }
}

static void write_messages(uint32_t rank)
{
    const uint32_t irecv = describe_plain(CS_OP_irecv), isend = describe_plain(CS_OP_isend);
    const uint32_t waitall = describe_plain(CS_OP_waitall);
    const struct cs_mark sum = describe_regular(rank, CS_OP_allreduce, 0, 8);
    for (uint64_t step = 0; step < calls; step++) {
        struct cs_mark ends[2 * MESSAGES];
        uint64_t now = entry_of(step, rank), latest = now;
        for (uint32_t k = 0; k < 2 * MESSAGES; k++, now += POST_NS) {
            const bool sends = k >= MESSAGES;
            const uint64_t distance = (k % MESSAGES + 1) % ranks;
            struct cs_mark mark = {
                .kind = sends ? CS_MARK_ISEND : CS_MARK_IRECV_POSTED,
                .request = step * 2 * MESSAGES + k,
                .message = {.peer =
                                (uint32_t)((rank + (sends ? distance : ranks - distance)) % ranks),
                            .tag = k % MESSAGES,
                            .bytes = 4096}};
            event(sends ? CS_OP_isend : CS_OP_irecv, sends ? isend : irecv, now, now + 300, &mark,
                  1);
            mark.kind = sends ? CS_MARK_ISEND_DONE : CS_MARK_IRECV;
            ends[k] = mark;
            if (!sends)
                latest = CS_MAX(latest, entry_of(step, mark.message.peer));
        }
        const uint64_t done = latest + CS_COUNT(ends) * POST_NS + random_of(step, rank, 2) % 40000;
        event(CS_OP_waitall, waitall, now, done, ends, CS_COUNT(ends));
        if (shape == P2P)
            event(CS_OP_allreduce, sum.collective.description, done + 500,
                  (step + 1) * STEP_NS + 990000, &sum, 1);
    }
}

/* Returns when the token is sent for the n-th time. The middle rank holds it longer in some rounds.
 */
static uint64_t token_sent(uint64_t n)
{
    const uint64_t passes = (n + ranks - ranks / 2) / ranks;
    return STEP_NS + n * HOP_NS + (passes + DELAY_EVERY - 1) / DELAY_EVERY * DELAY_NS +
           random_of(n, 0, 1) % (HOP_NS / 10);
}

static void write_chain(uint32_t rank)
{
    const uint32_t recv = describe_plain(CS_OP_recv), send = describe_plain(CS_OP_send);
    const struct cs_mark in = {
        .kind = CS_MARK_RECV,
        .message = {.peer = (uint32_t)((rank + ranks - 1) % ranks), .bytes = 64}};
    const struct cs_mark out = {.kind = CS_MARK_SEND,
                                .message = {.peer = (uint32_t)((rank + 1) % ranks), .bytes = 64}};
    uint64_t now = STEP_NS - HOP_NS;
    for (uint64_t n = rank; n <= calls * ranks; n += ranks) {
        if (n)
            event(CS_OP_recv, recv, now, token_sent(n - 1) + 2 * (uint64_t)POST_NS, &in, 1);
        if (n < calls * ranks)
            event(CS_OP_send, send, token_sent(n), token_sent(n) + POST_NS / 2, &out, 1);
        now = token_sent(n) + POST_NS;
    }
}

static void define_comm(struct cs_defs *defs, uint32_t group)
{
    const char *id = cs_defs_keep_text(defs, cs_path("c%08zx", defs->comms.count - 1).text);
    CS_DEFINE(defs, comms, (struct cs_comm){id, "", group, CS_NONE, 0, 0, {0}});
}

static void define_comms(struct cs_defs *defs)
{
    cs_defs_add_world(defs);
    for (uint64_t i = 0; i < (shape == COMMS ? calls : threads() - 1); i++)
        define_comm(defs, 0);
    for (uint32_t first = 0; shape >= MIXED && first < ranks; first += RANKS_PER_HOST) {
        const uint32_t group = cs_defs_group(defs, defs->groups.at->ranks + first,
                                             CS_MIN(RANKS_PER_HOST, (uint32_t)ranks - first));
        for (uint32_t thread = 0; thread < threads(); thread++)
            define_comm(defs, group);
    }
}

static void define(struct cs_defs *defs)
{
    for (uint32_t rank = 0; rank < ranks; rank++) {
        if (rank % RANKS_PER_HOST == 0)
            CS_DEFINE(defs, hosts,
                      cs_defs_keep_text(defs, cs_path("node%03u", rank / RANKS_PER_HOST).text));
        CS_DEFINE(defs, ranks, cs_rank_unknown(rank / RANKS_PER_HOST));
        defs->ranks.at[rank].number[CS_RANK_CLOCK_ERROR] = 0;
    }
    define_comms(defs);
    CS_DEFINE(defs, frames, (struct cs_frame){"generate", "", "exchange", "generate.c", 0, 1});
    CS_DEFINE(defs, sites, (struct cs_site){0, 1});
    cs_defs_set(defs, CS_PROPERTY_COMMAND, cs_path("generated (%s)", shape_names[shape]).text);
}

static int write_location(uint32_t rank, uint32_t thread)
{
    if (cs_writer_begin(writer, rank, thread, &err) < 0)
        return -1;
    if (shape >= MIXED)
        write_mixture(rank, thread);
    else if (shape == CHAIN)
        write_chain(rank);
    else
        (shape == P2P || shape == RING ? write_messages : write_exchanges)(rank);
    return cs_writer_end(writer, &err);
}

int main(int argc, char **argv)
{
    while (argc == 5 && shape < SHAPES && strcmp(argv[2], shape_names[shape]) != 0)
        shape++;
    if (argc != 5 || shape == SHAPES || !cs_parse_number(argv[3], &ranks) || !ranks ||
        !cs_parse_number(argv[4], &calls)) {
        cs_note("usage: generate FOLDER few|dense|sparse|halo|comms|p2p|ring|chain|mixed|threads "
                "RANKS CALLS");
        return 2;
    }
    struct cs_defs defs = {0};
    define(&defs);
    int status = cs_make_folder(argv[1], &err);
    if (status == 0 && !(writer = cs_writer_open(&CS_TEAM_ALONE, argv[1], ranks * threads(), &err)))
        status = -1;
    for (uint32_t i = 0; i < ranks * threads() && status == 0; i++)
        status = write_location(i / threads(), i % threads());
    if (writer)
        status = cs_writer_close(writer, &defs, status, &err);
    if (status < 0)
        cs_note("%s", err.text);
    cs_defs_free(&defs);
    return status < 0;
}
