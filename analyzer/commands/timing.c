/* `collscope timing`: who is late, who waits, and how fast the data moves. */
#include "analyzer/report/timing.h"
#include "analyzer/cli/request.h"

enum { WORST_CALLS = 10 };

static const struct cs_option options[] = {
    {"limit", 'n', "N", "list the N most imbalanced calls; 0 for all (default 10)"},
    {0},
};

static int time_calls(const struct cs_request *request, struct cs_error *err)
{
    uint64_t limit = WORST_CALLS;
    if (cs_args_number(request->args, "limit", 0, INT64_MAX, &limit, err) < 0)
        return -1;
    struct cs_timing timing;
    const int status = cs_timing_analyze(request->query, limit ? limit : UINT64_MAX, &timing, err);
    if (status == 0)
        cs_timing_report(request->out, request->query, &timing);
    cs_timing_free(&timing);
    return status;
}

static int report(const struct cs_request *request, struct cs_error *err)
{
    return cs_query_calls(request, time_calls, err);
}

const struct cs_command cs_command_timing = {
    .name = "timing",
    .usage = "TRACE [CALL]",
    .summary = "show who is late, who waits, and the bandwidth",
    .least_words = 1,
    .most_words = 2,
    .options = {options, cs_filter_options, cs_json_options, cs_csv_options},
    .table = "ranks",
    .run = cs_run_report,
    .report = report,
};
