/* The page's question "lanes": a window of the ranks' timeline. */
#include "analyzer/report/lanes.h"
#include "analyzer/web/answer.h"

static const struct cs_option options[] = {
    {"from", 0, "NS", "the window's start"},
    {"to", 0, "NS", "the window's end"},
    {"top", 0, "RANK", "the first rank"},
    {"height", 0, "N", "how many ranks (default: all)"},
    {0},
};

static int report(const struct cs_request *request, struct cs_error *err)
{
    const struct cs_args *args = request->args;
    const struct cs_lanes_window whole = cs_lanes_whole_run(request->query->defs);
    struct cs_lanes_window window = {.height = whole.height};
    if (cs_args_number(args, "from", 0, whole.to - 1, &window.from, err) < 0 ||
        cs_args_number(args, "to", window.from + 1, INT64_MAX, &window.to, err) < 0 ||
        cs_args_number(args, "top", 0, whole.height - 1, &window.top, err) < 0 ||
        cs_args_number(args, "height", 1, whole.height, &window.height, err) < 0)
        return -1;
    struct cs_lanes lanes;
    const int status = cs_lanes_analyze(request->query, window, &lanes, err);
    if (status == 0)
        cs_lanes_report(request->out, &lanes);
    cs_lanes_free(&lanes);
    return status;
}

const struct cs_command cs_web_lanes = {
    .name = "lanes",
    .least_words = 1,
    .most_words = 1,
    .options = {options, cs_filter_options},
    .report = report,
};
