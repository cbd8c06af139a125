/* `collscope bins`: message sizes. Most shapes are answered from their stored powers of two; a
 * matrix is decoded only where an edge falls among its sizes. */
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/request.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"
#include "formats/base/text.h"

enum { MOST_EDGES = 1024, BAR_WIDTH = 30, TEXT_VALUES = 6 };

static const struct cs_option options[] = {
    {"edges", 0, "LIST", "edges of the bins in bytes, as 200,1K (default: the powers of two)"},
    {"threshold", 0, "BYTES", "messages up to this size are small (default 200)"},
    {0},
};

/* Histograms over calls. */
enum measure {
    TYPE_SIZE,
    SEND_SIZE,
    RECV_SIZE,
    COMM_SIZE,
    ZEROS,
    LEAST,
    LEAST_NONZERO,
    MOST,
    MEASURES
};

struct bin {
    uint64_t from, messages, bytes, reductions;
};

/* Of some cells. */
struct extremes {
    uint64_t cells, nonzero, least_nonzero, most;
};

struct binning {
    const struct cs_filter *filter;
    CS_ARRAY(struct bin) bins;
    bool given;
    bool lacking; /* some call lacks some member's counts */
    uint64_t threshold, small, bytes, calls;
    struct extremes all;
    struct cs_tallies values[MEASURES];
    struct cs_map sizes;
    struct cs_blocks blocks;
};

static int parse_edges(struct binning *b, const char *text, struct cs_error *err)
{
    CS_ADD(b->bins, (struct bin){0});
    for (unsigned bit = 0; !text && bit < 63; bit++)
        CS_ADD(b->bins, (struct bin){.from = (uint64_t)1 << bit});
    b->given = text;
    for (char item[32]; text && cs_scan_item(&text, item, sizeof item);) {
        uint64_t edge;
        if (!cs_parse_size(item, &edge) || b->bins.count > MOST_EDGES ||
            (edge <= b->bins.at[b->bins.count - 1].from && (edge || b->bins.count > 1)))
            return cs_fail_usage(err, "--edges: at '%s': give up to %d rising numbers of bytes",
                                 item, MOST_EDGES);
        if (edge)
            CS_ADD(b->bins, (struct bin){.from = edge});
    }
    return 0;
}

static int parse_threshold(struct binning *b, const char *text, struct cs_error *err)
{
    if (text && !cs_parse_size(text, &b->threshold))
        return cs_fail_usage(err, "--threshold: '%s' is not a size such as 512 or 64K", text);
    return 0;
}

static struct bin *bin_for(const struct binning *b, uint64_t bytes)
{
    struct bin *bin = b->bins.at;
    for (size_t left = b->bins.count; left > 1; left -= left / 2)
        bin += bin[left / 2].from <= bytes ? left / 2 : 0;
    return bin;
}

/* Adds messages that all fall where one of `size` does. */
static void add_messages(struct binning *b, uint64_t size, uint64_t messages, uint64_t bytes)
{
    struct bin *bin = bin_for(b, size);
    bin->messages += messages;
    bin->bytes += bytes;
    b->bytes += bytes;
    b->small += size <= b->threshold ? messages : 0;
}

static void add_value(struct binning *b, enum measure measure, uint64_t value, uint64_t calls)
{
    cs_tallies_at(&b->values[measure], value)->totals.calls += calls;
}

static void add_extremes(struct binning *b, struct extremes e, uint64_t calls)
{
    if (!e.cells)
        return;
    add_value(b, ZEROS, e.cells - e.nonzero, calls);
    add_value(b, LEAST, e.nonzero < e.cells ? 0 : e.least_nonzero, calls);
    add_value(b, MOST, e.most, calls);
    if (e.nonzero) {
        add_value(b, LEAST_NONZERO, e.least_nonzero, calls);
        b->all.least_nonzero =
            b->all.nonzero ? CS_MIN(b->all.least_nonzero, e.least_nonzero) : e.least_nonzero;
    }
    b->all.cells += calls * e.cells;
    b->all.nonzero += calls * e.nonzero;
    b->all.most = CS_MAX(b->all.most, e.most);
}

