/* Most call shapes are answered from the powers of two that the index stores for them. A matrix is
 * decoded only where an edge falls among its sizes. */
#include "analyzer/analysis/bins.h"

#include "analyzer/analysis/matrices.h"
#include "analyzer/base/xalloc.h"

struct binning {
    const struct cs_filter *filter;
    struct cs_bins *result;
    bool lacking;             /* some call lacks some member's counts */
    struct cs_map seen_sizes; /* the datatype sizes of the matrix at hand, by measure */
    struct cs_blocks blocks;
};

static struct cs_bin *bin_for(const struct cs_bins *b, uint64_t bytes)
{
    struct cs_bin *bin = b->bins.at;
    for (size_t left = b->bins.count; left > 1; left -= left / 2)
        bin += bin[left / 2].from <= bytes ? left / 2 : 0;
    return bin;
}

/* Adds messages that are all in the bin of `size`, and on its side of the threshold. */
static void add_messages(struct cs_bins *b, uint64_t size, uint64_t messages, uint64_t bytes)
{
    struct cs_bin *bin = bin_for(b, size);
    bin->messages += messages;
    bin->bytes += bytes;
    b->bytes += bytes;
    b->small += size <= b->threshold ? messages : 0;
}

static void add_value(struct cs_bins *b, enum cs_call_measure measure, uint64_t value,
                      uint64_t calls)
{
    cs_tallies_at(&b->by_measure[measure], value)->totals.calls += calls;
}

static void add_extremes(struct cs_bins *b, struct cs_size_extremes e, uint64_t calls)
{
    if (!e.messages)
        return;
    add_value(b, CS_MEASURE_ZEROS, e.messages - e.nonzero, calls);
    add_value(b, CS_MEASURE_LEAST, e.nonzero < e.messages ? 0 : e.least_nonzero, calls);
    add_value(b, CS_MEASURE_MOST, e.most, calls);
    if (e.nonzero) {
        add_value(b, CS_MEASURE_LEAST_NONZERO, e.least_nonzero, calls);
        b->all.least_nonzero =
            b->all.nonzero ? CS_MIN(b->all.least_nonzero, e.least_nonzero) : e.least_nonzero;
    }
    b->all.messages += calls * e.messages;
    b->all.nonzero += calls * e.nonzero;
    b->all.most = CS_MAX(b->all.most, e.most);
}

/* One of the powers of two by which the index counts the messages of a call shape. */
struct stored_bin {
    uint64_t least, most; /* the sizes that it can hold */
    uint64_t messages, bytes;
};

static struct stored_bin read_stored_bin(const struct cs_matrix_summary *facts,
                                         struct cs_cursor *in)
{
    const uint32_t power = cs_get_below(in, CS_BINS - 1);
    const uint64_t messages = cs_get(in), bytes = cs_get(in), end = (uint64_t)1 << power;
    struct stored_bin stored = {end / 2, end - 1, messages, bytes};
    if (power && facts->cells) {
        stored.least = CS_MAX(stored.least, facts->least_nonzero);
        stored.most = CS_MIN(stored.most, facts->most);
    }
    return stored;
}

/* Whether no edge, and not the threshold, falls inside one of the shape's stored bins. */
static bool stored_bins_suffice(const struct cs_bins *b, const struct cs_call_shape *shape)
{
    for (struct cs_cursor in = shape->bins; cs_left(&in);) {
        const struct stored_bin stored = read_stored_bin(&shape->facts, &in);
        if (bin_for(b, stored.least) != bin_for(b, stored.most) ||
            (shape->facts.cells && (stored.least <= b->threshold) != (stored.most <= b->threshold)))
            return false;
    }
    return true;
}

static void add_stored_bins(struct cs_bins *b, const struct cs_call_shape *shape)
{
    const struct cs_matrix_summary *facts = &shape->facts;
    const uint64_t calls = shape->totals.calls;
    for (struct cs_cursor in = shape->bins; cs_left(&in);) {
        const struct stored_bin stored = read_stored_bin(facts, &in);
        if (facts->cells)
            add_messages(b, stored.least, calls * stored.messages, calls * stored.bytes);
        else
            bin_for(b, stored.least)->reductions += calls * stored.messages;
    }
    add_extremes(
        b,
        (struct cs_size_extremes){facts->cells, facts->nonzero, facts->least_nonzero, facts->most},
        calls);
}

/* Counts what the index stores about the shape, and asks for its matrix only if that is too little.
 */
static enum cs_wanted add_shape(void *data, const struct cs_page *page,
                                const struct cs_call_shape *shape)
{
    struct binning *binning = data;
    struct cs_bins *b = binning->result;
    const struct cs_matrix_summary *facts = &shape->facts;
    const uint64_t calls = shape->totals.calls;
    b->calls += calls;
    binning->lacking = binning->lacking || facts->class == CS_CLASS_UNKNOWN;
    add_value(b, CS_MEASURE_COMM_SIZE, page->size, calls);
    if (binning->filter->ranks.count || facts->least_size != facts->most_size)
        return CS_WANT_BOTH;
    for (enum cs_call_measure m = CS_MEASURE_TYPE_SIZE;
         m <= CS_MEASURE_RECV_TYPE_SIZE && facts->most_size; m++)
        add_value(b, m, facts->most_size, calls);
    if (!stored_bins_suffice(b, shape))
        return CS_WANT_SENDS;
    add_stored_bins(b, shape);
    return CS_WANT_NOTHING;
}

