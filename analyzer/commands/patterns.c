/* `collscope patterns`: groups of calls that look alike, for the run and by communicator. */
#include "analyzer/analysis/listing.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/request.h"
#include "analyzer/collective/classify.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_PATTERNS = 15, TEXT_DETAILS = 3, TEXT_COMMS = 12, TEXT_RANGES = 3 };

static const struct cs_option options[] = {
    {"limit", 'n', "N", "list at most N patterns; 0 for all (default: 15 in text, else all)"},
    {0},
};

struct bin {
    uint64_t bin, messages;
};

/* What a pattern has besides its tally. */
struct detail {
    struct cs_call_set calls;
    struct cs_buf degrees;
    CS_ARRAY(struct bin) bins;
};

struct grouping {
    struct cs_tally all;
    struct cs_tallies patterns;
    struct cs_tallies uses; /* by communicator, then by the pattern's place */
    struct cs_map places;
    CS_ARRAY(struct detail) details;
    CS_ARRAY(uint64_t) keys;
    CS_ARRAY(uint32_t) place_of_shape;
};

static void add_bins(struct detail *detail, const struct cs_call_shape *shape)
{
    for (struct cs_cursor in = shape->bins; cs_left(&in); cs_get(&in)) {
        const uint64_t bin = cs_get_below(&in, CS_BINS);
        size_t i = 0;
        while (i < detail->bins.count && detail->bins.at[i].bin != bin)
            i++;
        if (i == detail->bins.count)
            CS_ADD(detail->bins, (struct bin){bin, 0});
        detail->bins.at[i].messages += cs_get(&in) * shape->totals.calls;
    }
}

static int add_page(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct grouping *g = data;
    cs_xalloc_check(CS_RESERVE(g->place_of_shape, page->shapes.count));
    CS_EACH (shape, page->shapes) {
        if (!shape->totals.calls)
            continue;
        const uint64_t place =
            *(uint64_t *)cs_xalloc(cs_map_at(&g->places, shape->facts.pattern, g->details.count));
        if (place == g->details.count) {
            CS_ADD(g->details, (struct detail){0});
            CS_ADD(g->keys, shape->facts.pattern);
            cs_put_bytes(&g->details.at[place].degrees, shape->degrees.at,
                         cs_left(&shape->degrees));
        }
        g->place_of_shape.at[shape - page->shapes.at] = (uint32_t)place;
        cs_tally_add(&g->all, page, shape);
        cs_tally_add(cs_tallies_at(&g->patterns, place), page, shape);
        cs_tally_add(cs_tallies_at(&g->uses, page->entry->comm << 32 | place), page, shape);
        add_bins(&g->details.at[place], shape);
    }
    CS_EACH (call, page->calls)
        cs_call_set_add(&g->details.at[g->place_of_shape.at[call->shape]].calls, page->entry,
                        call->number);
    return 0;
}

/* Reads one histogram of "so many ranks have so many peers". */
static void print_degrees(struct cs_cursor *in, bool json, struct cs_buf *text)
{
    const uint64_t count = cs_left(in) ? cs_get(in) : 0;
    cs_buf_printf(text, "%s", json ? "[" : count ? "" : "none");
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t peers = cs_get(in), ranks = cs_get(in);
        if (json)
            cs_buf_printf(text, "%s{\"peers\": %" PRIu64 ", \"ranks\": %" PRIu64 "}", i ? ", " : "",
                          peers, ranks);
        else if (i < 2 * TEXT_RANGES)
            cs_buf_printf(text, "%s%s with %" PRIu64, i ? ", " : "", cs_counted(ranks, "rank").text,
                          peers);
        else if (i == 2 * TEXT_RANGES)
            cs_buf_printf(text, ", ...");
    }
    cs_buf_printf(text, "%s", json ? "]" : "");
}

static void print_bins(struct detail *detail, bool json, struct cs_buf *text)
{
    CS_SORT(detail->bins, cs_compare_u64);
    cs_buf_printf(text, "%s", json ? "[" : "");
    CS_EACH (bin, detail->bins) {
        const uint64_t to = (uint64_t)1 << CS_MIN(bin->bin, 62), from = to / 2;
        cs_buf_printf(text, "%s", bin == detail->bins.at ? "" : ", ");
        if (json)
            cs_buf_printf(text,
                          "{\"from\": %" PRIu64 ", \"to\": %" PRIu64 ", \"messages\": %" PRIu64 "}",
                          from, to, bin->messages);
        else
            cs_buf_printf(text, "%s %s%s", CS_WORD(cs_count(bin->messages)),
                          from ? "from " : "empty", from ? CS_WORD(cs_bytes(from)) : "");
    }
    cs_buf_printf(text, "%s", json ? "]" : "");
}

enum { IDS, RANGES, SENDS, RECEIVES, BINS, TEXTS };