/* The least size that a stored bin can hold; *decided says whether all its sizes count alike. */
static uint64_t read_stored(const struct binning *b, const struct cs_facts *facts,
                            struct cs_cursor *in, uint64_t sums[2], bool *decided)
{
    const uint32_t bin = cs_get_below(in, CS_BINS - 1);
    sums[0] = cs_get(in);
    sums[1] = cs_get(in);
    uint64_t low = ((uint64_t)1 << bin) / 2, high = ((uint64_t)1 << bin) - 1;
    if (bin && facts->cells) {
        low = CS_MAX(low, facts->least_nonzero);
        high = CS_MIN(high, facts->most);
    }
    *decided = *decided && bin_for(b, low) == bin_for(b, high) &&
               (!facts->cells || (low <= b->threshold) == (high <= b->threshold));
    return low;
}

static enum cs_wanted wants_matrix(void *data, const struct cs_page *page,
                                   const struct cs_call_shape *shape)
{
    struct binning *b = data;
    const struct cs_facts *facts = &shape->facts;
    const uint64_t calls = shape->totals.calls;
    uint64_t sums[2];
    b->calls += calls;
    b->lacking = b->lacking || facts->class == CS_CLASS_UNKNOWN;
    add_value(b, COMM_SIZE, page->size, calls);
    if (b->filter->ranks.count || facts->least_size != facts->most_size)
        return CS_WANT_BOTH;
    for (enum measure m = TYPE_SIZE; m <= RECV_SIZE && facts->most_size; m++)
        add_value(b, m, facts->most_size, calls);
    bool decided = true;
    for (struct cs_cursor in = shape->bins; decided && cs_left(&in);)
        read_stored(b, facts, &in, sums, &decided);
    if (!decided)
        return CS_WANT_SENDS;
    for (struct cs_cursor in = shape->bins; cs_left(&in);) {
        const uint64_t size = read_stored(b, facts, &in, sums, &decided);
        if (facts->cells)
            add_messages(b, size, calls * sums[0], calls * sums[1]);
        else
            bin_for(b, size)->reductions += calls * sums[0];
    }
    add_extremes(b,
                 (struct extremes){facts->cells, facts->nonzero, facts->least_nonzero, facts->most},
                 calls);
    return CS_WANT_NOTHING;
}

/* Once for the matrix at hand. */
static void add_type_size(struct binning *b, enum measure measure, uint64_t size, uint64_t calls)
{
    if (size && (*(uint64_t *)cs_xalloc(cs_map_at(&b->sizes, size * MEASURES + measure, 0)))++ == 0)
        add_value(b, measure, size, calls);
}

static void add_type_sizes(struct binning *b, const struct cs_row *row, uint64_t calls)
{
    for (enum cs_direction d = CS_SEND; d <= CS_RECV; d++) {
        b->blocks.count = 0;
        if (row->sides[d].least_size == row->sides[d].most_size)
            CS_ADD(b->blocks, (struct cs_block){.size = (int64_t)row->sides[d].most_size});
        else
            cs_side_blocks(cs_body_side(row->body, d), &b->blocks);
        CS_EACH (block, b->blocks) {
            add_type_size(b, TYPE_SIZE, (uint64_t)block->size, calls);
            add_type_size(b, SEND_SIZE + d, (uint64_t)block->size, calls);
        }
    }
}

