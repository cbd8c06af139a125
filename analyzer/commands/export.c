/* `collscope export`: writes a trace in another tool's format. */
#include "analyzer/exchange/chrome.h"
#include "analyzer/exchange/profiler.h"
#include "analyzer/query/filter.h"

#include <strings.h>

static const struct format {
    const char *name;
    int (*write)(const struct cs_job *job, struct cs_error *err);
} formats[] = {
    {"chrome", cs_export_chrome},
    {"collective-profiler", cs_export_profiler},
};

static const struct cs_option options[] = {
    {"format", 0, "NAME", "what to write (default: chrome)"},
    {"output", 'o', "OUT", "where to write it"},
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
    const char *suffix = strrchr(output, '.');
    if (suffix && (strcmp(suffix, ".otf2") == 0 || strcmp(suffix, ".def") == 0 ||
                   strcmp(suffix, ".evt") == 0))
        return cs_fail_usage(err, "%s: could be part of a trace; name another output", output);
    return format_of(args, err) ? 0 : -1;
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    const struct format *format = format_of(job->args, err);
    return format ? format->write(job, err) : -1;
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
    .prepare = prepare,
    .run = run,
};
