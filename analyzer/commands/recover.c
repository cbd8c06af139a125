/* `collscope recover`: builds the archive of a job that did not write its own. */
#include "analyzer/cli/command.h"
#include "analyzer/query/trace.h"
#include "formats/base/text.h"
#include "formats/folder.h"
#include "formats/otf2/reader.h"

static const struct cs_option options[] = {
    {"output", 'o', "FOLDER", "write the archive here, and leave the trace's folder as it is"},
    {0},
};

static int run(const struct cs_job *job, struct cs_error *err)
{
    struct cs_path folder = cs_path_absolute(job->args->words.at[0]);
    const char *output = cs_args_text(job->args, "output");
    if (strcmp(cs_base_name(folder.text), CS_ANCHOR_NAME) == 0)
        *strrchr(folder.text, '/') = '\0';
    bool journals = cs_exists(cs_path("%s/" CS_JOURNAL_NAME, folder.text).text);
    cs_team_copy(&job->team, &journals, sizeof journals);
    if (output && !journals)
        return cs_fail(err, "%s: there are no journals to recover into %s", folder.text, output);
    struct cs_path anchor;
    if (journals ? cs_trace_recover(&job->team, folder.text, output, true, &anchor, err)
                 : cs_trace_find(&job->team, folder.text, &anchor, err))
        return -1;
    struct cs_defs defs = {0};
    const int hold = cs_trace_hold(&job->team, anchor.text);
    struct cs_reader *reader = cs_reader_open(&job->team, anchor.text, false, &defs, err);
    cs_trace_let_go(hold);
    if (reader) {
        const bool complete = cs_defs_complete(&defs);
        cs_out_say(job->out, "%s%s: %s ranks, %s.",
                   journals ? "" : "There are no journals to recover. ", anchor.text,
                   CS_WORD(cs_count(defs.ranks.count)),
                   complete ? "complete" : "incomplete; 'analyze' shows where it ends");
        cs_out_field(job->out, "archive", NULL, cs_text(anchor.text));
        cs_out_field(job->out, "ranks", NULL, cs_count(defs.ranks.count));
        cs_out_field(job->out, "complete", NULL, cs_flag(complete));
    }
    const int status = reader ? 0 : -1;
    cs_reader_close(reader);
    cs_defs_free(&defs);
    return status;
}

const struct cs_command cs_command_recover = {
    .name = "recover",
    .usage = "TRACE",
    .summary = "build the archive of a killed or running job from its journals",
    .details = "The journals stay, so it can be run again. A running job is not disturbed: its\n"
               "archive goes to TRACE/" CS_SNAPSHOT_NAME ".",
    .least_words = 1,
    .most_words = 1,
    .options = {options, cs_json_options},
    .run = run,
};
