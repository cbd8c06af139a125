#include "analyzer/report/compare.h"

#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_CELLS = 20, TEXT_RANGES = 4 };

static const char *const relation_names[CS_RELATIONS] = {"identical", "same structure",
                                                         "same pattern", "different", "unknown"};

static struct cs_name id_of(const struct cs_defs *defs, const struct cs_reference_call *reference)
{
    return cs_call_id(defs, reference->page.entry, reference->page.calls.at->number);
}

static void write_groups(struct cs_out *out, const struct cs_defs *defs,
                         const struct cs_compare *result)
{
    struct cs_buf text = {0};
    cs_out_table(out, "groups", "",
                 "reference:reference|relation:relation|calls:calls|call_ids:which");
    CS_EACH (reference, result->references) {
        for (enum cs_relation r = 0; r < CS_RELATIONS; r++) {
            if (r == CS_RELATION_UNKNOWN && !reference->counts[r])
                continue;
            text.count = 0;
            cs_call_set_print(&reference->calls[r], defs, cs_out_rows(out, SIZE_MAX, TEXT_RANGES),
                              &text);
            CS_ROW(out, cs_text(id_of(defs, reference).text), cs_text(relation_names[r]),
                   cs_count(reference->counts[r]), cs_text(cs_buf_text(&text)));
        }
    }
    cs_out_table_end(out);
    cs_buf_free(&text);
}

struct cell_table {
    struct cs_out *out;
    size_t rows_left;
};

static bool write_difference(void *data, const struct cs_cell_difference *difference)
{
    struct cell_table *table = data;
    for (uint32_t i = 0; i < difference->count && table->rows_left; i++, table->rows_left--)
        CS_ROW(table->out, cs_id(difference->from), cs_id(difference->first_to + i),
               cs_count(difference->bytes[0]), cs_count(difference->bytes[1]));
    return table->rows_left && !cs_out_broken(table->out);
}

static void write_pair(struct cs_out *out, const struct cs_defs *defs,
                       const struct cs_compare *result)
{
    cs_out_field(out, "relation", NULL, cs_text(relation_names[result->relation]));
    if (!result->has_cells) {
        cs_out_gap(out);
        cs_out_say(out, "The two calls have no matrices of one size to compare.");
        return;
    }
    cs_out_table(out, "cells", "Bytes that differ, by rank in the communicator",
                 "from:from|to:to|first_bytes:first|second_bytes:second");
    struct cell_table table = {out, cs_out_rows(out, result->differing_cells, TEXT_CELLS)};
    if (table.rows_left && !out->muted)
        cs_compare_differences(result, write_difference, &table);
    cs_out_table_end(out);
    cs_more_note(out, result->differing_cells, TEXT_CELLS, "cell", "--table cells");
    cs_out_field(out, "differing_cells", NULL, cs_count(result->differing_cells));
    cs_out_gap(out);
    cs_out_say(out, "%s and %s differ in %s.", id_of(defs, &result->references.at[0]).text,
               id_of(defs, &result->references.at[1]).text,
               cs_counted(result->differing_cells, "cell").text);
}

void cs_compare_report(struct cs_out *out, const struct cs_query *query,
                       const struct cs_compare *result)
{
    cs_counts_note(out, query->defs);
    cs_no_match_note(out, query->filter, result->calls);
    write_groups(out, query->defs, result);
    if (result->references.count == 2)
        write_pair(out, query->defs, result);
}
