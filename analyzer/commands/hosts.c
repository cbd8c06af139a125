/* `collscope hosts`: shows where the ranks ran, and the traffic between hosts. */
#include "analyzer/report/hosts.h"
#include "analyzer/cli/request.h"

static int report(const struct cs_request *request, struct cs_error *err)
{
    struct cs_hosts hosts;
    const int status = cs_hosts_analyze(request->query, &hosts, err);
    if (status == 0)
        cs_hosts_report(request->out, request->query, &hosts);
    cs_hosts_free(&hosts);
    return status;
}

const struct cs_command cs_command_hosts = {
    .name = "hosts",
    .usage = "TRACE",
    .summary = "show where the ranks ran, and the traffic between hosts",
    .least_words = 1,
    .most_words = 1,
    .options = {cs_filter_options, cs_json_options, cs_csv_options},
    .table = "ranks",
    .run = cs_run_report,
    .report = report,
};
