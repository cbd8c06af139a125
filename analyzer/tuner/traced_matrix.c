#include "analyzer/tuner/traced_matrix.h"

#include "analyzer/base/xalloc.h"

enum { LENGTH_BYTES = 10 }; /* the most that a blob's length takes */

/* Hops from one description's length to the next. `starts` also gets the end of the last. */
static int find_starts(struct cs_store *store, const struct cs_rows_source *source,
                       uint32_t members, uint64_t *starts, struct cs_error *err)
{
    const uint64_t end = source->descriptions.offset + source->descriptions.size;
    struct cs_buf bytes = {0};
    int status = 0;
    starts[0] = source->descriptions.offset;
    for (uint32_t i = 0; status == 0 && i < members; i++) {
        status = cs_store_peek(store, source->part, starts[i],
                               CS_MIN(end - starts[i], LENGTH_BYTES), &bytes, err);
        struct cs_cursor in = cs_cursor_of(&bytes);
        const uint64_t length = cs_get(&in), body = starts[i] + bytes.count - cs_left(&in);
        starts[i + 1] = body + length;
        if (status == 0 && (in.failed || length > end - body))
            status = cs_store_fail(store, err);
    }
    cs_buf_free(&bytes);
    return status;
}

static bool add_row(struct cs_cursor blob, uint32_t pool_rank, struct cs_load *load)
{
    struct cs_cursor in = cs_get_blob(&blob);
    struct cs_head head;
    struct cs_spans spans = {0};
    struct cs_side_facts facts;
    cs_head_get(&in, UINT32_MAX, UINT32_MAX, &head);
    const bool good =
        !in.failed && cs_side_spans(cs_body_side(in, CS_SEND), load->what.ranks, 0, &spans, &facts);
    CS_EACH (span, spans)
        for (uint32_t k = 0; good && k < span->count; k++)
            CS_ADD(load->flows, (struct cs_load_cell){pool_rank, span->first + k, span->bytes});
    free(spans.at);
    return good;
}

static int read_row(struct cs_store *store, uint64_t part, const uint64_t *starts,
                    uint32_t pool_rank, struct cs_load *load, struct cs_error *err)
{
    struct cs_buf bytes = {0};
    int status = cs_store_peek(store, part, starts[pool_rank],
                               starts[pool_rank + 1] - starts[pool_rank], &bytes, err);
    if (status == 0 && !add_row(cs_cursor_of(&bytes), pool_rank, load))
        status = cs_store_fail(store, err);
    cs_buf_free(&bytes);
    return status;
}

/* The index hashes only whole matrices, so their sum has to vouch for the rows. */
static int check_sum(struct cs_store *store, const struct cs_team *team, const struct cs_load *load,
                     uint64_t expected, struct cs_error *err)
{
    uint64_t sum = 0;
    CS_EACH (flow, load->flows)
        sum += flow->bytes;
    cs_team_fold(team, CS_FOLD_SUM, &sum, 1);
    return sum == expected ? 0 : cs_store_fail(store, err);
}

int cs_rows_read(struct cs_index *index, const struct cs_team *team, struct cs_rows_source source,
                 uint32_t pool_rank, struct cs_load *load, struct cs_error *err)
{
    struct cs_store *store = &index->store;
    const uint32_t members = load->what.ranks;
    uint64_t *starts = CS_NEW(uint64_t, members + 1);
    cs_team_copy(team, &source, sizeof source);
    int status = team->rank ? 0 : find_starts(store, &source, members, starts, err);
    if ((status = cs_team_agree(team, status, err)) == 0) {
        cs_team_copy(team, starts, (members + 1) * sizeof *starts);
        status =
            pool_rank < members ? read_row(store, source.part, starts, pool_rank, load, err) : 0;
        status = cs_team_agree(team, status, err);
    }
    free(starts);
    return status < 0 ? -1 : check_sum(store, team, load, source.bytes, err);
}