static void add_matrix(void *data, const struct cs_matrix *matrix, uint64_t calls)
{
    struct binning *b = data;
    struct extremes e = {.least_nonzero = UINT64_MAX};
    cs_map_clear(&b->sizes);
    for (uint32_t member = 0; member < matrix->size; member++) {
        const struct cs_row *row = &matrix->rows.at[member];
        if (!row->counted || !cs_filter_takes_rank(b->filter, cs_matrix_rank(matrix, member)))
            continue;
        if (!matrix->sends_only) /* else the one size is counted already */
            add_type_sizes(b, row, calls);
        if (cs_row_reduces(matrix, row))
            bin_for(b, row->sides[CS_SEND].bytes)->reductions += calls;
        e.cells += cs_op_has_matrix(matrix->op) ? cs_matrix_peers(matrix, member).count : 0;
        const struct cs_row_spans spans = cs_matrix_row(matrix, member, CS_SEND);
        CS_EACH (span, spans) {
            add_messages(b, span->bytes, calls * span->count, calls * span->count * span->bytes);
            e.nonzero += span->count;
            e.least_nonzero = CS_MIN(e.least_nonzero, span->bytes);
            e.most = CS_MAX(e.most, span->bytes);
        }
    }
    add_messages(b, 0, calls * (e.cells - e.nonzero), 0);
    add_extremes(b, e, calls);
}

static bool knows_messages(const struct cs_request *q, const struct binning *b)
{
    return !q->query->defs->foreign && (b->all.cells || !b->lacking);
}

static void write_figures(const struct cs_request *q, const struct binning *b)
{
    struct cs_out *out = q->out;
    const struct extremes *all = &b->all;
    const uint64_t zeros = all->cells - all->nonzero;
    const bool known = knows_messages(q, b);
    cs_counts_note(q->out, q->query->defs);
    cs_out_field(out, "calls", "calls", cs_count(b->calls));
    cs_out_field(out, "messages", "messages", cs_if(known, cs_count(all->cells)));
    cs_out_field(out, "total_bytes", "total", cs_if(known, cs_bytes(b->bytes)));
    cs_out_field(out, "mean_bytes", "mean", cs_mean_bytes(out, b->bytes, all->cells));
    cs_out_field(out, "min_bytes", "min",
                 cs_if(all->cells, cs_bytes(zeros ? 0 : all->least_nonzero)));
    cs_out_field(out, "min_nonzero_bytes", "smallest non-zero",
                 cs_if(all->nonzero, cs_bytes(all->least_nonzero)));
    cs_out_field(out, "max_bytes", "max", cs_if(all->cells, cs_bytes(all->most)));
    cs_out_field(out, "zero_messages", NULL, cs_if(known, cs_count(zeros)));
    cs_out_field(out, "sparsity", "empty messages", cs_share(zeros, all->cells));
    cs_out_field(out, "threshold", "small up to", cs_bytes(b->threshold));
    cs_out_field(out, "small", "small", cs_if(known, cs_count(b->small)));
    cs_out_field(out, "small_nonzero", "small, not empty",
                 cs_if(known, cs_count(b->small - zeros)));
    cs_out_field(out, "large", "large", cs_if(known, cs_count(all->cells - b->small)));
}

static void write_bins(const struct cs_request *q, const struct binning *b)
{
    static const char bar[BAR_WIDTH + 1] = "##############################";
    size_t count = b->given && !q->query->defs->foreign ? b->bins.count : 0;
    uint64_t tallest = 1;
    for (size_t i = 0; i < b->bins.count; i++) {
        count = b->bins.at[i].messages || b->bins.at[i].reductions ? CS_MAX(count, i + 1) : count;
        tallest = CS_MAX(tallest, b->bins.at[i].messages);
    }
    const bool text = q->out->format == CS_TEXT;
    cs_out_table(q->out, "bins", "",
                 text ? "from:from|to:below|messages:messages|share:share|bytes:bytes|reductions:"
                        "reductions|bar:"
                      : "from|to|messages|share|bytes|reductions");
    for (const struct bin *bin = b->bins.at; bin < b->bins.at + count; bin++) {
        const bool open = bin + 1 == b->bins.at + b->bins.count;
        const struct cs_value row[] = {
            b->given ? cs_count(bin->from) : cs_bytes(bin->from),
            open       ? cs_unknown()
            : b->given ? cs_count(bin[1].from)
                       : cs_bytes(bin[1].from),
            cs_if(knows_messages(q, b), cs_count(bin->messages)),
            cs_share(bin->messages, b->all.cells),
            cs_if(knows_messages(q, b), cs_bytes(bin->bytes)),
            cs_count(bin->reductions),
            cs_text(bar + BAR_WIDTH -
                    (size_t)(BAR_WIDTH * (double)bin->messages / (double)tallest))};
        if (!text || b->given || bin->messages || bin->reductions)
            cs_out_row(q->out, row, CS_COUNT(row) - !text);
    }
    cs_out_table_end(q->out);
}

