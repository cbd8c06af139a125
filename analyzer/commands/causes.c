/* `collscope causes`: the root causes of waiting, and the critical path. */
#include "analyzer/report/causes.h"
#include "analyzer/cli/request.h"

enum { TEXT_LIMIT = 8 };

static const struct cs_option options[] = {
    {"limit", 'n', "N", "list at most N of each; 0 for all (default: 8 in text, else all)"},
    {0},
};

static int report(const struct cs_request *request, struct cs_error *err)
{
    uint64_t limit = cs_out_default_limit(request->out, TEXT_LIMIT);
    if (cs_args_number(request->args, "limit", 0, INT64_MAX, &limit, err) < 0)
        return -1;
    cs_causes_report(request->out, request->query->index->head, limit);
    return 0;
}

const struct cs_command cs_command_causes = {
    .name = "causes",
    .usage = "TRACE",
    .summary = "name the root causes of waiting, and what removing each would save",
    .least_words = 1,
    .most_words = 1,
    .options = {options, cs_json_options, cs_csv_options},
    .table = "causes",
    .run = cs_run_report,
    .report = report,
};
