#include "analyzer/report/bins.h"

#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { BAR_WIDTH = 30, TEXT_VALUES = 6 };

static void write_figures(struct cs_out *out, const struct cs_bins *b)
{
    const struct cs_size_extremes *all = &b->all;
    cs_out_field(out, "calls", "calls", cs_count(b->calls));
    cs_out_field(out, "messages", "messages", cs_if(b->known, cs_count(all->messages)));
    cs_out_field(out, "total_bytes", "total", cs_if(b->known, cs_bytes(b->bytes)));
    cs_out_field(out, "mean_bytes", "mean", cs_mean_bytes(out, b->bytes, all->messages));
    cs_out_field(out, "min_bytes", "min", cs_if(all->messages, cs_bytes(b->least)));
    cs_out_field(out, "min_nonzero_bytes", "smallest non-zero",
                 cs_if(all->nonzero, cs_bytes(all->least_nonzero)));
    cs_out_field(out, "max_bytes", "max", cs_if(all->messages, cs_bytes(all->most)));
    cs_out_field(out, "zero_messages", NULL, cs_if(b->known, cs_count(b->zeros)));
    cs_out_field(out, "sparsity", "empty messages", cs_share(b->zeros, all->messages));
    cs_out_field(out, "threshold", "small up to", cs_bytes(b->threshold));
    cs_out_field(out, "small", "small", cs_if(b->known, cs_count(b->small)));
    cs_out_field(out, "small_nonzero", "small, not empty",
                 cs_if(b->known, cs_count(b->small_nonzero)));
    cs_out_field(out, "large", "large", cs_if(b->known, cs_count(b->large)));
}

/* The user's own edges are shown exactly. */
static struct cs_value edge_value(const struct cs_bins *b, size_t bin)
{
    if (bin == b->bins.count)
        return cs_unknown();
    return b->own_edges ? cs_count(b->bins.at[bin].from) : cs_bytes(b->bins.at[bin].from);
}

/* Text has a bar in each row, and leaves out the empty powers of two. */
static void write_bins(struct cs_out *out, const struct cs_bins *b)
{
    static const char bar[BAR_WIDTH + 1] = "##############################";
    uint64_t tallest = 1;
    CS_EACH (bin, b->bins)
        tallest = CS_MAX(tallest, bin->messages);
    const bool text = out->format == CS_TEXT;
    cs_out_table(out, "bins", "",
                 text ? "from:from|to:below|messages:messages|share:share|bytes:bytes|"
                        "reductions:reductions|bar:"
                      : "from|to|messages|share|bytes|reductions");
    for (size_t i = 0; i < b->used_bins; i++) {
        const struct cs_bin *bin = &b->bins.at[i];
        const size_t length = (size_t)(BAR_WIDTH * (double)bin->messages / (double)tallest);
        const struct cs_value row[] = {edge_value(b, i),
                                       edge_value(b, i + 1),
                                       cs_if(b->known, cs_count(bin->messages)),
                                       cs_share(bin->messages, b->all.messages),
                                       cs_if(b->known, cs_bytes(bin->bytes)),
                                       cs_count(bin->reductions),
                                       cs_text(bar + BAR_WIDTH - length)};
        if (!text || b->own_edges || bin->messages || bin->reductions)
            cs_out_row(out, row, CS_COUNT(row) - !text);
    }
    cs_out_table_end(out);
}

static void say_values(struct cs_out *out, const char *lead, const struct cs_tallies *values)
{
    struct cs_buf line = {0};
    for (size_t i = 0; i < CS_MIN(values->count, TEXT_VALUES); i++)
        cs_buf_printf(&line, "%s%" PRIu64 " in %s", i ? ", " : "", values->at[i].key,
                      cs_counted(values->at[i].totals.calls, "call").text);
    cs_buf_printf(&line, "%s", values->count > TEXT_VALUES ? ", ..." : "");
    cs_out_paragraph(out, lead, cs_buf_text(&line));
    cs_buf_free(&line);
}

static void write_measures(struct cs_out *out, const struct cs_bins *b)
{
    static const struct {
        const char *key, *columns;
        const char *lead; /* starts its line of text, if it has one */
    } tables[CS_CALL_MEASURES] = {
        [CS_MEASURE_TYPE_SIZE] = {"datatypes", "size|calls", "datatype sizes     "},
        [CS_MEASURE_SEND_TYPE_SIZE] = {"send_datatypes", "size|calls", NULL},
        [CS_MEASURE_RECV_TYPE_SIZE] = {"recv_datatypes", "size|calls", NULL},
        [CS_MEASURE_COMM_SIZE] = {"communicator_sizes", "size|calls", "communicator sizes "},
        [CS_MEASURE_ZEROS] = {"zeros_per_call", "zeros|calls", NULL},
        [CS_MEASURE_LEAST] = {"min_per_call", "bytes|calls", NULL},
        [CS_MEASURE_LEAST_NONZERO] = {"min_nonzero_per_call", "bytes|calls", NULL},
        [CS_MEASURE_MOST] = {"max_per_call", "bytes|calls", NULL},
    };
    cs_out_gap(out);
    for (size_t m = 0; m < CS_CALL_MEASURES; m++) {
        cs_out_table(out, tables[m].key, NULL, tables[m].columns);
        CS_EACH (value, b->by_measure[m])
            CS_ROW(out, cs_id(value->key), cs_count(value->totals.calls));
        cs_out_table_end(out);
        if (tables[m].lead)
            say_values(out, tables[m].lead, &b->by_measure[m]);
    }
}

void cs_bins_report(struct cs_out *out, const struct cs_query *query, const struct cs_bins *bins)
{
    if (cs_no_match_note(out, query->filter, bins->calls) && out->format == CS_TEXT)
        return;
    cs_counts_note(out, query->defs);
    write_figures(out, bins);
    write_bins(out, bins);
    write_measures(out, bins);
}
