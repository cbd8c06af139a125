/* `collscope check`: reads the whole archive strictly, then checks its calls. */
#include "analyzer/report/check.h"
#include "analyzer/cli/command.h"

static const struct cs_option options[] = {
    {"against", 0, "TRACE", "also name the first call and block in which this other run differs"},
    {0},
};

static int check_calls(struct cs_index *index, struct cs_index *other, struct cs_check *check,
                       struct cs_out *out, struct cs_error *err)
{
    if (cs_check_analyze(index, check, err) < 0 ||
        (other && cs_check_against(index, other, check, err) < 0))
        return -1;
    cs_check_report(out, index->defs, check);
    return cs_check_fail(check, index->anchor.text, err);
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    const char *against = cs_args_text(job->args, "against");
    struct cs_index *index = cs_index_open(&job->team, job->args->words.at[0], CS_STRICT, err);
    struct cs_index *other =
        index && against ? cs_index_open(&job->team, against, CS_REUSE, err) : NULL;
    struct cs_check check = {0};
    int status = index && (other || !against) ? 0 : -1;
    if (status == 0 && job->team.rank == 0)
        status = check_calls(index, other, &check, job->out, err);
    if (status < 0 && !check.fault_count)
        cs_check_add(&check, &(struct cs_fault){CS_FAULT_ARCHIVE, .text = err->text});
    cs_check_report_faults(job->out, &check);
    cs_check_free(&check);
    cs_index_close(other);
    cs_index_close(index);
    return status;
}

const struct cs_command cs_command_check = {
    .name = "check",
    .usage = "TRACE",
    .summary = "validate a trace; exit status 1 if it has a fault",
    .details = "It checks files, references, nesting and event counts, that members agree on each\n"
               "call, and that what is sent is what is received.",
    .least_words = 1,
    .most_words = 1,
    .options = {options, cs_json_options, cs_csv_options},
    .table = "faults",
    .run = run,
};
