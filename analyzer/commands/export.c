/* `collscope export`: writes a trace in another tool's format. */
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/request.h"
#include "analyzer/export/chrome.h"
#include "analyzer/export/profiler.h"
#include "analyzer/query/filter.h"
#include "formats/base/file.h"
#include "formats/base/undo.h"

#include <strings.h>

static const struct format {
    const char *name;
    int (*write)(const struct cs_job *job, struct cs_error *err);
    bool folder; /* of many files */
} formats[] = {
    {"chrome", cs_export_chrome, false},
    {"collective-profiler", cs_export_profiler, true},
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

static bool is_stdout(const char *output)
{
    return strcmp(output, "-") == 0 || strcmp(output, CS_STDOUT_PATH) == 0;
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

static int write_whole(const struct format *format, const struct cs_job *job, struct cs_error *err)
{
    if (!format->folder)
        return cs_team_agree(&job->team, format->write(job, err), err);
    cs_undo_begin(cs_args_text(job->args, "output"));
    return cs_undo_end(cs_team_agree(&job->team, format->write(job, err), err));
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    const struct format *format = format_of(job->args, err);
    if (!format)
        return -1;
    const char *output = cs_args_text(job->args, "output");
    struct cs_args args = {.words = job->args->words};
    CS_EACH (given, job->args->options)
        CS_ADD(args.options, *given);
    CS_ADD(args.options, (struct cs_given){"output", is_stdout(output) ? CS_STDOUT_PATH : output});
    const struct cs_job resolved = {&args, job->team, job->out, job->command};
    const int status = write_whole(format, &resolved, err);
    free(args.options.at);
    return status;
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