static void describe(const struct cs_request *q, struct detail *detail, struct cs_buf texts[TEXTS])
{
    const bool json = q->out->format != CS_TEXT;
    struct cs_cursor degrees = cs_cursor_of(&detail->degrees);
    for (size_t i = 0; i < TEXTS; i++)
        texts[i].count = 0;
    cs_call_set_print(&detail->calls, q->query->defs, json ? SIZE_MAX : TEXT_RANGES, &texts[IDS]);
    struct cs_ranges numbers = {0};
    CS_EACH (series, detail->calls.series)
        CS_EACH (range, series->numbers)
            CS_ADD(numbers, *range);
    cs_ranges_sort(&numbers);
    cs_ranges_print(&numbers, json ? SIZE_MAX : TEXT_RANGES, &texts[RANGES]);
    cs_ranges_free(&numbers);
    print_degrees(&degrees, json, &texts[SENDS]);
    print_degrees(&degrees, json, &texts[RECEIVES]);
    print_bins(detail, json, &texts[BINS]);
}

static void write_patterns(const struct cs_request *q, struct grouping *g, size_t rows)
{
    struct cs_buf texts[TEXTS] = {0};
    cs_out_table(
        q->out, "patterns", "",
        "id:pattern|op:operation|size:ranks|class:class|label:label|calls:calls|time_s:time|"
        "time_share:share|wait_s|bytes:bytes|byte_share:share|ranges:numbers|call_ids|"
        "send_peers|recv_peers|bins");
    for (const struct cs_tally *t = g->patterns.at; t < g->patterns.at + rows; t++) {
        describe(q, &g->details.at[t->key], texts);
        CS_ROW(q->out, cs_text(cs_pattern_id(g->keys.at[t->key]).text), cs_text(cs_ops[t->op].name),
               cs_id(t->size), cs_text(cs_class_names[t->class]), cs_text(cs_label_names[t->label]),
               cs_count(t->totals.calls), cs_time_value(t->flags, t->totals.time),
               cs_share(t->totals.time, g->all.totals.time),
               cs_wait_value(t->flags, t->totals.wait), cs_bytes_value(t->flags, t->bytes),
               cs_share(t->bytes, g->all.bytes), cs_text(cs_buf_text(&texts[RANGES])),
               cs_text(cs_buf_text(&texts[IDS])), cs_json(cs_buf_text(&texts[SENDS])),
               cs_json(cs_buf_text(&texts[RECEIVES])), cs_json(cs_buf_text(&texts[BINS])));
    }
    cs_out_table_end(q->out);
    cs_more_note(q->out, g->patterns.count, rows, "pattern", "--limit 0");
    for (size_t i = 0, told = 0; q->out->format == CS_TEXT && i < rows && told < TEXT_DETAILS;
         i++) {
        const struct cs_tally *t = &g->patterns.at[i];
        if (t->class >= CS_CLASS_NONE)
            continue;
        told++;
        describe(q, &g->details.at[t->key], texts);
        cs_out_gap(q->out);
        cs_out_say(q->out, "%s: %s", cs_pattern_id(g->keys.at[t->key]).text,
                   cs_buf_text(&texts[IDS]));
        cs_out_paragraph(q->out, "  peers sent to:  ", cs_buf_text(&texts[SENDS]));
        cs_out_paragraph(q->out, "  received from:  ", cs_buf_text(&texts[RECEIVES]));
        cs_out_paragraph(q->out, "  messages:       ", cs_buf_text(&texts[BINS]));
    }
    for (size_t i = 0; i < TEXTS; i++)
        cs_buf_free(&texts[i]);
}

/* The uses of one communicator, by the pattern's place. */
struct uses {
    const struct cs_tally *at;
    size_t count;
};

static struct uses uses_at(const struct cs_tallies *all, size_t first)
{
    struct uses uses = {&all->at[first], 0};
    while (first + uses.count < all->count && uses.at[uses.count].comm == uses.at->comm)
        uses.count++;
    return uses;
}

/* Lists the patterns of which the two have different numbers of calls. */
static void print_differences(const struct grouping *g, struct uses own, struct uses other,
                              size_t most, struct cs_buf *text)
{
    for (size_t i = 0, k = 0, told = 0; (i < own.count || k < other.count) && told <= most;) {
        const uint32_t mine = i < own.count ? (uint32_t)own.at[i].key : CS_NONE;
        const uint32_t theirs = k < other.count ? (uint32_t)other.at[k].key : CS_NONE;
        const uint64_t here = mine <= theirs ? own.at[i++].totals.calls : 0;
        const uint64_t there = theirs <= mine ? other.at[k++].totals.calls : 0;
        if (here != there && told++ < most)
            cs_buf_printf(text, "%s%s: %s, not %" PRIu64, text->count ? "; " : "",
                          cs_pattern_id(g->keys.at[CS_MIN(mine, theirs)]).text,
                          cs_counted(here, "call").text, there);
        else if (here != there)
            cs_buf_printf(text, "; ...");
    }
}