static void write_values(const struct cs_request *q, struct binning *b)
{
    static const struct {
        const char *key, *columns, *lead;
    } tables[MEASURES] = {
        {"datatypes", "size|calls", "datatype sizes     "},
        {"send_datatypes", "size|calls", NULL},
        {"recv_datatypes", "size|calls", NULL},
        {"communicator_sizes", "size|calls", "communicator sizes "},
        {"zeros_per_call", "zeros|calls", NULL},
        {"min_per_call", "bytes|calls", NULL},
        {"min_nonzero_per_call", "bytes|calls", NULL},
        {"max_per_call", "bytes|calls", NULL},
    };
    struct cs_buf line = {0};
    cs_out_gap(q->out);
    for (size_t m = 0; m < MEASURES; m++, line.count = 0) {
        CS_SORT(b->values[m], cs_compare_u64);
        cs_out_table(q->out, tables[m].key, NULL, tables[m].columns);
        CS_EACH (value, b->values[m]) {
            CS_ROW(q->out, cs_id(value->key), cs_count(value->totals.calls));
            if (value - b->values[m].at < TEXT_VALUES)
                cs_buf_printf(&line, "%s%" PRIu64 " in %s", line.count ? ", " : "", value->key,
                              cs_counted(value->totals.calls, "call").text);
        }
        cs_out_table_end(q->out);
        cs_buf_printf(&line, "%s", b->values[m].count > TEXT_VALUES ? ", ..." : "");
        if (tables[m].lead)
            cs_out_paragraph(q->out, tables[m].lead, cs_buf_text(&line));
    }
    cs_buf_free(&line);
}

static int bin_calls(const struct cs_request *q, struct cs_error *err)
{
    struct binning b = {.filter = q->query->filter, .threshold = 200};
    int status = -1;
    if (parse_edges(&b, cs_args_text(q->args, "edges"), err) == 0 &&
        parse_threshold(&b, cs_args_text(q->args, "threshold"), err) == 0 &&
        (status = cs_scan_matrices(q->query, (struct cs_matrix_scan){wants_matrix, add_matrix, &b},
                                   err)) == 0 &&
        (!cs_no_match_note(q->out, q->query->filter, b.calls) || q->out->format != CS_TEXT)) {
        write_figures(q, &b);
        write_bins(q, &b);
        write_values(q, &b);
    }
    for (size_t m = 0; m < MEASURES; m++)
        cs_tallies_free(&b.values[m]);
    cs_map_free(&b.sizes);
    free(b.bins.at);
    free(b.blocks.at);
    return status;
}

static int report(const struct cs_request *q, struct cs_error *err)
{
    return cs_query_calls(q, bin_calls, err);
}

const struct cs_command cs_command_bins = {
    .name = "bins",
    .usage = "TRACE [CALL]",
    .summary = "count messages by size",
    .least_words = 1,
    .most_words = 2,
    .options = {options, cs_filter_options, cs_json_options, cs_csv_options},
    .table = "bins",
    .run = cs_run_report,
    .report = report,
};
