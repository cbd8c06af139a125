/* Collectives with awkward arguments. test_capture.py has what each scenario must give. */
#include "capture_common.h"

static int out[64], in[64];

static MPI_Datatype ints(int count)
{
    MPI_Datatype type;
    MPI_Type_contiguous(count, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

static void keep(void *from, void *to, int *count, MPI_Datatype *type)
{
    (void)from, (void)to, (void)count, (void)type;
}

/* Each call site repeats itself three times, and then one argument changes. On 2 ranks. */
static void repeats(void)
{
    MPI_Comm comm = MPI_COMM_WORLD, other = named(split(MPI_COMM_WORLD, 0, -me), "other");
    int counts[2] = {1, 1}, send_displs[2] = {0, 8}, recv_displs[2] = {0, 8};
    MPI_Datatype type = MPI_INT;
    for (int i = 0; i < 30; i++) {
        if (i == 18 || i == 21)
            type = i == 18 ? ints(3) : (MPI_Type_free(&type), ints(2));
        if (i == 24)
            MPI_Type_free(&type);
        type = i == 3 || i == 24 ? MPI_SHORT : type;
        counts[0] = counts[1] = i < 6 ? 1 : 2;
        send_displs[1] = i < 9 ? 8 : 7;
        recv_displs[1] = i < 12 ? 8 : 6;
        comm = i < 27 ? comm : other;
        MPI_Alltoallv(i / 3 == 5 ? MPI_IN_PLACE : out, counts, send_displs, type, in, counts,
                      recv_displs, type, comm);
    }
    for (int i = 0; i < 9; i++)
        MPI_Bcast(in, i < 3 ? 1 : 2, MPI_INT, i >= 6, MPI_COMM_WORLD);
    for (int i = 0; i < 9; i++) {
        MPI_Op op;
        MPI_Op_create(keep, i < 6, &op);
        MPI_Allreduce(out, in, 1, MPI_INT, i < 3 ? MPI_SUM : op, MPI_COMM_WORLD);
        MPI_Op_free(&op);
    }
    for (int i = 0; i < 6; i++)
        MPI_Reduce_scatter(MPI_IN_PLACE, in, (int[]){1, 1 + i / 3}, MPI_INT, MPI_SUM,
                           MPI_COMM_WORLD);
}

static void start_many_series(void)
{
    MPI_Comm all = MPI_COMM_WORLD;
    MPI_Request r[9];
    MPI_Barrier(all);
    MPI_Bcast(in, 0, MPI_INT, 0, all);
    MPI_Gather(out, 0, MPI_INT, in, 0, MPI_INT, 0, all);
    MPI_Scatter(out, 0, MPI_INT, in, 0, MPI_INT, 0, all);
    MPI_Allgather(out, 0, MPI_INT, in, 0, MPI_INT, all);
    MPI_Alltoall(out, 0, MPI_INT, in, 0, MPI_INT, all);
    MPI_Reduce(out, in, 0, MPI_INT, MPI_SUM, 0, all);
    MPI_Allreduce(out, in, 0, MPI_INT, MPI_SUM, all);
    MPI_Scan(out, in, 0, MPI_INT, MPI_SUM, all);
    MPI_Ibarrier(all, &r[0]);
    MPI_Ibcast(in, 0, MPI_INT, 0, all, &r[1]);
    MPI_Igather(out, 0, MPI_INT, in, 0, MPI_INT, 0, all, &r[2]);
    MPI_Iscatter(out, 0, MPI_INT, in, 0, MPI_INT, 0, all, &r[3]);
    MPI_Iallgather(out, 0, MPI_INT, in, 0, MPI_INT, all, &r[4]);
    MPI_Ialltoall(out, 0, MPI_INT, in, 0, MPI_INT, all, &r[5]);
    MPI_Ireduce(out, in, 0, MPI_INT, MPI_SUM, 0, all, &r[6]);
    MPI_Iallreduce(out, in, 0, MPI_INT, MPI_SUM, all, &r[7]);
    MPI_Iscan(out, in, 0, MPI_INT, MPI_SUM, all, &r[8]);
    for (int i = 0; i < COUNT(r); i++)
        MPI_Wait(&r[i], MPI_STATUS_IGNORE);
}

/* On 1 rank. Between repeats, a long row changes at its end, a call is refused, other operations
 * get their first call, and a new communicator gets the handle. */
static void disturbed(void)
{
    int zeros[30] = {0}, counts[30], displs[30];
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    for (int edges = 30; edges >= 20; edges -= 10) {
        MPI_Comm graph;
        for (int i = 0; i < COUNT(counts); i++)
            counts[i] = 1, displs[i] = 2 * i;
        MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, edges, zeros, counts, edges, zeros, counts,
                                       MPI_INFO_NULL, 0, &graph);
        for (int i = 0; i < 9; i++) {
            counts[edges - 1] = i / 3 == 1 ? 2 : 1;
            MPI_Neighbor_alltoallv(out, counts, displs, MPI_INT, in, counts, displs, MPI_INT,
                                   graph);
        }
        MPI_Comm_free(&graph);
    }
    for (int i = 0; i < 24; i++) {
#ifdef OPEN_MPI
        const int *const buffer = out, *const given = i == 4 ? NULL : counts;
#else
        const int *const buffer = i == 4 ? NULL : out, *const given = counts;
#endif
        const int result = MPI_Alltoallv(buffer, given, displs, MPI_INT, in, counts, displs,
                                         MPI_INT, MPI_COMM_WORLD);
        REQUIRE((result == MPI_SUCCESS) == (i != 4));
        if (i == 12)
            start_many_series();
    }
}

/* On 2 ranks. */
static void datatypes(void)
{
    MPI_Datatype type = ints(0);
    MPI_Alltoall(out, 5, type, in, 5, type, MPI_COMM_WORLD);
    MPI_Type_free(&type);

    /* The type is gone before the wait, and another has its handle. */
    MPI_Request request;
    for (int i = 0; i < COUNT(out); i++)
        out[i] = 100 * me + i;
    MPI_Type_vector(4, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    MPI_Ialltoall(out, 4, MPI_INT, in, 1, type, MPI_COMM_WORLD, &request);
    MPI_Type_free(&type);
    type = ints(7);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Bcast(out, 1, type, 0, MPI_COMM_WORLD);
    MPI_Type_free(&type);

    MPI_Aint address;
    MPI_Get_address(in, &address);
    MPI_Type_create_hindexed(1, (int[]){3}, &address, MPI_INT, &type);
    MPI_Type_commit(&type);
    in[2] = getenv("FAULT") != NULL;
    MPI_Bcast(MPI_BOTTOM, 1, type, 1, MPI_COMM_WORLD);
    MPI_Type_free(&type);

    MPI_Alltoallv(out + 8, (int[]){1, 1}, (int[]){0, -8}, MPI_INT, in, (int[]){1, 1}, (int[]){1, 0},
                  MPI_INT, MPI_COMM_WORLD);
}

/* Tells the error class of calls that an MPI may refuse, and then makes one that is right. */
static void errors(void)
{
    const int zeros[2] = {0, 0};
    const MPI_Datatype nulls[2] = {MPI_DATATYPE_NULL, MPI_DATATYPE_NULL};
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    int results[6] = {
        MPI_Alltoallw(out, zeros, zeros, nulls, in, zeros, zeros, nulls, MPI_COMM_WORLD)};
    results[1] = MPI_Alltoall(out, 1, MPI_DATATYPE_NULL, in, 1, MPI_INT, MPI_COMM_WORLD);
    results[2] = MPI_Barrier(MPI_COMM_NULL);
    results[3] = MPI_Allreduce(out, in, 1, MPI_INT, MPI_OP_NULL, MPI_COMM_WORLD);
    results[4] = me ? MPI_Bcast(out, 1, MPI_INT, 99, MPI_COMM_WORLD) : MPI_SUCCESS;
    results[5] = me ? MPI_Bcast(out, -1, MPI_INT, 0, MPI_COMM_WORLD) : MPI_SUCCESS;
    for (int i = 0; i < COUNT(results); i++) {
        MPI_Error_class(results[i], &results[i]);
        fprintf(truth, "%d\n", results[i]);
    }
    MPI_Bcast(out, 3, MPI_INT, 0, MPI_COMM_WORLD);
}

/* On 1 rank, where no data moves: 3 x 2^31 bytes, and 2^32 + 1 elements where MPI can. */
static void huge(void)
{
    MPI_Datatype type = ints(1 << 29);
    MPI_Bcast(in, 3, type, 0, MPI_COMM_WORLD);
    MPI_Allgatherv(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, (int[]){3}, (int[]){0}, type,
                   MPI_COMM_WORLD);
    MPI_Type_free(&type);
#if MPI_VERSION >= 4
    MPI_Bcast_c(in, (1LL << 32) + 1, MPI_BYTE, 0, MPI_COMM_WORLD);
#endif
}

/* Requests that complete at once may share a handle. */
static void trivial(void)
{
    const int zero = 0;
    for (int turn = 0; turn < 2 * WAYS; turn++) {
        MPI_Request requests[5] = {MPI_REQUEST_NULL};
        for (int i = 1; i < 3; i++) {
            MPI_Ibarrier(MPI_COMM_SELF, &requests[i]);
            MPI_Ialltoallv(out, &zero, &zero, MPI_INT, in, &zero, &zero, MPI_INT, MPI_COMM_SELF,
                           &requests[2 + i]);
        }
        complete(turn, COUNT(requests), requests);
    }
}

/* On 1 rank: call n gathers 1 + n / 3 bytes. A request stays open throughout. */
static void many(void)
{
    enum { CALLS = 60000 };
    static char bytes[CALLS];
    MPI_Request open, again;
    MPI_Ialltoall(out, 5, MPI_INT, in, 5, MPI_INT, MPI_COMM_WORLD, &open);
    PERSISTENT(Bcast)(out, 7, MPI_INT, 0, MPI_COMM_WORLD, MPI_INFO_NULL, &again);
    for (int n = 0; n < CALLS; n++) {
        MPI_Allgather(MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, bytes, 1 + n / 3, MPI_BYTE,
                      MPI_COMM_WORLD);
        if (n % 1000)
            continue;
        MPI_Bcast(out, 9, MPI_INT, 0, MPI_COMM_WORLD);
        MPI_Start(&again);
        MPI_Wait(&again, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&open, MPI_STATUS_IGNORE);
    MPI_Request_free(&again);
}

/* Call n of each series has n + 1 ints. Ranks from $PAUSERS on do not record calls 2 and 3. */
static void pauses(void)
{
    const char *pausers = getenv("PAUSERS");
    const bool pausing = pausers && me >= strtol(pausers, NULL, 10);
    MPI_Comm late = MPI_COMM_NULL;
    for (int n = 0; n < 6; n++) {
        MPI_Request request;
        MPI_Ibcast(out, n + 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
        if (pausing && n >= 1 && n <= 3) /* 2 asks for a flush, and changes nothing */
            MPI_Pcontrol(n == 1 ? 1 : n == 2 ? 0 : 2);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Allreduce(out, in, n + 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        if (n == 3)
            MPI_Comm_dup(MPI_COMM_WORLD, &late);
        if (pausing && n == 3)
            MPI_Pcontrol(1);
    }
    MPI_Barrier(late);
}

/* On 3 ranks. $FAULT names what goes wrong. */
static void faults(void)
{
    const char *fault = getenv("FAULT") ?: "";
    MPI_Comm pair = named(split(MPI_COMM_WORLD, me ? 0 : MPI_UNDEFINED, 0), "pair");
    MPI_Request request;
    MPI_Allgather(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD);

    /* Rank 0 is in the Iallgather before the Bcast that spoils it has begun. */
    if (!me)
        MPI_Iallgather(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD, &request);
    MPI_Barrier(MPI_COMM_WORLD);
    out[0] = me == 2 && !strcmp(fault, "data");
    if (me) {
        MPI_Bcast(out, strcmp(fault, "size") ? 1 : 2, MPI_INT, 1, pair);
        MPI_Iallgather(out, 1, MPI_INT, in, 1, MPI_INT, MPI_COMM_WORLD, &request);
    }
    for (int done = 0; !done;)
        MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
    in[2] += me == 1 && !strcmp(fault, "transit");
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (!strcmp(fault, "extra"))
        MPI_Barrier(MPI_COMM_WORLD);
}

/* The only traffic is that of Alltoallv, with uneven counts. */
static void traffic(void)
{
    for (int call = 0; call < 10; call++) {
        int counts[2][8], displs[8];
        for (int peer = 0; peer < world_size; peer++) {
            counts[0][peer] = (me * 7 + peer * 3 + call * me) % 9;
            counts[1][peer] = (peer * 7 + me * 3 + call * peer) % 9;
            displs[peer] = 8 * peer;
        }
        MPI_Alltoallv(out, counts[0], displs, MPI_INT, in, counts[1], displs, MPI_INT,
                      MPI_COMM_WORLD);
    }
}

int main(int argc, char **argv)
{
    const struct scenario scenarios[] = {
        {"repeats", repeats}, {"datatypes", datatypes}, {"errors", errors}, {"huge", huge},
        {"trivial", trivial}, {"many", many},           {"pauses", pauses}, {"faults", faults},
        {"traffic", traffic}, {"disturbed", disturbed}};
    return play(argc, argv, scenarios, COUNT(scenarios), MPI_THREAD_SINGLE);
}
