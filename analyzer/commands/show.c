/* `collscope show`: shows all that is known about one call. */
#include "analyzer/report/show.h"
#include "analyzer/cli/request.h"
#include "analyzer/report/names.h"

static const struct cs_option options[] = {
    {"rank", 0, "RANGES", "only these world ranks, with their counts and displacements"},
    {"no-matrix", 0, NULL, "leave the matrices out"},
    {0},
};

static int report(const struct cs_request *request, struct cs_error *err)
{
    const struct cs_query *query = request->query;
    struct cs_show show;
    int status = cs_show_analyze(query, request->args->words.at[1], &show, err);
    if (status == 0 && !show.members.count)
        status = cs_fail(err, "--rank: the call's communicator has only the ranks %s",
                         cs_comm_ranks_text(query->defs, show.page.entry->comm).text);
    if (status == 0)
        cs_show_report(request->out, query, &show, !cs_args_text(request->args, "no-matrix"));
    cs_show_free(&show);
    return status;
}

const struct cs_command cs_command_show = {
    .name = "show",
    .usage = "TRACE CALL",
    .summary = "show one call: its matrix, class, site and each rank's times",
    .least_words = 2,
    .most_words = 2,
    .options = {options, cs_json_options, cs_csv_options},
    .table = "ranks",
    .run = cs_run_report,
    .report = report,
};
