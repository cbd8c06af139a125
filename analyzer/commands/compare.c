/* `collscope compare`: reference calls against all others, and two calls cell by cell. */
#include "analyzer/analysis/listing.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/request.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum relation { IDENTICAL, SAME_STRUCTURE, SAME_PATTERN, DIFFERENT, UNKNOWN, RELATIONS };
enum { TEXT_CELLS = 20, TEXT_RANGES = 4, MOST_REFERENCES = 64 };

static const char *const relation_names[RELATIONS] = {"identical", "same structure", "same pattern",
                                                      "different", "unknown"};

struct reference {
    struct cs_page page;
    struct cs_call_set calls[RELATIONS];
    uint64_t counts[RELATIONS];
};

struct comparison {
    struct reference *at;
    size_t count;
    uint64_t calls; /* that pass the filter */
};

static const struct cs_call_shape *shape_of(const struct reference *reference)
{
    return &reference->page.shapes.at[reference->page.calls.at->shape];
}

static enum relation relate(const struct reference *reference, const struct cs_page *page,
                            const struct cs_facts *other)
{
    const struct cs_facts *own = &shape_of(reference)->facts;
    if (page->entry->op != reference->page.entry->op || page->size != reference->page.size)
        return DIFFERENT;
    if ((own->flags | other->flags) & CS_NO_COUNTS || own->present < page->size ||
        other->present < page->size)
        return UNKNOWN;
    if (own->content == other->content)
        return IDENTICAL;
    if (own->class != CS_CLASS_NONE && own->structure == other->structure)
        return SAME_STRUCTURE;
    return own->pattern == other->pattern ? SAME_PATTERN : DIFFERENT;
}

static int add_page(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct comparison *comparison = data;
    comparison->calls += page->calls.count;
    CS_EACH (reference, *comparison) {
        CS_EACH (call, page->calls) {
            if (page->entry == reference->page.entry &&
                call->number == reference->page.calls.at->number)
                continue;
            const enum relation relation =
                relate(reference, page, &page->shapes.at[call->shape].facts);
            reference->counts[relation]++;
            cs_call_set_add(&reference->calls[relation], page->entry, call->number);
        }
    }
    return 0;
}

static struct cs_name id_of(const struct cs_request *q, const struct reference *reference)
{
    return cs_call_id(q->query->defs, reference->page.entry, reference->page.calls.at->number);
}

static void write_groups(const struct cs_request *q, const struct comparison *comparison)
{
    struct cs_buf text = {0};
    cs_out_table(q->out, "groups", "",
                 "reference:reference|relation:relation|calls:calls|call_ids:which");
    CS_EACH (reference, *comparison) {
        for (enum relation r = 0; r < (reference->counts[UNKNOWN] ? RELATIONS : UNKNOWN); r++) {
            text.count = 0;
            cs_call_set_print(&reference->calls[r], q->query->defs,
                              cs_out_rows(q->out, SIZE_MAX, TEXT_RANGES), &text);
            CS_ROW(q->out, cs_text(id_of(q, reference).text), cs_text(relation_names[r]),
                   cs_count(reference->counts[r]), cs_text(cs_buf_text(&text)));
        }
    }
    cs_out_table_end(q->out);
    cs_buf_free(&text);
}

/* Walks two rows run by run. Returns how many cells differ, given that `told` did before. */
static uint64_t write_row(const struct cs_request *q, const struct cs_matrix *const matrices[2],
                          uint32_t member, uint64_t told)
{
    const uint64_t listed =
        q->out->muted || cs_out_broken(q->out) ? 0 : cs_out_rows(q->out, SIZE_MAX, TEXT_CELLS);
    struct cs_row_spans rows[2];
    for (size_t k = 0; k < 2; k++)
        rows[k] = cs_matrix_row(matrices[k], member, CS_SEND);
    for (uint32_t peer = 0, end; rows[0].count || rows[1].count; peer = end) {
        uint64_t bytes[2] = {0};
        end = matrices[0]->size;
        for (size_t k = 0; k < 2; k++) {
            const struct cs_span *span = rows[k].count ? rows[k].at : NULL;
            bytes[k] = span && span->first <= peer ? span->bytes : 0;
            end = span ? CS_MIN(end, bytes[k] ? span->first + span->count : span->first) : end;
        }
        const uint32_t differing = bytes[0] != bytes[1] ? end - peer : 0;
        for (uint32_t i = 0; i < differing && told + i < listed; i++)
            CS_ROW(q->out, cs_id(member), cs_id(peer + i), cs_count(bytes[0]), cs_count(bytes[1]));
        told += differing;
        for (size_t k = 0; k < 2; k++)
            if (rows[k].count && rows[k].at && rows[k].at->first + rows[k].at->count <= end)
                rows[k].at++, rows[k].count--;
    }
    return told;
}

