/* The team whose members are the ranks of a communicator. */
#include "formats/base/undo.h"
#include "formats/runtime/team.h"

/* MPI counts are ints, so longer transfers go in pieces. */
enum { PIECE = 1 << 30 };

/* These belong to the process, as MPI_COMM_WORLD does. A team of one never changes them. */
static struct cs_team watched;
static struct {
    void (*call)(void *data);
    void *data;
} abort_handler;

/* Collective. Returns only if no rank aborts. `why` is NULL on the ranks that do not. */
static void exit_if_aborted(const struct cs_team *team, const char *why)
{
    if (team->size == 1 || watched.size <= 1 || team->comm != watched.comm)
        return;
    int first = (int)(why ? team->rank : team->size);
    PMPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, team->comm);
    if (first == (int)team->size)
        return;
    if (why && first == (int)team->rank)
        cs_note("%s on rank %d of %" PRIu32, why, first, team->size);
    cs_undo_all();
    PMPI_Barrier(team->comm); /* a launcher kills the rest as soon as one has exited */
    PMPI_Finalize();
    exit(1);
}

void cs_team_watch(const struct cs_team *team)
{
    watched = *team;
}

void cs_team_set_abort_handler(const struct cs_team *team, void (*handler)(void *data), void *data)
{
    if (team->size == 1)
        return;
    /* A rank that has already aborted would never call the handler, so check for one first. */
    exit_if_aborted(team, NULL);
    abort_handler.call = handler;
    abort_handler.data = data;
}

void cs_team_clear_abort_handler(const struct cs_team *team)
{
    if (team->size > 1)
        abort_handler.call = NULL;
}

void cs_team_abort_all(const char *why)
{
    if (abort_handler.call && watched.size > 1)
        abort_handler.call(abort_handler.data);
    exit_if_aborted(&watched, why);
    cs_note("%s", why);
    cs_undo_all();
    int started = 0;
    PMPI_Initialized(&started);
    if (started)
        PMPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

static void check_abort(const struct cs_team *team)
{
    exit_if_aborted(team, NULL);
}

static void fold(const struct cs_team *team, enum cs_fold how, uint64_t *values, size_t count)
{
    MPI_Op op = how == CS_FOLD_SUM ? MPI_SUM : how == CS_FOLD_MIN ? MPI_MIN : MPI_MAX;
    /* Signed, because MPICH 4.0 orders unsigned 64-bit values as signed ones anyway. */
    for (size_t done = 0; done < count; done += PIECE / 8)
        PMPI_Allreduce(MPI_IN_PLACE, values + done, (int)CS_MIN(count - done, PIECE / 8),
                       MPI_INT64_T, op, team->comm);
}

static void broadcast(const struct cs_team *team, void *bytes, size_t size, uint32_t root)
{
    for (size_t done = 0; done < size; done += PIECE)
        PMPI_Bcast((char *)bytes + done, (int)CS_MIN(size - done, PIECE), MPI_BYTE, (int)root,
                   team->comm);
}

static void pass(const struct cs_team *team, void *bytes, size_t size, uint32_t from, uint32_t to)
{
    for (size_t done = 0; done < size; done += PIECE) {
        char *const at = (char *)bytes + done;
        const int piece = (int)CS_MIN(size - done, PIECE);
        if (team->rank == from)
            PMPI_Send(at, piece, MPI_BYTE, (int)to, CS_TAG_GATHER, team->comm);
        else
            PMPI_Recv(at, piece, MPI_BYTE, (int)from, CS_TAG_GATHER, team->comm, MPI_STATUS_IGNORE);
    }
}

static void transpose(const struct cs_team *team, int *sizes)
{
    PMPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, sizes, 1, MPI_INT, team->comm);
}

/* Only pairs that have something to say talk, so a large job opens few connections. Parts are taken
 * as they come: MPI would search a list of posted receives for each. */
static void swap_parts(const struct cs_team *team, const struct cs_buf *out, const int *sizes,
                       size_t *places, MPI_Request *requests, struct cs_buf *in)
{
    int pending = 0;
    for (uint32_t step = 1; step < team->size; step++) {
        const uint32_t r = (team->rank + step) % team->size;
        if (out[r].count)
            PMPI_Isend(out[r].at, (int)out[r].count, MPI_BYTE, (int)r, CS_TAG_EXCHANGE, team->comm,
                       &requests[pending++]);
    }
    uint32_t senders = 0;
    for (uint32_t r = 0; r < team->size; r++) {
        places[r] = in->count;
        in->count += (size_t)sizes[r];
        senders += sizes[r] && r != team->rank;
    }
    if (sizes[team->rank])
        memcpy(in->at + places[team->rank], out[team->rank].at, out[team->rank].count);
    for (; senders; senders--) {
        MPI_Status from;
        PMPI_Probe(MPI_ANY_SOURCE, CS_TAG_EXCHANGE, team->comm, &from);
        PMPI_Irecv(in->at + places[from.MPI_SOURCE], sizes[from.MPI_SOURCE], MPI_BYTE,
                   from.MPI_SOURCE, CS_TAG_EXCHANGE, team->comm, &requests[pending++]);
    }
    for (int i = 0; i < pending; i++)
        PMPI_Wait(&requests[i], MPI_STATUS_IGNORE);
}

struct cs_team cs_team_of(MPI_Comm comm)
{
    static const struct cs_team_ops mpi = {check_abort, fold,      broadcast,
                                           pass,        transpose, swap_parts};
    int rank, size;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &size);
    return (struct cs_team){(uint32_t)rank, (uint32_t)size, comm, &mpi};
}
