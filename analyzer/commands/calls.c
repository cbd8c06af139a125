/* `collscope calls`: a filtered, sorted list of collectives. */
#include "analyzer/analysis/listing.h"
#include "analyzer/cli/request.h"
#include "analyzer/report/tally.h"

enum { TEXT_LIMIT = 40 };

static const struct cs_option options[] = {
    {"sort", 0, "KEY",
     "start (default), id, or the largest time, wait, lateness, duration or bytes"},
    {"reverse", 0, NULL, "turn the order around"},
    {"limit", 'n', "N", "list at most N calls; 0 for all (default: 40 in text, else all)"},
    {"skip", 0, "N", "leave out the first N calls"},
    {0},
};

static int report(const struct cs_request *q, struct cs_error *err)
{
    unsigned sort = CS_BY_START;
    uint64_t limit = q->out->format == CS_TEXT ? TEXT_LIMIT : 0, skip = 0;
    if (cs_args_choice(q->args, "sort", CS_SORT_NAMES, &sort, err) < 0 ||
        cs_args_number(q->args, "limit", 0, INT64_MAX, &limit, err) < 0 ||
        cs_args_number(q->args, "skip", 0, INT64_MAX, &skip, err) < 0)
        return -1;
    struct cs_listing listing = {.sort = sort,
                                 .reversed = cs_args_text(q->args, "reverse"),
                                 .most = limit ? skip + limit : UINT64_MAX};
    if (cs_index_scan(q->query->index, q->query->filter, CS_WITH_CALLS, cs_listing_add, &listing,
                      err) < 0) {
        free(listing.calls.at);
        return -1;
    }
    cs_out_field(q->out, "total", NULL, cs_count(listing.total));
    cs_listing_out(&listing, q, "calls", "", skip);
    if (!cs_no_match_note(q->out, q->query->filter, listing.total) && !listing.total)
        cs_out_say(q->out, "No calls.");
    cs_more_note(q->out, listing.total, listing.most, "call",
                 sort == CS_BY_START ? "--limit 0; --sort wait puts the worst first" : "--limit 0");
    return 0;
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