static int write_cells(const struct cs_request *q, const struct reference pair[2],
                       struct cs_error *err)
{
    const struct cs_call_shape *other = shape_of(&pair[1]);
    cs_out_field(q->out, "relation", NULL,
                 cs_text(relation_names[relate(&pair[0], &pair[1].page, &other->facts)]));
    if (pair[0].page.size != pair[1].page.size ||
        shape_of(&pair[0])->facts.class >= CS_CLASS_NONE || other->facts.class >= CS_CLASS_NONE) {
        cs_out_gap(q->out);
        cs_out_say(q->out, "The two calls have no matrices of one size to compare.");
        return 0;
    }
    const struct cs_matrix *loaded =
        cs_page_matrix(q->query->index, &pair[0].page, shape_of(&pair[0]), err);
    if (!loaded)
        return -1;
    struct cs_matrix first = {0};
    cs_put_bytes(&first.bytes, loaded->bytes.at, loaded->bytes.count);
    cs_xalloc_check(
        cs_matrix_decode(&first, q->query->defs, (uint32_t)pair[0].page.entry->comm, loaded->op));
    const struct cs_matrix *const matrices[2] = {
        &first, cs_page_matrix(q->query->index, &pair[1].page, other, err)};
    if (matrices[1]) {
        uint64_t differing = 0;
        cs_out_table(q->out, "cells", "Bytes that differ, by rank in the communicator",
                     "from:from|to:to|first_bytes:first|second_bytes:second");
        for (uint32_t member = 0; member < first.size; member++)
            differing = write_row(q, matrices, member, differing);
        cs_out_table_end(q->out);
        cs_more_note(q->out, differing, TEXT_CELLS, "cell", "--table cells");
        cs_out_field(q->out, "differing_cells", NULL, cs_count(differing));
        cs_out_gap(q->out);
        cs_out_say(q->out, "%s and %s differ in %s.", id_of(q, &pair[0]).text,
                   id_of(q, &pair[1]).text, cs_counted(differing, "cell").text);
    }
    cs_matrix_free(&first);
    return matrices[1] ? 0 : -1;
}

static int report(const struct cs_request *q, struct cs_error *err)
{
    struct comparison c = {.count = q->args->words.count - 1};
    c.at = CS_NEW(struct reference, c.count);
    int status = 0;
    for (size_t i = 0; i < c.count && status == 0; i++)
        status = cs_page_find(q->query->index, q->args->words.at[i + 1], &c.at[i].page, err);
    if (status == 0 && (status = cs_index_scan(q->query->index, q->query->filter, CS_WITH_CALLS,
                                               add_page, &c, err)) == 0) {
        cs_counts_note(q->out, q->query->defs);
        cs_no_match_note(q->out, q->query->filter, c.calls);
        write_groups(q, &c);
        status = c.count == 2 ? write_cells(q, c.at, err) : 0;
    }
    CS_EACH (reference, c) {
        cs_page_free(&reference->page);
        for (size_t r = 0; r < RELATIONS; r++)
            cs_call_set_free(&reference->calls[r]);
    }
    free(c.at);
    return status;
}

const struct cs_command cs_command_compare = {
    .name = "compare",
    .usage = "TRACE CALL...",
    .summary = "compare calls with all others; two calls also cell by cell",
    .least_words = 2,
    .most_words = 1 + MOST_REFERENCES,
    .options = {cs_filter_options, cs_json_options, cs_csv_options},
    .table = "groups",
    .run = cs_run_report,
    .report = report,
};
