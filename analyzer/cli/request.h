/* The request that a command gets when it answers from the index, and the ways to run it. */
#ifndef CS_REQUEST_H
#define CS_REQUEST_H

#include "analyzer/cli/command.h"
#include "analyzer/query/index.h"

/* The options that choose calls: --op, --comm, --calls, --time, --rank, --site and --pattern. */
extern const struct cs_option cs_filter_options[];

/* Returns the values of those options. They are borrowed from `args`. */
struct cs_filter_texts cs_args_filter(const struct cs_args *args);

/* A request owns nothing. The query's filter comes from `args`. */
struct cs_request {
    const struct cs_query *query;
    const struct cs_args *args;
    struct cs_out *out;
};

typedef int cs_reporter(const struct cs_request *request, struct cs_error *err);

/* Runs a report under the filter that `args` give, through cs_index_run(), which may replace
 * *index. After a failure, output that has not yet been printed is dropped. Not collective. */
int cs_index_report(struct cs_index **index, cs_reporter *report, const struct cs_args *args,
                    struct cs_out *out, struct cs_error *err);

/* Sets `filter` to the calls that `id` names, such as world:alltoallv:0-99, with the ranks of the
 * request's --rank. It fails if there is no such call, or if another filter option was given. The
 * caller frees the filter, also after a failure. */
int cs_request_filter(const struct cs_request *request, const char *id, struct cs_filter *filter,
                      struct cs_error *err);

/* Runs a report on the calls that the second word names, or without one on the request's own. */
int cs_query_calls(const struct cs_request *request, cs_reporter *report, struct cs_error *err);

/* The `run` of a command that has a `report`; the trace is its first word. Collective. */
int cs_run_report(const struct cs_job *job, struct cs_error *err);

/* The same, but it builds the index anew first. */
int cs_run_fresh_report(const struct cs_job *job, struct cs_error *err);

#endif
