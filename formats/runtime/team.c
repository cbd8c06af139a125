#include "formats/runtime/team.h"

#include <limits.h>

int cs_team_agree(const struct cs_team *team, int status, struct cs_error *err)
{
    uint64_t first = status < 0 ? team->rank : team->size;
    cs_team_fold(team, CS_FOLD_MIN, &first, 1);
    if (first == team->size)
        return 0;
    if (team->size > 1)
        team->ops->broadcast(team, err, sizeof *err, (uint32_t)first);
    return -1;
}

void cs_team_fold(const struct cs_team *team, enum cs_fold fold, uint64_t *values, size_t count)
{
    if (team->size == 1)
        return;
    team->ops->check_abort(team);
    team->ops->fold(team, fold, values, count);
}

void cs_team_copy(const struct cs_team *team, void *bytes, size_t size)
{
    if (team->size == 1)
        return;
    team->ops->check_abort(team);
    team->ops->broadcast(team, bytes, size, 0);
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
    if (team->size > 1)
        team->ops->check_abort(team);
    for (uint32_t step = 1; step < team->size; step *= 2) {
        const bool sends = team->rank % (2 * step) == step;
        const bool gets = team->rank % (2 * step) == 0 && team->rank + step < team->size;
        const uint32_t from = team->rank | step, to = team->rank & ~step;
        uint64_t size = sends ? buf->count : 0;
        if (sends || gets)
            team->ops->pass(team, &size, sizeof size, from, to);
        if (reserve(team, buf, buf->count + (gets ? size : 0), err) < 0)
            return -1;
        if (size)
            team->ops->pass(team, buf->at + (gets ? buf->count : 0), size, from, to);
        buf->count = sends ? 0 : buf->count + size;
    }
    return reserve(team, buf, 0, err);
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
        team->ops->transpose(team, sizes);
        size_t total = 0;
        for (uint32_t r = 0; r < team->size; r++)
            total += (size_t)sizes[r];
        if ((status = reserve(team, in, total, err)) == 0)
            team->ops->swap(team, out, sizes, places, requests, in);
    }
    for (uint32_t r = 0; r < team->size; r++)
        out[r].count = 0;
    free(sizes);
    free(places);
    free(requests);
    return status;
}
