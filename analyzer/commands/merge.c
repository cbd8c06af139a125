/* `collscope merge`: joins the traces of runs that each recorded a window of calls. */
#include "analyzer/merge/merge.h"
#include "analyzer/cli/command.h"
#include "analyzer/commands/merge_imported.h"
#include "analyzer/report/merge.h"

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

static int merge_recorded(const struct cs_job *job, struct cs_merge *merge, struct cs_error *err)
{
    struct cs_merge_result result;
    if (cs_merge_recorded(merge, &job->team, cs_args_text(job->args, "output"), &result, err) < 0)
        return -1;
    cs_merge_report(job->out, &result);
    free(result.chunks.at);
    return 0;
}

static int merge_imported(const struct cs_job *job, const struct cs_merge *merge,
                          struct cs_error *err)
{
    struct cs_dataset *set = cs_merge_imported(merge, err);
    struct cs_claim claim;
    int status = set ? cs_merge_claim(merge, cs_args_text(job->args, "output"), &claim, err) : -1;
    if (status == 0) {
        status = cs_dataset_write(set, claim.folder.text, err);
        cs_output_release(&claim, status);
    }
    if (status == 0) {
        struct cs_merge_result result = cs_merge_result_of(merge, claim.folder.text);
        result.defs = cs_dataset_defs(set);
        cs_imported_merge_report(job->out, &result);
        free(result.chunks.at);
    }
    cs_dataset_free(set);
    return status;
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    struct cs_merge merge = {0};
    int status =
        cs_merge_open(&merge, &job->team, job->args->words.at, job->args->words.count, err);
    if (status == 0 && !merge.imported)
        status = merge_recorded(job, &merge, err);
    else if (status == 0 && job->team.rank == 0)
        status = merge_imported(job, &merge, err);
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
