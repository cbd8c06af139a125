/* `collscope bins`: counts messages by size. */
#include "analyzer/report/bins.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/request.h"
#include "formats/base/text.h"

enum { MOST_EDGES = 1024, DEFAULT_THRESHOLD = 200 };

static const struct cs_option options[] = {
    {"edges", 0, "LIST", "edges of the bins in bytes, as 200,1K (default: the powers of two)"},
    {"threshold", 0, "BYTES", "messages up to this size are small (default 200)"},
    {0},
};

/* An edge at 0 is allowed at the start, and adds nothing. */
static int parse_edges(const char *text, struct cs_bins_options *wanted, struct cs_error *err)
{
    uint64_t last = 0;
    wanted->own_edges = text;
    for (char item[32]; text && cs_scan_item(&text, item, sizeof item);) {
        uint64_t edge;
        if (!cs_parse_size(item, &edge) || wanted->edges.count >= MOST_EDGES ||
            (last && edge <= last))
            return cs_fail_usage(err, "--edges: at '%s': give up to %d rising numbers of bytes",
                                 item, MOST_EDGES);
        if (edge)
            CS_ADD(wanted->edges, edge);
        last = edge;
    }
    return 0;
}

static int parse_threshold(const char *text, uint64_t *threshold, struct cs_error *err)
{
    if (text && !cs_parse_size(text, threshold))
        return cs_fail_usage(err, "--threshold: '%s' is not a size such as 512 or 64K", text);
    return 0;
}

static int report_calls(const struct cs_request *request, struct cs_error *err)
{
    struct cs_bins_options wanted = {.threshold = DEFAULT_THRESHOLD};
    struct cs_bins bins = {0};
    int status = parse_edges(cs_args_text(request->args, "edges"), &wanted, err);
    if (status == 0)
        status = parse_threshold(cs_args_text(request->args, "threshold"), &wanted.threshold, err);
    if (status == 0)
        status = cs_bins_analyze(request->query, &wanted, &bins, err);
    if (status == 0)
        cs_bins_report(request->out, request->query, &bins);
    cs_bins_free(&bins);
    free(wanted.edges.at);
    return status;
}

static int report(const struct cs_request *request, struct cs_error *err)
{
    return cs_query_calls(request, report_calls, err);
}

const struct cs_command cs_command_bins = {
    .name = "bins",
    .usage = "TRACE [CALL]",
    .summary = "count messages by size",
    .least_words = 1,
    .most_words = 2,
    .options = {options, cs_filter_options, cs_json_options, cs_csv_options},
    .table = "bins",
    .run = cs_run_report,
    .report = report,
};
