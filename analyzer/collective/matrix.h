/* The matrix of one call. Its rows are runs of equal cells, so a regular collective of any size
 * takes O(ranks). */
#ifndef CS_MATRIX_H
#define CS_MATRIX_H

#include "formats/index/records.h"

/* What one member asked for. */
struct cs_row {
    bool present; /* the member recorded the call */
    bool counted; /* its description has counts */
    struct cs_head head;
    struct cs_cursor body;
    size_t spans[3]; /* where its sends start, where its receives start, and their end */
    struct cs_side_facts sides[2];
};

/* Members are numbered as in cs_comm_rank(). A zeroed one is ready for cs_matrix_decode(). */
struct cs_matrix {
    const struct cs_defs *defs;
    const struct cs_comm *comm;
    uint32_t op, size;
    uint32_t split;  /* the size of an intercommunicator's first group; else 0 */
    bool sends_only; /* set it before decoding: the receives stay empty, in half the time */
    CS_ARRAY(struct cs_row) rows;
    struct cs_spans spans;
    struct cs_buf bytes; /* for each member, a blob with its head and body; empty if it is absent */
};

/* Decodes matrix->bytes. Returns false if they are malformed. */
bool cs_matrix_decode(struct cs_matrix *matrix, const struct cs_defs *defs, uint32_t comm,
                      uint32_t op);

/* The same in steps, without matrix->bytes. A dense matrix takes 32 bytes a cell, so a caller that
 * needs one row at a time sets spans.count to 0 after each. */
void cs_matrix_start(struct cs_matrix *matrix, const struct cs_defs *defs, uint32_t comm,
                     uint32_t op);
bool cs_matrix_decode_row(struct cs_matrix *matrix, uint32_t member, struct cs_cursor in);

void cs_matrix_free(struct cs_matrix *matrix);

/* A member's non-zero cells, by rising peer. CS_EACH works on it. */
struct cs_row_spans {
    const struct cs_span *at;
    size_t count;
};

static inline struct cs_row_spans cs_matrix_row(const struct cs_matrix *matrix, uint32_t member,
                                                enum cs_direction direction)
{
    const size_t *bounds = &matrix->rows.at[member].spans[direction];
    return (struct cs_row_spans){matrix->spans.at + bounds[0], bounds[1] - bounds[0]};
}

/* Fills all `size` cells of a row. */
void cs_matrix_expand(const struct cs_matrix *matrix, uint32_t member, enum cs_direction direction,
                      uint64_t *cells);

uint64_t cs_matrix_cell(const struct cs_matrix *matrix, uint32_t member,
                        enum cs_direction direction, uint32_t peer);

/* The members that one talks to: all, or the other group of an intercommunicator. */
struct cs_peers {
    uint32_t first, count;
};

static inline struct cs_peers cs_matrix_peers(const struct cs_matrix *matrix, uint32_t member)
{
    if (!matrix->split)
        return (struct cs_peers){0, matrix->size};
    return member < matrix->split ? (struct cs_peers){matrix->split, matrix->size - matrix->split}
                                  : (struct cs_peers){0, matrix->split};
}

/* Returns how many messages a member with counts sends: the cells of its row that the operation can
 * use, empty or not. It is never less than the row's non-zero cells. */
uint32_t cs_matrix_messages(const struct cs_matrix *matrix, uint32_t member);

/* Whether the member puts data into a reduction; its size is that of its send side. */
static inline bool cs_row_reduces(const struct cs_matrix *matrix, const struct cs_row *row)
{
    return cs_ops[matrix->op].flow > CS_FLOW_BARRIER && row->counted &&
           row->head.root >= CS_ROOT_NONE;
}

/* Returns the member that this one names as the root, or CS_NONE. */
uint32_t cs_matrix_root(const struct cs_matrix *matrix, uint32_t member);

static inline uint32_t cs_matrix_rank(const struct cs_matrix *matrix, uint32_t member)
{
    return cs_comm_rank(matrix->defs, matrix->comm, member);
}

#endif
