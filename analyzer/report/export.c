#include "analyzer/report/export.h"

#include "formats/folder/claim.h"

void cs_chrome_report(struct cs_out *out, const struct cs_chrome_result *result)
{
    if (out->format == CS_TEXT)
        cs_note("wrote %s calls to %s", CS_WORD(cs_count(result->slices)), result->path);
    cs_out_field(out, "file", NULL, cs_text(result->path));
    cs_out_field(out, "slices", NULL, cs_count(result->slices));
}

static void report_op(struct cs_out *out, const char *name, const struct cs_profiler_op_result *op)
{
    if (op->calls)
        cs_out_say(out, "%s: %s %s call%s.", op->folder.text, CS_WORD(cs_count(op->calls)), name,
                   cs_plural(op->calls));
    if (op->uncounted)
        cs_note("%s calls that are in no count file, since the trace lacks their counts: %" PRIu64,
                name, op->uncounted);
    if (op->left_out)
        cs_note("%s calls left out, on intercommunicators or not recorded by all members: %" PRIu64,
                name, op->left_out);
}

void cs_profiler_report(struct cs_out *out, const struct cs_profiler_result *result)
{
    for (uint32_t op = 0; op < CS_PROFILER_OPS; op++)
        report_op(out, cs_ops[cs_profiler_ops[op]].name, &result->ops[op]);
    cs_out_field(out, "folder", NULL, cs_text(result->folder));
    cs_out_field(out, "calls", NULL, cs_count(result->calls));
}

void cs_import_report(struct cs_out *out, const char *folder, const struct cs_defs *defs,
                      uint64_t calls)
{
    const char *note = cs_defs_property(defs, CS_PROPERTY_NOTE);
    cs_out_field(out, "archive", "Archive", cs_text(cs_path("%s/" CS_ANCHOR_NAME, folder).text));
    cs_out_field(out, "ranks", "Ranks", cs_count(defs->ranks.count));
    cs_out_field(out, "calls", "Calls", cs_count(calls));
    cs_out_field(out, "note", NULL, cs_text(note));
    cs_out_paragraph(out, "", note);
}