/* Each is compared with the first that has its parent and its size. */
static void write_communicators(const struct cs_request *q, const struct grouping *g)
{
    struct cs_map firsts = {0};
    struct cs_buf text = {0};
    size_t rows = 0;
    const bool several = g->uses.count && uses_at(&g->uses, 0).count < g->uses.count;
    cs_out_table(
        q->out, "communicators", several ? "By communicator" : NULL,
        "id:communicator|name:name|size:ranks|patterns:patterns|calls:calls|compared_with:against|"
        "same:same|differences:differences");
    for (size_t first = 0; first < g->uses.count; rows++) {
        const struct uses own = uses_at(&g->uses, first);
        const struct cs_comm *comm = &q->query->defs->comms.at[own.at->comm];
        const struct uses other =
            uses_at(&g->uses, *(uint64_t *)cs_xalloc(cs_map_at(
                                  &firsts, (uint64_t)comm->parent << 32 | own.at->size, first)));
        uint64_t calls = 0;
        CS_EACH (use, own)
            calls += use->totals.calls;
        text.count = 0;
        print_differences(g, own, other, cs_out_rows(q->out, 100, 2), &text);
        if (cs_out_rows(q->out, rows + 1, TEXT_COMMS) > rows)
            CS_ROW(q->out, cs_text(comm->id), cs_text(comm->name), cs_id(own.at->size),
                   cs_count(own.count), cs_count(calls),
                   cs_if(own.at != other.at, cs_text(q->query->defs->comms.at[other.at->comm].id)),
                   cs_if(own.at != other.at, cs_flag(!text.count)), cs_text(cs_buf_text(&text)));
        first += own.count;
    }
    cs_out_table_end(q->out);
    cs_more_note(q->out, rows, TEXT_COMMS, "communicator", "--table communicators");
    cs_map_free(&firsts);
    cs_buf_free(&text);
}

static void write_uses(const struct cs_request *q, const struct grouping *g)
{
    cs_out_table(q->out, "by_communicator", NULL, "comm|pattern|op|class|calls|time_s|bytes");
    for (size_t i = 0; i < cs_out_rows(q->out, g->uses.count, 0); i++) {
        const struct cs_tally *t = &g->uses.at[i];
        CS_ROW(q->out, cs_text(q->query->defs->comms.at[t->comm].id),
               cs_text(cs_pattern_id(g->keys.at[(uint32_t)t->key]).text),
               cs_text(cs_ops[t->op].name), cs_text(cs_class_names[t->class]),
               cs_count(t->totals.calls), cs_time_value(t->flags, t->totals.time),
               cs_bytes_value(t->flags, t->bytes));
    }
    cs_out_table_end(q->out);
}

static int report(const struct cs_request *q, struct cs_error *err)
{
    struct grouping g = {0};
    uint64_t limit = q->out->format == CS_TEXT ? TEXT_PATTERNS : 0;
    int status = cs_args_number(q->args, "limit", 0, INT64_MAX, &limit, err);
    if (status == 0 && (status = cs_index_scan(q->query->index, q->query->filter, CS_WITH_CALLS,
                                               add_page, &g, err)) == 0) {
        cs_tallies_sort(&g.patterns);
        CS_SORT(g.uses, cs_compare_u64);
        if (!cs_no_match_note(q->out, q->query->filter, g.all.totals.calls))
            cs_out_say(q->out, "%s in %s.", cs_counted(g.all.totals.calls, "call").text,
                       cs_counted(g.patterns.count, "pattern").text);
        cs_out_field(q->out, "total", NULL, cs_count(g.patterns.count));
        cs_counts_note(q->out, q->query->defs);
        write_patterns(q, &g, limit ? CS_MIN(limit, g.patterns.count) : g.patterns.count);
        write_communicators(q, &g);
        write_uses(q, &g);
    }
    CS_EACH (detail, g.details) {
        cs_call_set_free(&detail->calls);
        cs_buf_free(&detail->degrees);
        free(detail->bins.at);
    }
    cs_tallies_free(&g.patterns);
    cs_tallies_free(&g.uses);
    cs_map_free(&g.places);
    free(g.details.at);
    free(g.keys.at);
    free(g.place_of_shape.at);
    return status;
}

const struct cs_command cs_command_patterns = {
    .name = "patterns",
    .usage = "TRACE",
    .summary = "group calls that look alike, also by communicator",
    .least_words = 1,
    .most_words = 1,
    .options = {options, cs_filter_options, cs_json_options, cs_csv_options},
    .table = "patterns",
    .run = cs_run_report,
    .report = report,
};
