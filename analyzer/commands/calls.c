/* `collscope calls`: a filtered, sorted list of collectives. */
#include "analyzer/cli/request.h"
#include "analyzer/report/listing.h"

enum { TEXT_LIMIT = 40 };

static const struct cs_option options[] = {
    {"sort", 0, "KEY",
     "start (default), id, or the largest time, wait, lateness, duration or bytes"},
    {"reverse", 0, NULL, "turn the order around"},
    {"limit", 'n', "N", "list at most N calls; 0 for all (default: 40 in text, else all)"},
    {"skip", 0, "N", "leave out the first N calls"},
    {0},
};

static int report(const struct cs_request *request, struct cs_error *err)
{
    const struct cs_args *args = request->args;
    unsigned sort = CS_BY_START;
    uint64_t limit = cs_out_default_limit(request->out, TEXT_LIMIT), skip = 0;
    if (cs_args_choice(args, "sort", CS_SORT_NAMES, &sort, err) < 0 ||
        cs_args_number(args, "limit", 0, INT64_MAX, &limit, err) < 0 ||
        cs_args_number(args, "skip", 0, INT64_MAX, &skip, err) < 0)
        return -1;
    struct cs_listing listing = {.sort = sort,
                                 .reversed = cs_args_text(args, "reverse"),
                                 .most = limit ? skip + limit : UINT64_MAX};
    const int status = cs_listing_analyze(request->query, &listing, err);
    if (status == 0)
        cs_listing_report(request->out, request->query, &listing, skip);
    cs_listing_free(&listing);
    return status;
}

const struct cs_command cs_command_calls = {
    .name = "calls",
    .usage = "TRACE",
    .summary = "list collectives, filtered and sorted",
    .least_words = 1,
    .most_words = 1,
    .options = {options, cs_filter_options, cs_json_options, cs_csv_options},
    .table = "calls",
    .run = cs_run_report,
    .report = report,
};
