/* `collscope export`: writes a trace in another tool's format. */
#include "analyzer/report/export.h"
#include "analyzer/cli/request.h"
#include "analyzer/export/chrome.h"
#include "analyzer/export/profiler.h"
#include "analyzer/export/profiler_size.h"
#include "formats/base/file.h"
#include "formats/base/undo.h"

#include <strings.h>

static bool is_stdout(const char *output)
{
    return strcmp(output, "-") == 0 || strcmp(output, CS_STDOUT_PATH) == 0;
}

static int run_chrome(const struct cs_job *job, struct cs_error *err)
{
    const char *output = cs_args_text(job->args, "output");
    const struct cs_chrome_options chrome = {.trace = job->args->words.at[0],
                                             .output = is_stdout(output) ? CS_STDOUT_PATH : output,
                                             .filter = cs_args_filter(job->args)};
    struct cs_chrome_result result;
    if (cs_export_chrome(&job->team, &chrome, &result, err) < 0)
        return -1;
    if (job->team.rank == 0)
        cs_chrome_report(job->out, &result);
    return 0;
}

static int write_dataset(const struct cs_request *request, struct cs_error *err)
{
    const char *folder = cs_args_text(request->args, "output");
    uint64_t bytes;
    if (cs_profiler_check_room(request->query, folder, &bytes, err) < 0)
        return -1;
    if (bytes)
        cs_note("writing about %s to %s", CS_WORD(cs_bytes(bytes)), folder);
    struct cs_profiler_result result;
    const int status = cs_export_profiler(request->query, folder, &result, err);
    cs_profiler_report(request->out, &result);
    return status;
}

/* All processes help to build the index, and then rank 0 writes. A failure removes the files. */
static int run_profiler(const struct cs_job *job, struct cs_error *err)
{
    const struct cs_team *team = &job->team;
    const char *folder = cs_args_text(job->args, "output");
    if (cs_team_agree(team, team->rank ? 0 : cs_profiler_check_unused(folder, err), err) < 0)
        return -1;
    cs_undo_begin(folder);
    struct cs_index *index = cs_index_open(team, job->args->words.at[0], CS_REUSE, err);
    int status = index ? 0 : -1;
    if (index && team->rank == 0)
        status = cs_index_report(&index, write_dataset, job->args, job->out, err);
    cs_index_close(index);
    return cs_undo_end(cs_team_agree(team, status, err));
}

static const struct format {
    const char *name;
    int (*run)(const struct cs_job *job, struct cs_error *err);
    bool folder; /* of many files */
} formats[] = {
    {"chrome", run_chrome, false},
    {"collective-profiler", run_profiler, true},
};

static const struct cs_option options[] = {
    {"format", 0, "NAME", "what to write (default: chrome)"},
    {"output", 'o', "OUT", "where to write it; - is standard output"},
    {0},
};

static const struct format *format_of(const struct cs_args *args, struct cs_error *err)
{
    const char *name = cs_args_text(args, "format") ?: formats[0].name;
    for (size_t i = 0; i < CS_COUNT(formats); i++)
        if (strcasecmp(name, formats[i].name) == 0)
            return &formats[i];
    struct cs_buf known = {0};
    for (size_t i = 0; i < CS_COUNT(formats); i++)
        cs_buf_printf(&known, "%s%s", i ? ", " : "", formats[i].name);
    cs_error_set(err, true, "--format: '%s' is none of: %s", name, cs_buf_text(&known));
    cs_buf_free(&known);
    return NULL;
}

static int prepare(const struct cs_args *args, struct cs_error *err)
{
    const char *output = cs_args_text(args, "output");
    if (!output || !*output)
        return cs_fail_usage(err, "name the output: export TRACE --format NAME -o OUT");
    const struct format *format = format_of(args, err);
    if (format && is_stdout(output) && format->folder)
        return cs_fail_usage(err, "name a folder for the data set with -o FOLDER");
    if (format && is_stdout(output) && cs_args_text(args, "json"))
        return cs_fail_usage(err, "--json and -o %s would both write to standard output", output);
    return format ? 0 : -1;
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    const struct format *format = format_of(job->args, err);
    return format ? format->run(job, err) : -1;
}

const struct cs_command cs_command_export = {
    .name = "export",
    .usage = "TRACE --format NAME -o OUT",
    .summary = "write a trace in another tool's format",
    .details =
        "  chrome               one JSON file for Perfetto; gzip if OUT ends in .gz\n"
        "  collective-profiler  that tool's count, timing and location files, in the folder OUT",
    .least_words = 1,
    .most_words = 1,
    .options = {options, cs_filter_options, cs_json_options},
    .dash_is_stdout = true,
    .prepare = prepare,
    .run = run,
};
