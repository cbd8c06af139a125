/* The page's question "matrix": a window of one call's matrix. */
#include "analyzer/report/matrix.h"
#include "analyzer/web/answer.h"

static const struct cs_option options[] = {
    {"row", 0, "MEMBER", "the first sender"},
    {"column", 0, "MEMBER", "the first receiver"},
    {"span", 0, "N", "how many of each (default: all)"},
    {0},
};

static int report(const struct cs_request *request, struct cs_error *err)
{
    const struct cs_args *args = request->args;
    struct cs_matrix_square square = {.span = INT64_MAX};
    if (cs_args_number(args, "row", 0, INT64_MAX, &square.row, err) < 0 ||
        cs_args_number(args, "column", 0, INT64_MAX, &square.column, err) < 0 ||
        cs_args_number(args, "span", 1, INT64_MAX, &square.span, err) < 0)
        return -1;
    struct cs_matrix_window window;
    const int status =
        cs_matrix_window_analyze(request->query, args->words.at[1], square, &window, err);
    if (status == 0)
        cs_matrix_window_report(request->out, &window);
    cs_matrix_window_free(&window);
    return status;
}

const struct cs_command cs_web_matrix = {
    .name = "matrix",
    .least_words = 2,
    .most_words = 2,
    .options = {options},
    .report = report,
};
