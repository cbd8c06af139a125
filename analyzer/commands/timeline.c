/* `collscope timeline`: lists every recorded call in time order. */
#include "analyzer/report/timeline.h"
#include "analyzer/cli/request.h"

static const struct cs_option options[] = {{"limit", 'n', "N", "stop after N calls"}, {0}};

static int run(const struct cs_job *job, struct cs_error *err)
{
    uint64_t limit = UINT64_MAX;
    if (cs_args_number(job->args, "limit", 1, UINT64_MAX, &limit, err) < 0)
        return -1;
    const struct cs_filter_texts texts = cs_args_filter(job->args);
    struct cs_event_source source;
    struct cs_timeline *timeline = NULL;
    int status = cs_events_open(&job->team, job->args->words.at[0], &texts, &source, err);
    if (status == 0 && job->team.rank == 0 && !(timeline = cs_timeline_analyze(&source, err)))
        status = -1;
    /* The archive has been read, and a pager may keep the report waiting for long. */
    cs_events_let_go(&source);
    if (timeline)
        status = cs_timeline_report(job->out, &source, timeline, limit, err);
    cs_timeline_free(timeline);
    cs_events_close(&source);
    return status;
}

const struct cs_command cs_command_timeline = {
    .name = "timeline",
    .usage = "TRACE",
    .summary = "list every recorded MPI call of all ranks in time order",
    .least_words = 1,
    .most_words = 1,
    .options = {options, cs_filter_options, cs_json_options, cs_csv_options},
    .run = run,
};
