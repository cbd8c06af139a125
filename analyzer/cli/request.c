#include "analyzer/cli/request.h"

#include "analyzer/base/xalloc.h"

const struct cs_option cs_filter_options[] = {
    {"op", 0, "LIST", "only these operations, as alltoallv,allreduce"},
    {"comm", 0, "LIST", "only these communicators, by id or name"},
    {"calls", 0, "RANGES", "only calls with these numbers, as 0-99,500"},
    {"time", 0, "FROM-TO", "only calls that overlap these seconds of the trace, as 1.5-2 or 10-"},
    {"rank", 0, "RANGES", "only calls of these world ranks"},
    {"site", 0, "SITE", "only calls from this site: its number, or part of its name"},
    {"pattern", 0, "LIST", "only calls of these patterns or classes, as p3fa91b02 or 'N->M'"},
    {0},
};

struct cs_filter_texts cs_args_filter(const struct cs_args *args)
{
    return (struct cs_filter_texts){
        .op = cs_args_text(args, "op"),
        .comm = cs_args_text(args, "comm"),
        .calls = cs_args_text(args, "calls"),
        .time = cs_args_text(args, "time"),
        .rank = cs_args_text(args, "rank"),
        .site = cs_args_text(args, "site"),
        .pattern = cs_args_text(args, "pattern"),
    };
}

struct attempt {
    cs_reporter *report;
    const struct cs_args *args;
    struct cs_out *out;
    bool repeated;
};

static int attempt_report(struct cs_index *index, void *data, struct cs_error *err)
{
    struct attempt *attempt = data;
    /* Output that has been printed cannot be taken back, so the first attempt's error stands. */
    if (attempt->repeated && !cs_out_restart(attempt->out))
        return -1;
    attempt->repeated = true;
    struct cs_filter filter;
    const struct cs_filter_texts texts = cs_args_filter(attempt->args);
    const struct cs_query query = {index, index->defs, &filter};
    int status = cs_filter_parse(&filter, &texts, index->defs, err);
    if (status == 0)
        status = attempt->report(&(struct cs_request){&query, attempt->args, attempt->out}, err);
    cs_filter_free(&filter);
    return status;
}

int cs_index_report(struct cs_index **index, cs_reporter *report, const struct cs_args *args,
                    struct cs_out *out, struct cs_error *err)
{
    struct attempt attempt = {report, args, out, false};
    const int status = cs_index_run(&CS_TEAM_ALONE, index, attempt_report, &attempt, err);
    if (status < 0)
        cs_out_restart(out);
    return status;
}

static int stop_at_first(void *found, CS_UNUSED struct cs_page *page,
                         CS_UNUSED struct cs_error *err)
{
    return *(bool *)found = true;
}

int cs_request_filter(const struct cs_request *request, const char *id, struct cs_filter *filter,
                      struct cs_error *err)
{
    const struct cs_query *query = request->query;
    *filter = (struct cs_filter){0};
    for (const struct cs_option *option = cs_filter_options; option->name; option++)
        if (strcmp(option->name, "rank") != 0 && cs_args_text(request->args, option->name))
            return cs_fail_usage(err, "give either a call or --%s", option->name);
    bool found = false;
    if (cs_filter_parse_id(filter, id, query->defs, err) < 0 ||
        cs_index_scan(query->index, filter, CS_SHAPES_ONLY, stop_at_first, &found, err) < 0)
        return -1;
    if (!found)
        return cs_fail(err, "%s: the trace has no call %s; 'calls' lists them",
                       query->index->anchor.text, id);
    CS_EACH (range, query->filter->ranks)
        CS_ADD(filter->ranks, *range);
    return 0;
}

int cs_query_calls(const struct cs_request *request, cs_reporter *report, struct cs_error *err)
{
    if (request->args->words.count < 2)
        return report(request, err);
    struct cs_filter filter;
    const struct cs_query named = {request->query->index, request->query->defs, &filter};
    int status = cs_request_filter(request, request->args->words.at[1], &filter, err);
    if (status == 0)
        status = report(&(struct cs_request){&named, request->args, request->out}, err);
    cs_filter_free(&filter);
    return status;
}

static int run_report(const struct cs_job *job, enum cs_freshness freshness, struct cs_error *err)
{
    struct cs_index *index = cs_index_open(&job->team, job->args->words.at[0], freshness, err);
    const int status =
        !index           ? -1
        : job->team.rank ? 0
                         : cs_index_report(&index, job->command->report, job->args, job->out, err);
    cs_index_close(index);
    return status;
}

int cs_run_report(const struct cs_job *job, struct cs_error *err)
{
    return run_report(job, CS_REUSE, err);
}

int cs_run_fresh_report(const struct cs_job *job, struct cs_error *err)
{
    return run_report(job, CS_REBUILD, err);
}
