/* `collscope import`: makes a trace of collective_profiler's files. */
#include "formats/profiler/import.h"
#include "analyzer/base/interrupt.h"
#include "analyzer/cli/command.h"
#include "analyzer/report/export.h"
#include "formats/folder/claim.h"

static const struct cs_option options[] = {
    {"output", 'o', "TRACE", "the folder of the new trace"},
    {"op", 0, "NAME", "the collective of per-call count files: alltoallv, alltoall or allgatherv"},
    {0},
};

static int run(const struct cs_job *job, struct cs_error *err)
{
    const char *output = cs_args_text(job->args, "output");
    unsigned op = CS_NONE;
    if (!output || !*output)
        return cs_fail_usage(err, "name the new trace with -o TRACE");
    if (cs_args_choice(job->args, "op", "alltoallv|alltoall|allgatherv", &op, err) < 0)
        return -1;
    if (job->team.rank)
        return 0;
    /* All is read first, so that bad input leaves an earlier trace where it is. */
    struct cs_dataset *set = cs_dataset_read(job->args->words.at, job->args->words.count, op, err);
    struct cs_claim claim;
    int status = set ? cs_interrupt_safe_claim(output, &claim, err) : -1;
    if (status == 0) {
        status = cs_dataset_write(set, claim.folder.text, err);
        cs_output_release(&claim, status);
    }
    if (status == 0)
        cs_import_report(job->out, claim.folder.text, cs_dataset_defs(set), cs_dataset_calls(set));
    cs_dataset_free(set);
    return status;
}

const struct cs_command cs_command_import = {
    .name = "import",
    .usage = "FOLDER... -o TRACE",
    .summary = "make a trace of a collective_profiler data set",
    .details = "Reads count, timing, location and backtrace files. Several folders are joined as\n"
               "chunks of one run. What the files do not hold is reported as unknown.",
    .least_words = 1,
    .most_words = SIZE_MAX,
    .options = {options, cs_json_options},
    .run = run,
};
