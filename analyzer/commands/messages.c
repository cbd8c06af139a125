/* `collscope messages`: point-to-point messages, and the waits for them. */
#include "analyzer/report/messages.h"
#include "analyzer/cli/request.h"

enum { TEXT_ROWS = 10 };

/* Of the usual filters, --calls and --pattern are left out, so that they are refused. */
static const struct cs_option options[] = {
    {"limit", 'n', "N", "list N pairs and N sites; 0 for all (default: 10 in text, else all)"},
    {"op", 0, "LIST", "only messages that these operations sent, received or waited for"},
    {"site", 0, "SITE", "the same for the calls from this site: its number, or part of its name"},
    {"comm", 0, "LIST", "only messages on these communicators, by id or name"},
    {"rank", 0, "RANGES", "only messages from or to these world ranks"},
    {"time", 0, "FROM-TO", "only messages sent in these seconds of the trace, as 1.5-2 or 10-"},
    {0},
};

static int report(const struct cs_request *request, struct cs_error *err)
{
    uint64_t limit = cs_out_default_limit(request->out, TEXT_ROWS);
    if (cs_args_number(request->args, "limit", 0, INT64_MAX, &limit, err) < 0)
        return -1;
    struct cs_messages messages;
    const int status = cs_messages_analyze(request->query, &messages, err);
    if (status == 0)
        cs_messages_report(request->out, request->query, &messages, limit);
    cs_messages_free(&messages);
    return status;
}

const struct cs_command cs_command_messages = {
    .name = "messages",
    .usage = "TRACE",
    .summary = "show point-to-point messages, and who waited for them",
    .details =
        "Messages have no call numbers and no patterns, so there is no --calls or --pattern.",
    .least_words = 1,
    .most_words = 1,
    .options = {options, cs_json_options, cs_csv_options},
    .table = "pairs",
    .run = cs_run_report,
    .report = report,
};
