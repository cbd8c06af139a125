#include "analyzer/collective/matrix.h"

#include "analyzer/base/xalloc.h"

bool cs_matrix_decode_row(struct cs_matrix *matrix, uint32_t member, struct cs_cursor in)
{
    struct cs_row *row = &matrix->rows.at[member];
    const struct cs_defs *defs = matrix->defs;
    *row = (struct cs_row){.present = cs_left(&in) > 0};
    if (row->present)
        cs_head_get(&in, (uint32_t)defs->comms.count,
                    (uint32_t)(defs->foreign ? defs->regions.count : defs->sites.count),
                    &row->head);
    row->counted = row->present && !(row->head.flags & CS_NO_COUNTS);
    row->body = in;
    const struct cs_peers peers = cs_matrix_peers(matrix, member);
    bool good = !in.failed;
    for (enum cs_direction d = CS_SEND; d <= CS_RECV; d++) {
        row->spans[d] = matrix->spans.count;
        if (d == CS_SEND || !matrix->sends_only)
            good = good && cs_side_spans(cs_body_side(in, d), peers.count, peers.first,
                                         &matrix->spans, &row->sides[d]);
    }
    row->spans[2] = matrix->spans.count;
    return good;
}

void cs_matrix_start(struct cs_matrix *matrix, const struct cs_defs *defs, uint32_t comm,
                     uint32_t op)
{
    matrix->defs = defs;
    matrix->comm = &defs->comms.at[comm];
    matrix->op = op;
    matrix->size = cs_comm_size(defs, matrix->comm);
    matrix->split = matrix->comm->second == CS_NONE ? 0 : defs->groups.at[matrix->comm->group].size;
    cs_xalloc_check(CS_RESERVE(matrix->rows, matrix->size) && CS_RESERVE(matrix->spans, 1));
    matrix->rows.count = matrix->size;
    matrix->spans.count = 0;
}

bool cs_matrix_decode(struct cs_matrix *matrix, const struct cs_defs *defs, uint32_t comm,
                      uint32_t op)
{
    cs_matrix_start(matrix, defs, comm, op);
    struct cs_cursor in = cs_cursor_of(&matrix->bytes);
    bool good = true;
    for (uint32_t member = 0; member < matrix->size && good; member++)
        good = cs_matrix_decode_row(matrix, member, cs_get_blob(&in));
    return good && !in.failed;
}

void cs_matrix_free(struct cs_matrix *matrix)
{
    free(matrix->rows.at);
    free(matrix->spans.at);
    cs_buf_free(&matrix->bytes);
    *matrix = (struct cs_matrix){0};
}

void cs_matrix_expand(const struct cs_matrix *matrix, uint32_t member, enum cs_direction direction,
                      uint64_t *cells)
{
    memset(cells, 0, matrix->size * sizeof *cells);
    const struct cs_row_spans row = cs_matrix_row(matrix, member, direction);
    CS_EACH (span, row)
        for (uint32_t i = 0; i < span->count; i++)
            cells[span->first + i] = span->bytes;
}

uint64_t cs_matrix_cell(const struct cs_matrix *matrix, uint32_t member,
                        enum cs_direction direction, uint32_t peer)
{
    const struct cs_row_spans row = cs_matrix_row(matrix, member, direction);
    const struct cs_span *span = cs_span_find(row.at, row.count, peer);
    return span ? span->bytes : 0;
}

static int compare_peers(const void *a, const void *b)
{
    return CS_ORDER(((const struct cs_block *)a)->peer, ((const struct cs_block *)b)->peer);
}

/* A neighbour may be listed twice, and then has one cell. MPI_PROC_NULL has none. */
static uint32_t count_destinations(const struct cs_row *row, uint32_t peers)
{
    struct cs_blocks blocks = {0};
    uint32_t count = 0;
    if (cs_side_blocks(cs_body_side(row->body, CS_SEND), &blocks)) {
        CS_SORT(blocks, compare_peers);
        CS_EACH (block, blocks)
            count += (uint64_t)block->peer < peers &&
                     (block == blocks.at || block->peer != block[-1].peer);
    }
    free(blocks.at);
    return count;
}

uint32_t cs_matrix_messages(const struct cs_matrix *matrix, uint32_t member)
{
    const struct cs_row *row = &matrix->rows.at[member];
    const uint32_t peers = cs_matrix_peers(matrix, member).count;
    uint32_t usable = 0, used = 0;
    switch (cs_ops[matrix->op].flow) {
    case CS_FLOW_ALL:
        return peers;
    case CS_FLOW_FROM_ROOT:
        usable = cs_matrix_root(matrix, member) == member ? peers : 0;
        break;
    case CS_FLOW_TO_ROOT:
        usable = row->head.root >= 0;
        break;
    case CS_FLOW_NEIGHBORS:
        usable = count_destinations(row, peers);
        break;
    default:
        return 0;
    }
    /* In a damaged archive, a row may have cells that its operation cannot use. */
    const struct cs_row_spans spans = cs_matrix_row(matrix, member, CS_SEND);
    CS_EACH (span, spans)
        used += span->count;
    return CS_MAX(usable, used);
}

uint32_t cs_matrix_root(const struct cs_matrix *matrix, uint32_t member)
{
    const struct cs_row *row = &matrix->rows.at[member];
    const struct cs_peers peers = cs_matrix_peers(matrix, member);
    if (row->present && row->head.root == CS_ROOT_SELF)
        return member;
    return row->present && (uint32_t)row->head.root < peers.count
               ? peers.first + (uint32_t)row->head.root
               : CS_NONE;
}
