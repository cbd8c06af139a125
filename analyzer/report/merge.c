#include "analyzer/report/merge.h"

#include "analyzer/report/endings.h"
#include "analyzer/report/names.h"

static void report_ranges(struct cs_out *out, const char *key, const struct cs_ranges *set)
{
    cs_out_table(out, key, NULL, "first|last");
    CS_EACH (range, *set)
        CS_ROW(out, cs_id(range->first), cs_if(range->last != UINT64_MAX, cs_id(range->last)));
    cs_out_table_end(out);
}

void cs_merge_report(struct cs_out *out, struct cs_merge_result *result)
{
    cs_out_field(out, "trace", "merged trace", cs_text(result->folder.text));
    cs_out_field(out, "ranks", "ranks", cs_count(result->defs->ranks.count));
    cs_out_field(out, "calls", "call numbers", cs_text(cs_ranges_text(&result->calls).text));
    cs_completeness_out(result->defs, out);
    cs_out_table(out, "chunks", "", "trace:chunk|window:window|taken:taken|complete:complete");
    CS_EACH (chunk, result->chunks) {
        CS_ROW(out, cs_text(chunk->name), cs_text(cs_ranges_text(&chunk->window).text),
               cs_if(chunk->taken.count, cs_text(cs_ranges_text(&chunk->taken).text)),
               cs_flag(chunk->complete));
    }
    cs_out_table_end(out);
    report_ranges(out, "gaps", &result->gaps);
    report_ranges(out, "overlaps", &result->overlaps);
    cs_out_field(out, "arguments_differ", NULL, cs_flag(result->arguments_differ));
    cs_out_field(out, "hosts_differ", NULL, cs_flag(result->hosts_differ));
    cs_missed_note(result->defs, out);
    if (result->gaps.count)
        cs_out_say(out, "Gap: no chunk has calls %s.", cs_ranges_text(&result->gaps).text);
    if (result->overlaps.count)
        cs_out_say(out, "Overlap: calls %s agree in their counts, and are kept once.",
                   cs_ranges_text(&result->overlaps).text);
    if (result->arguments_differ)
        cs_out_say(out, "The command lines differ: make sure that the runs did the same work.");
    if (result->hosts_differ)
        cs_out_say(out, "The chunks ran on different hosts. The trace names those of the first.");
}

void cs_imported_merge_report(struct cs_out *out, const struct cs_merge_result *result)
{
    const struct cs_defs *defs = result->defs;
    const char *note = cs_defs_property(defs, CS_PROPERTY_NOTE);
    cs_out_field(out, "trace", "merged trace", cs_text(result->folder.text));
    cs_out_field(out, "ranks", "ranks", cs_count(defs->ranks.count));
    cs_out_field(out, "complete", NULL, cs_flag(cs_defs_complete(defs)));
    cs_out_field(out, "note", NULL, cs_text(note));
    cs_out_table(out, "chunks", "", "trace:chunk");
    CS_EACH (chunk, result->chunks)
        CS_ROW(out, cs_text(chunk->name));
    cs_out_table_end(out);
    cs_out_paragraph(out, "", note);
}
