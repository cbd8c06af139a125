/* `collscope merge`: joins the traces of runs that each recorded a window of calls. */
#include "analyzer/analysis/ending.h"
#include "analyzer/base/interrupt.h"
#include "analyzer/base/work_queue.h"
#include "analyzer/cli/command.h"
#include "analyzer/merge/imported.h"
#include "analyzer/report/names.h"
#include "formats/folder/claim.h"

static const struct cs_option options[] = {
    {"output", 'o', "FOLDER", "write the merged trace here"},
    {0},
};

static int prepare(const struct cs_args *args, struct cs_error *err)
{
    const char *output = cs_args_text(args, "output");
    return output && *output ? 0
                             : cs_fail_usage(err, "name the merged trace: merge -o OUT TRACE...");
}

/* Claiming a chunk's own folder would move the chunk aside. */
static int claim_output(const struct cs_merge *merge, const char *output, struct cs_claim *claim,
                        struct cs_error *err)
{
    char folder[PATH_MAX], anchor[PATH_MAX];
    CS_EACH (chunk, merge->chunks) {
        if (!realpath(output, folder) || !realpath((*chunk)->anchor.text, anchor))
            continue;
        if (strcmp(anchor, cs_path("%s/" CS_ANCHOR_NAME, folder).text) == 0 ||
            strcmp(anchor, cs_path("%s/" CS_SNAPSHOT_NAME "/" CS_ANCHOR_NAME, folder).text) == 0)
            return cs_fail_usage(err, "%s: the output is one of the chunks", output);
    }
    return cs_interrupt_safe_claim(output, claim, err);
}

static int compare_overlaps(const struct cs_merge *merge, struct cs_locations own,
                            struct cs_error *err)
{
    for (size_t i = 0; merge->overlaps.count && i < own.count; i++)
        if ((!i || own.at[i].rank != own.at[i - 1].rank) &&
            cs_merge_compare(merge, own.at[i].rank, err) < 0)
            return -1;
    return 0;
}

static void report_ranges(struct cs_out *out, const char *key, const struct cs_ranges *set)
{
    cs_out_table(out, key, NULL, "first|last");
    CS_EACH (range, *set)
        CS_ROW(out, cs_id(range->first), cs_if(range->last != UINT64_MAX, cs_id(range->last)));
    cs_out_table_end(out);
}

static void report(struct cs_out *out, struct cs_merge *merge, const char *folder)
{
    cs_out_field(out, "trace", "merged trace", cs_text(folder));
    cs_out_field(out, "ranks", "ranks", cs_count(merge->defs.ranks.count));
    cs_out_field(out, "calls", "call numbers", cs_text(cs_ranges_text(&merge->calls).text));
    cs_completeness_out(&merge->defs, out);
    cs_out_table(out, "chunks", "", "trace:chunk|window:window|taken:taken|complete:complete");
    CS_EACH (place, merge->chunks) {
        struct cs_chunk *chunk = *place;
        CS_ROW(out, cs_text(chunk->name), cs_text(cs_ranges_text(&chunk->window).text),
               cs_if(chunk->owned.count, cs_text(cs_ranges_text(&chunk->owned).text)),
               cs_flag(chunk->complete));
    }
    cs_out_table_end(out);
    report_ranges(out, "gaps", &merge->gaps);
    report_ranges(out, "overlaps", &merge->overlaps);
    cs_out_field(out, "arguments_differ", NULL, cs_flag(merge->arguments_differ));
    cs_out_field(out, "hosts_differ", NULL, cs_flag(merge->hosts_differ));
    cs_missed_note(&merge->defs, out);
    if (merge->gaps.count)
        cs_out_say(out, "Gap: no chunk has calls %s.", cs_ranges_text(&merge->gaps).text);
    if (merge->overlaps.count)
        cs_out_say(out, "Overlap: calls %s agree in their counts, and are kept once.",
                   cs_ranges_text(&merge->overlaps).text);
    if (merge->arguments_differ)
        cs_out_say(out, "The command lines differ: make sure that the runs did the same work.");
    if (merge->hosts_differ)
        cs_out_say(out, "The chunks ran on different hosts. The trace names those of the first.");
}

static int write_and_report(const struct cs_job *job, struct cs_merge *merge, struct cs_error *err)
{
    const struct cs_team *team = &job->team;
    const struct cs_stretch share = cs_work_queue_fixed(team, &merge->defs);
    const struct cs_locations own = {merge->defs.locations.at + share.first,
                                     share.end - share.first};
    if (cs_team_agree(team, compare_overlaps(merge, own, err), err) < 0)
        return -1;
    struct cs_claim claim = {.lock = -1};
    const char *output = cs_args_text(job->args, "output");
    if (cs_team_agree(team, team->rank ? 0 : claim_output(merge, output, &claim, err), err) < 0)
        return -1;
    cs_team_copy(team, &claim.folder, sizeof claim.folder);
    const int status = cs_merge_write(merge, team, own, claim.folder.text, err);
    cs_output_release(&claim, status);
    if (status == 0)
        report(job->out, merge, claim.folder.text);
    return status;
}

static void report_imported(struct cs_out *out, const struct cs_merge *merge,
                            const struct cs_dataset *set, const char *folder)
{
    const struct cs_defs *defs = cs_dataset_defs(set);
    const char *note = cs_defs_property(defs, CS_PROPERTY_NOTE);
    cs_out_field(out, "trace", "merged trace", cs_text(folder));
    cs_out_field(out, "ranks", "ranks", cs_count(defs->ranks.count));
    cs_out_field(out, "complete", NULL, cs_flag(cs_defs_complete(defs)));
    cs_out_field(out, "note", NULL, cs_text(note));
    cs_out_table(out, "chunks", "", "trace:chunk");
    CS_EACH (chunk, merge->chunks)
        CS_ROW(out, cs_text((*chunk)->name));
    cs_out_table_end(out);
    cs_out_paragraph(out, "", note);
}

static int merge_imported(const struct cs_job *job, const struct cs_merge *merge,
                          struct cs_error *err)
{
    struct cs_dataset *set = cs_merge_imported(merge, err);
    struct cs_claim claim;
    int status = set ? claim_output(merge, cs_args_text(job->args, "output"), &claim, err) : -1;
    if (status == 0) {
        status = cs_dataset_write(set, claim.folder.text, err);
        cs_output_release(&claim, status);
    }
    if (status == 0)
        report_imported(job->out, merge, set, claim.folder.text);
    cs_dataset_free(set);
    return status;
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    struct cs_merge merge = {0};
    int status =
        cs_merge_open(&merge, &job->team, job->args->words.at, job->args->words.count, err);
    if (status == 0 && merge.imported)
        status = job->team.rank ? 0 : merge_imported(job, &merge, err);
    else if (status < 0 || cs_merge_plan(&merge, err) < 0 || cs_merge_unite(&merge, err) < 0 ||
             write_and_report(job, &merge, err) < 0)
        status = -1;
    cs_merge_free(&merge);
    return status;
}

const struct cs_command cs_command_merge = {
    .name = "merge",
    .usage = "-o OUT TRACE...",
    .summary = "join the chunks that 'run --calls' recorded into one trace",
    .details = "The chunks may come in any order, overlap, or leave gaps. They stay as they are.",
    .least_words = 1,
    .most_words = SIZE_MAX,
    .options = {options, cs_json_options},
    .prepare = prepare,
    .run = run,
};
