/* `collscope check`: reads the whole archive strictly, then checks its calls. */
#include "analyzer/analysis/ending.h"
#include "analyzer/analysis/verify.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_FAULTS = 20 };

static const struct cs_option options[] = {
    {"against", 0, "TRACE", "also name the first call and block in which this other run differs"},
    {0},
};

static void write_faults(struct cs_out *out, const struct cs_verdict *verdict)
{
    cs_out_field(out, "ok", NULL, cs_flag(!verdict->fault_count));
    cs_out_field(out, "fault_count", NULL, cs_count(verdict->fault_count));
    const bool csv = out->format == CS_CSV;
    if (csv)
        cs_out_table(out, "faults", NULL, "fault");
    else
        cs_out_array(out, "faults");
    struct cs_cursor in = cs_cursor_of(&verdict->faults);
    for (size_t i = 0; cs_left(&in); i++) {
        const char *fault = cs_get_text(&in);
        if (csv)
            CS_ROW(out, cs_text(fault));
        cs_out_field(out, NULL, NULL, cs_text(fault));
        if (i && i < TEXT_FAULTS) /* the first is the command's error */
            cs_out_say(out, "%s", fault);
    }
    (csv ? cs_out_table_end : cs_out_close)(out);
    cs_more_note(out, verdict->fault_count, TEXT_FAULTS, "fault",
                 "--json, which lists the first 100");
}

static void write_verdict(struct cs_out *out, const struct cs_index *index, bool compared,
                          const struct cs_verdict *verdict)
{
    const bool complete = cs_defs_complete(index->defs);
    cs_completeness_out(index->defs, out);
    cs_out_field(out, "calls", NULL, cs_count(verdict->calls));
    cs_out_field(out, "partial_calls", NULL, cs_count(verdict->partial_calls));
    cs_out_field(out, "checksummed_calls", NULL, cs_count(verdict->checksummed_calls));
    if (!verdict->fault_count)
        cs_out_say(out, "OK: %s, %s%s.", cs_counted(index->defs->ranks.count, "rank").text,
                   cs_counted(verdict->calls, "collective").text,
                   complete ? "" : "; the trace is marked incomplete");
    cs_missed_note(index->defs, out);
    if (verdict->fault_count)
        return;
    if (verdict->partial_calls)
        cs_out_say(out, "Not recorded to the end on all members: %s.",
                   cs_counted(verdict->partial_calls, "call").text);
    if (verdict->checksummed_calls)
        cs_out_say(out, "In %s with checksums, every block arrived as it was sent.",
                   cs_counted(verdict->checksummed_calls, "call").text);
    if (compared)
        cs_out_say(out, "The two runs have the same calls and block sizes; contents were compared "
                        "where both have checksums.");
}

static int verify(struct cs_index *index, struct cs_index *other, struct cs_verdict *verdict,
                  struct cs_out *out, struct cs_error *err)
{
    if (cs_verify_calls(index, verdict, err) < 0 ||
        (other && cs_verify_against(index, other, verdict, err) < 0))
        return -1;
    write_verdict(out, index, other, verdict);
    if (verdict->fault_count > 1)
        return cs_fail(err, "%s: %s (and %s)", index->anchor.text, cs_buf_text(&verdict->faults),
                       cs_counted(verdict->fault_count - 1, "more fault").text);
    return verdict->fault_count
               ? cs_fail(err, "%s: %s", index->anchor.text, cs_buf_text(&verdict->faults))
               : 0;
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    const char *against = cs_args_text(job->args, "against");
    struct cs_index *index = cs_index_open(&job->team, job->args->words.at[0], CS_STRICT, err);
    struct cs_index *other =
        index && against ? cs_index_open(&job->team, against, CS_REUSE, err) : NULL;
    struct cs_verdict verdict = {0};
    int status = index && (other || !against) ? 0 : -1;
    if (status == 0 && job->team.rank == 0)
        status = verify(index, other, &verdict, job->out, err);
    if (status < 0 && !verdict.fault_count)
        cs_verdict_add(&verdict, "%s", err->text);
    write_faults(job->out, &verdict);
    cs_buf_free(&verdict.faults);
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
