#include "formats/base/team.h"

#include "formats/base/undo.h"

#include <limits.h>

/* MPI counts are ints, so longer transfers go in pieces. */
enum { PIECE = 1 << 30 };

static struct cs_team watched;
static struct {
    void (*call)(void *data);
    void *data;
} last_duty;

/* Returns only if nobody deserts. `why` is NULL on the ranks that do not. */
static void roll_call(const struct cs_team *team, const char *why)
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

void cs_team_before_desertion(const struct cs_team *team, void (*release)(void *data), void *data)
{
    roll_call(team, NULL); /* one who has deserted already would release nobody */
    last_duty.call = release;
    last_duty.data = data;
}

void cs_team_released(void)
{
    last_duty.call = NULL;
}

void cs_team_desert(const char *why)
{
    if (last_duty.call && watched.size > 1)
        last_duty.call(last_duty.data);
    roll_call(&watched, why);
    cs_note("%s", why);
    cs_undo_all();
    int started = 0;
    PMPI_Initialized(&started);
    if (started)
        PMPI_Abort(MPI_COMM_WORLD, 1);
    exit(1);
}

struct cs_team cs_team_of(MPI_Comm comm)
{
    int rank, size;
    PMPI_Comm_rank(comm, &rank);
    PMPI_Comm_size(comm, &size);
    return (struct cs_team){(uint32_t)rank, (uint32_t)size, comm};
}

int cs_team_agree(const struct cs_team *team, int status, struct cs_error *err)
{
    uint64_t first = status < 0 ? team->rank : team->size;
    cs_team_fold(team, CS_FOLD_MIN, &first, 1);
    if (first == team->size)
        return 0;
    if (team->size > 1)
        PMPI_Bcast(err, sizeof *err, MPI_BYTE, (int)first, team->comm);
    return -1;
}

void cs_team_fold(const struct cs_team *team, enum cs_fold fold, uint64_t *values, size_t count)
{
    if (team->size == 1)
        return;
    roll_call(team, NULL);
    MPI_Op op = fold == CS_FOLD_SUM ? MPI_SUM : fold == CS_FOLD_MIN ? MPI_MIN : MPI_MAX;
    /* Signed, because MPICH 4.0 orders unsigned 64-bit values as signed ones anyway. */
    for (size_t done = 0; done < count; done += PIECE / 8)
        PMPI_Allreduce(MPI_IN_PLACE, values + done, (int)CS_MIN(count - done, PIECE / 8),
                       MPI_INT64_T, op, team->comm);
}

void cs_team_copy(const struct cs_team *team, void *bytes, size_t size)
{
    roll_call(team, NULL);
    for (size_t done = 0; team->size > 1 && done < size; done += PIECE)
        PMPI_Bcast((char *)bytes + done, (int)CS_MIN(size - done, PIECE), MPI_BYTE, 0, team->comm);
}

/* Makes room for `total` bytes on every rank. */
static int reserve(const struct cs_team *team, struct cs_buf *buf, size_t total,
                   struct cs_error *err)
{
    const bool good = !buf->failed && CS_RESERVE(*buf, total);
    return cs_team_agree(team, good ? 0 : cs_fail_memory(err), err);
}

int cs_team_spread(const struct cs_team *team, struct cs_buf *buf, struct cs_error *err)
{
    uint64_t size = buf->count;
    cs_team_copy(team, &size, sizeof size);
    if (reserve(team, buf, size, err) < 0)
        return -1;
    buf->count = size;
    cs_team_copy(team, buf->at, size);
    return 0;
}

/* A binomial tree: each rank receives the ranks just above it, so that order is kept. */
int cs_team_gather(const struct cs_team *team, struct cs_buf *buf, struct cs_error *err)
{
    roll_call(team, NULL);
    for (uint32_t step = 1; step < team->size; step *= 2) {
        const bool sends = team->rank % (2 * step) == step;
        const bool gets = team->rank % (2 * step) == 0 && team->rank + step < team->size;
        const int peer = (int)(team->rank ^ step);
        uint64_t size = sends ? buf->count : 0;
        if (sends)
            PMPI_Send(&size, 1, MPI_UINT64_T, peer, CS_TAG_GATHER, team->comm);
        if (gets)
            PMPI_Recv(&size, 1, MPI_UINT64_T, peer, CS_TAG_GATHER, team->comm, MPI_STATUS_IGNORE);
        if (reserve(team, buf, buf->count + (gets ? size : 0), err) < 0)
            return -1;
        for (size_t done = 0; done < size; done += PIECE) {
            const int piece = (int)CS_MIN(size - done, PIECE);
            if (sends)
                PMPI_Send(buf->at + done, piece, MPI_BYTE, peer, CS_TAG_GATHER, team->comm);
            else
                PMPI_Recv(buf->at + buf->count + done, piece, MPI_BYTE, peer, CS_TAG_GATHER,
                          team->comm, MPI_STATUS_IGNORE);
        }
        buf->count = sends ? 0 : buf->count + size;
    }
    return reserve(team, buf, 0, err);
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

int cs_team_exchange(const struct cs_team *team, struct cs_buf *out, struct cs_buf *in,
                     struct cs_error *err)
{
    in->count = 0;
    if (team->size == 1) {
        const struct cs_buf empty = *in;
        *in = *out;
        *out = empty;
        return reserve(team, in, 0, err);
    }
    int *sizes = calloc(team->size, sizeof *sizes);
    MPI_Request *requests = calloc(team->size, 2 * sizeof *requests);
    size_t *places = calloc(team->size, sizeof *places);
    int status = sizes && requests && places ? 0 : cs_fail_memory(err);
    for (uint32_t r = 0; status == 0 && r < team->size; r++) {
        if (out[r].failed || out[r].count > INT_MAX)
            status = cs_fail(err, "out of memory: use more ranks");
        sizes[r] = (int)out[r].count;
    }
    if ((status = cs_team_agree(team, status, err)) == 0 && sizes && requests && places) {
        PMPI_Alltoall(MPI_IN_PLACE, 1, MPI_INT, sizes, 1, MPI_INT, team->comm);
        size_t total = 0;
        for (uint32_t r = 0; r < team->size; r++)
            total += (size_t)sizes[r];
        if ((status = reserve(team, in, total, err)) == 0)
            swap_parts(team, out, sizes, places, requests, in);
    }
    for (uint32_t r = 0; r < team->size; r++)
        out[r].count = 0;
    free(sizes);
    free(places);
    free(requests);
    return status;
}
