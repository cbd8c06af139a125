/* `collscope patterns`: groups of calls that look alike, for the run and by communicator. */
#include "analyzer/report/patterns.h"
#include "analyzer/cli/request.h"

enum { TEXT_LIMIT = 15 };

static const struct cs_option options[] = {
    {"limit", 'n', "N", "list at most N patterns; 0 for all (default: 15 in text, else all)"},
    {0},
};

static int report(const struct cs_request *request, struct cs_error *err)
{
    uint64_t limit = cs_out_default_limit(request->out, TEXT_LIMIT);
    if (cs_args_number(request->args, "limit", 0, INT64_MAX, &limit, err) < 0)
        return -1;
    struct cs_patterns patterns;
    const int status = cs_patterns_analyze(request->query, &patterns, err);
    if (status == 0)
        cs_patterns_report(request->out, request->query, &patterns, limit);
    cs_patterns_free(&patterns);
    return status;
}

const struct cs_command cs_command_patterns = {
    .name = "patterns",
    .usage = "TRACE",
    .summary = "group calls that look alike, also by communicator",
    .least_words = 1,
    .most_words = 1,
    .options = {options, cs_filter_options, cs_json_options, cs_csv_options},
    .table = "patterns",
    .run = cs_run_report,
    .report = report,
};
