/* `collscope sites`: time, waiting and bytes by call site. */
#include "analyzer/report/sites.h"
#include "analyzer/cli/request.h"

enum { TEXT_LIMIT = 30 };

/* The choices of --by are those of enum cs_site_grouping, and then this one. */
enum { BY_STACK = CS_GROUP_BY_CALLER + 1 };

static const struct cs_option options[] = {
    {"by", 0, "KEY", "a row for each line, function, caller (of that function) or whole stack"},
    {"tree", 0, NULL, "list each row's callers under it"},
    {"sort", 0, "KEY", "the largest time (default), wait, calls or bytes first"},
    {"limit", 'n', "N", "list the N largest rows; 0 for all (default: 30 in text, else all)"},
    {0},
};

static int report(const struct cs_request *request, struct cs_error *err)
{
    const struct cs_args *args = request->args;
    const struct cs_query *query = request->query;
    const bool callers = cs_args_text(args, "tree") ||
                         (!cs_args_text(args, "by") && cs_out_for_people(request->out) &&
                          cs_has_callers(query->defs));
    unsigned by = callers ? CS_GROUP_BY_LINE : BY_STACK, order = CS_SITES_BY_TIME;
    uint64_t limit = cs_out_default_limit(request->out, TEXT_LIMIT);
    if (cs_args_choice(args, "by", "line|function|caller|stack", &by, err) < 0 ||
        cs_args_choice(args, "sort", CS_SITE_ORDER_NAMES, &order, err) < 0 ||
        cs_args_number(args, "limit", 0, INT64_MAX, &limit, err) < 0)
        return -1;
    if (by == BY_STACK && callers)
        return cs_fail_usage(err, "--tree needs rows by line, function or caller, not by stack");
    const uint64_t most = limit ? limit : UINT64_MAX;
    struct cs_sites sites;
    const int status = cs_sites_analyze(query, order, &sites, err);
    if (status == 0 && by == BY_STACK) {
        cs_sites_report(request->out, query, &sites, most);
    } else if (status == 0) {
        struct cs_site_tree tree;
        cs_site_tree_build(query->defs, &sites,
                           (struct cs_site_tree_options){by, order, callers, most}, &tree);
        cs_site_tree_report(request->out, query, &sites, &tree);
        cs_site_tree_free(&tree);
    }
    cs_sites_free(&sites);
    return status;
}

const struct cs_command cs_command_sites = {
    .name = "sites",
    .usage = "TRACE",
    .summary = "list time, waiting and bytes by call site",
    .details =
        "The default is a row for each stack; in text, for a trace with callers, a tree by line.",
    .least_words = 1,
    .most_words = 1,
    .options = {options, cs_filter_options, cs_json_options, cs_csv_options},
    .table = "sites",
    .run = cs_run_report,
    .report = report,
};
