#include "analyzer/analysis/matrix_sum.h"

#include "analyzer/base/xalloc.h"

enum { LEAST_BATCH = 32 };

struct step {
    uint64_t column, change; /* a decrease is stored modulo 2^64 */
};

struct cs_matrix_sum_row {
    CS_ARRAY(struct step) steps;
    size_t merged;     /* how many steps the last merge left */
    uint64_t *changes; /* by column; takes over once the steps would need more memory */
};

struct cs_matrix_sum cs_matrix_sum_create(uint32_t ranks)
{
    return (struct cs_matrix_sum){.ranks = ranks, .rows = CS_NEW(struct cs_matrix_sum_row, ranks)};
}

void cs_matrix_sum_free(struct cs_matrix_sum *sum)
{
    for (uint32_t i = 0; i < sum->ranks; i++) {
        free(sum->rows[i].steps.at);
        free(sum->rows[i].changes);
    }
    free(sum->rows);
    free(sum->stretch_ends.at);
    cs_ranges_free(&sum->members);
}

static void merge_steps(struct cs_matrix_sum_row *row)
{
    CS_SORT(row->steps, cs_compare_u64);
    size_t kept = 0;
    CS_EACH (step, row->steps) {
        if (kept && row->steps.at[kept - 1].column == step->column)
            row->steps.at[kept - 1].change += step->change;
        else
            row->steps.at[kept++] = *step;
    }
    row->merged = row->steps.count = kept;
}

static void make_dense(struct cs_matrix_sum_row *row, uint32_t ranks)
{
    row->changes = CS_NEW(uint64_t, ranks + 1);
    CS_EACH (step, row->steps)
        row->changes[step->column] = step->change;
    free(row->steps.at);
    memset(&row->steps, 0, sizeof row->steps);
}

void cs_matrix_sum_add(struct cs_matrix_sum *sum, uint32_t rank, struct cs_span run)
{
    struct cs_matrix_sum_row *row = &sum->rows[rank];
    if (row->changes) {
        row->changes[run.first] += run.bytes;
        row->changes[run.first + run.count] -= run.bytes;
        return;
    }
    CS_ADD(row->steps, (struct step){run.first, run.bytes});
    CS_ADD(row->steps, (struct step){run.first + run.count, -run.bytes});
    if (row->steps.count < 2 * row->merged + LEAST_BATCH)
        return;
    merge_steps(row);
    if (row->merged > sum->ranks / 8)
        make_dense(row, sum->ranks);
}

static void index_members(struct cs_matrix_sum *sum, const struct cs_matrix *matrix)
{
    sum->comm = matrix->comm;
    sum->members.count = 0;
    cs_xalloc_check(CS_RESERVE(sum->stretch_ends, matrix->size));
    for (uint32_t member = matrix->size; member--;) {
        const uint32_t rank = cs_matrix_rank(matrix, member), next = member + 1;
        const bool goes_on = next < matrix->size && cs_matrix_rank(matrix, next) == rank + 1;
        sum->stretch_ends.at[member] = goes_on ? sum->stretch_ends.at[next] : next;
        if (!goes_on)
            CS_ADD(sum->members, (struct cs_range){rank, rank});
        sum->members.at[sum->members.count - 1].first = rank;
    }
    cs_ranges_sort(&sum->members);
}

void cs_matrix_sum_add_member(struct cs_matrix_sum *sum, const struct cs_matrix *matrix,
                              uint32_t member, uint64_t calls)
{
    if (sum->comm != matrix->comm)
        index_members(sum, matrix);
    const uint32_t rank = cs_matrix_rank(matrix, member);
    const struct cs_row_spans row = cs_matrix_row(matrix, member, CS_SEND);
    if (row.count == 1 && row.at->count == matrix->size) { /* to all: their order does not matter */
        CS_EACH (range, sum->members)
            cs_matrix_sum_add(sum, rank,
                              (struct cs_span){range->first, range->last - range->first + 1,
                                               row.at->bytes * calls});
        return;
    }
    CS_EACH (span, row) {
        for (uint32_t peer = span->first, end = peer + span->count, next; peer < end; peer = next) {
            next = CS_MIN(sum->stretch_ends.at[peer], end);
            cs_matrix_sum_add(
                sum, rank,
                (struct cs_span){cs_matrix_rank(matrix, peer), next - peer, span->bytes * calls});
        }
    }
}

void cs_matrix_sum_row(struct cs_matrix_sum *sum, uint32_t rank, struct cs_spans *runs)
{
    struct cs_matrix_sum_row *row = &sum->rows[rank];
    uint64_t value = 0;
    runs->count = 0;
    merge_steps(row);
    for (uint32_t column = 0; row->changes && column < sum->ranks; column++)
        if ((value += row->changes[column]))
            CS_ADD(*runs, (struct cs_span){column, 1, value});
    for (size_t i = 0; i + 1 < row->steps.count; i++) {
        const struct step *step = &row->steps.at[i];
        if ((value += step->change))
            CS_ADD(*runs, (struct cs_span){step->column, step[1].column - step->column, value});
    }
}