/* A call counts once for each size of datatype, however many of its blocks have that size. */
static void add_type_size(struct binning *binning, enum cs_call_measure measure, uint64_t size,
                          uint64_t calls)
{
    if (!size)
        return;
    uint64_t *seen =
        cs_xalloc(cs_map_at(&binning->seen_sizes, size * CS_CALL_MEASURES + measure, 0));
    if ((*seen)++ == 0)
        add_value(binning->result, measure, size, calls);
}

static void add_type_sizes(struct binning *binning, const struct cs_row *row, uint64_t calls)
{
    for (enum cs_direction d = CS_SEND; d <= CS_RECV; d++) {
        binning->blocks.count = 0;
        if (row->sides[d].least_size == row->sides[d].most_size)
            CS_ADD(binning->blocks, (struct cs_block){.size = (int64_t)row->sides[d].most_size});
        else
            cs_side_blocks(cs_body_side(row->body, d), &binning->blocks);
        CS_EACH (block, binning->blocks) {
            add_type_size(binning, CS_MEASURE_TYPE_SIZE, (uint64_t)block->size, calls);
            add_type_size(binning, CS_MEASURE_SEND_TYPE_SIZE + d, (uint64_t)block->size, calls);
        }
    }
}

static void add_matrix(void *data, const struct cs_matrix *matrix, uint64_t calls)
{
    struct binning *binning = data;
    struct cs_bins *b = binning->result;
    struct cs_size_extremes e = {.least_nonzero = UINT64_MAX};
    cs_map_clear(&binning->seen_sizes);
    for (uint32_t member = 0; member < matrix->size; member++) {
        const struct cs_row *row = &matrix->rows.at[member];
        if (!row->counted || !cs_filter_takes_rank(binning->filter, cs_matrix_rank(matrix, member)))
            continue;
        if (!matrix->sends_only) /* otherwise add_shape() has counted the one size */
            add_type_sizes(binning, row, calls);
        if (cs_row_reduces(matrix, row))
            bin_for(b, row->sides[CS_SEND].bytes)->reductions += calls;
        e.messages += cs_matrix_messages(matrix, member);
        const struct cs_row_spans spans = cs_matrix_row(matrix, member, CS_SEND);
        CS_EACH (span, spans) {
            add_messages(b, span->bytes, calls * span->count, calls * span->count * span->bytes);
            e.nonzero += span->count;
            e.least_nonzero = CS_MIN(e.least_nonzero, span->bytes);
            e.most = CS_MAX(e.most, span->bytes);
        }
    }
    add_messages(b, 0, calls * (e.messages - e.nonzero), 0);
    add_extremes(b, e, calls);
}

static void make_bins(struct cs_bins *b, const struct cs_bins_options *options)
{
    CS_ADD(b->bins, (struct cs_bin){0});
    for (unsigned bit = 0; !options->own_edges && bit < 63; bit++)
        CS_ADD(b->bins, (struct cs_bin){.from = (uint64_t)1 << bit});
    CS_EACH (edge, options->edges)
        CS_ADD(b->bins, (struct cs_bin){.from = *edge});
}

static void sum_up(struct cs_bins *b, bool foreign, bool lacking)
{
    b->known = !foreign && (b->all.messages || !lacking);
    b->zeros = b->all.messages - b->all.nonzero;
    b->least = b->zeros ? 0 : b->all.least_nonzero;
    b->small_nonzero = b->small - b->zeros;
    b->large = b->all.messages - b->small;
    b->used_bins = b->own_edges && !foreign ? b->bins.count : 0;
    for (size_t i = b->used_bins; i < b->bins.count; i++)
        if (b->bins.at[i].messages || b->bins.at[i].reductions)
            b->used_bins = i + 1;
    for (size_t m = 0; m < CS_CALL_MEASURES; m++)
        CS_SORT(b->by_measure[m], cs_compare_u64);
}

int cs_bins_analyze(const struct cs_query *query, const struct cs_bins_options *options,
                    struct cs_bins *result, struct cs_error *err)
{
    *result = (struct cs_bins){.threshold = options->threshold, .own_edges = options->own_edges};
    make_bins(result, options);
    struct binning binning = {.filter = query->filter, .result = result};
    const int status =
        cs_scan_matrices(query, (struct cs_matrix_scan){add_shape, add_matrix, &binning}, err);
    sum_up(result, query->defs->foreign, binning.lacking);
    cs_map_free(&binning.seen_sizes);
    free(binning.blocks.at);
    return status;
}

void cs_bins_free(struct cs_bins *result)
{
    for (size_t m = 0; m < CS_CALL_MEASURES; m++)
        cs_tallies_free(&result->by_measure[m]);
    free(result->bins.at);
    *result = (struct cs_bins){0};
}
