/* `collscope report`: writes the web page and the answers that it needs most into one file. */
#include "analyzer/commands/list.h"
#include "analyzer/web/bundle.h"

static const struct cs_option options[] = {
    {"output", 'o', "FILE", "the HTML file to write; - is standard output"}, {0}};

static int write_report(struct cs_index **index, const char *path, struct cs_out *out,
                        struct cs_error *err)
{
    struct cs_draft draft;
    if (cs_draft_open(&draft, path, err) < 0)
        return -1;
    struct cs_bundle bundle;
    const int status = cs_web_bundle(cs_commands, index, &bundle, err);
    const size_t size = bundle.html.count;
    if (status == 0)
        fwrite(bundle.html.at, 1, size, draft.file);
    cs_buf_free(&bundle.html);
    if (cs_draft_close(&draft, status, err) < 0)
        return -1;
    if (bundle.left_out)
        cs_note("%zu of the views did not fit into the file; 'serve' has them all",
                bundle.left_out);
    if (strcmp(path, CS_STDOUT_PATH) != 0)
        cs_out_say(out, "Wrote %s (%s).", path, CS_WORD(cs_bytes(size)));
    return 0;
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    const char *path = cs_args_text(job->args, "output");
    if (!path || !*path)
        return cs_fail_usage(err, "name the file to write with -o FILE");
    path = strcmp(path, "-") == 0 ? CS_STDOUT_PATH : path;
    struct cs_index *index = cs_index_open(&job->team, job->args->words.at[0], CS_REUSE, err);
    const int status = !index ? -1 : job->team.rank ? 0 : write_report(&index, path, job->out, err);
    cs_index_close(index);
    return status;
}

const struct cs_command cs_command_report = {
    .name = "report",
    .usage = "TRACE -o FILE",
    .summary = "write one HTML file with the overview, patterns and most important calls",
    .least_words = 1,
    .most_words = 1,
    .options = {options},
    .dash_is_stdout = true,
    .run = run,
};
