/* `collscope recover`: builds the archive of a job that did not write its own. */
#include "analyzer/report/recover.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/command.h"
#include "analyzer/trace/find.h"
#include "formats/base/text.h"
#include "formats/folder/claim.h"
#include "formats/otf2/reader.h"

static const struct cs_option options[] = {
    {"output", 'o', "FOLDER", "write the archive here, and leave the trace's folder as it is"},
    {0},
};

/* Sets *journals if the archive was built from journals, and not found as it is. */
static int recover(const struct cs_job *job, bool *journals, struct cs_path *anchor,
                   struct cs_error *err)
{
    const size_t count = job->args->words.count;
    struct cs_path *paths = CS_NEW(struct cs_path, count);
    const char **folders = CS_NEW(const char *, count);
    const struct cs_recovery recovery = {folders, count, cs_args_text(job->args, "output"), true};
    int status = 0;
    for (size_t i = 0; i < count && status == 0; i++) {
        paths[i] = cs_path_absolute(job->args->words.at[i]);
        if (strcmp(cs_base_name(paths[i].text), CS_ANCHOR_NAME) == 0)
            *strrchr(paths[i].text, '/') = '\0';
        folders[i] = paths[i].text;
        *journals = cs_folder_has_journals(folders[i]);
        cs_team_copy(&job->team, journals, sizeof *journals);
        if (!*journals && (recovery.output || count > 1))
            status = cs_fail(err, "%s: there are no journals to recover into %s", folders[i],
                             recovery.output ?: folders[0]);
    }
    if (status == 0)
        status = *journals ? cs_trace_recover(&job->team, &recovery, anchor, err)
                           : cs_trace_find(&job->team, folders[0], anchor, err);
    free(folders);
    free(paths);
    return status;
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    bool journals = false;
    struct cs_path anchor;
    if (recover(job, &journals, &anchor, err) < 0)
        return -1;
    struct cs_defs defs = {0};
    const int hold = cs_trace_hold(&job->team, anchor.text);
    struct cs_reader *reader = cs_reader_open(&job->team, anchor.text, false, &defs, err);
    cs_trace_let_go(hold);
    if (reader)
        cs_recovery_report(job->out, &defs, anchor.text, journals);
    const int status = reader ? 0 : -1;
    cs_reader_close(reader);
    cs_defs_free(&defs);
    return status;
}

const struct cs_command cs_command_recover = {
    .name = "recover",
    .usage = "TRACE...",
    .summary = "build the archive of a killed or running job from its journals",
    .details =
        "The journals stay, so it can be run again. A running job is not disturbed: its\n"
        "archive goes to TRACE/" CS_SNAPSHOT_NAME ". If the hosts of a job did not share its\n"
        "folder, gather theirs and name them all; without -o the archive goes to the first.",
    .least_words = 1,
    .most_words = SIZE_MAX,
    .options = {options, cs_json_options},
    .run = run,
};
