/* `collscope analyze`: builds the index, and says on one screen where the time went. */
#include "analyzer/cli/request.h"
#include "analyzer/report/summary.h"

static int report(const struct cs_request *request, struct cs_error *err)
{
    struct cs_summary summary;
    const int status = cs_summary_analyze(request->query, &summary, err);
    if (status == 0)
        cs_summary_report(request->out, request->query, &summary);
    cs_summary_free(&summary);
    return status;
}

const struct cs_command cs_command_analyze = {
    .name = "analyze",
    .usage = "TRACE",
    .summary = "index a trace, and say where the time went and what to change",
    .details = "It runs on any number of MPI ranks, or without a launcher.",
    .least_words = 1,
    .most_words = 1,
    .options = {cs_filter_options, cs_json_options, cs_csv_options},
    .table = "operations",
    .run = cs_run_fresh_report,
    .report = report,
};
