/* `collscope compare`: compares calls with all others, and two calls cell by cell. */
#include "analyzer/report/compare.h"
#include "analyzer/cli/request.h"

enum { MOST_REFERENCES = 64 };

static int report(const struct cs_request *request, struct cs_error *err)
{
    const struct cs_args *args = request->args;
    struct cs_compare result;
    const int status =
        cs_compare_analyze(request->query, args->words.at + 1, args->words.count - 1, &result, err);
    if (status == 0)
        cs_compare_report(request->out, request->query, &result);
    cs_compare_free(&result);
    return status;
}

const struct cs_command cs_command_compare = {
    .name = "compare",
    .usage = "TRACE CALL...",
    .summary = "compare calls with all others; two calls also cell by cell",
    .least_words = 2,
    .most_words = 1 + MOST_REFERENCES,
    .options = {cs_filter_options, cs_json_options, cs_csv_options},
    .table = "groups",
    .run = cs_run_report,
    .report = report,
};
