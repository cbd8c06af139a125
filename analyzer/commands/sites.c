/* `collscope sites`: time, waiting and bytes by call site. */
#include "analyzer/report/sites.h"
#include "analyzer/cli/request.h"

static int report(const struct cs_request *request, struct cs_error *err)
{
    struct cs_sites sites;
    const int status = cs_sites_analyze(request->query, &sites, err);
    if (status == 0)
        cs_sites_report(request->out, request->query, &sites);
    cs_sites_free(&sites);
    return status;
}

const struct cs_command cs_command_sites = {
    .name = "sites",
    .usage = "TRACE",
    .summary = "list time, waiting and bytes by call site",
    .least_words = 1,
    .most_words = 1,
    .options = {cs_filter_options, cs_json_options, cs_csv_options},
    .table = "sites",
    .run = cs_run_report,
    .report = report,
};
