/* collscope tune: measures Open MPI's collective algorithms and writes a rules file. */
#include "analyzer/cli/outputs.h"
#include "analyzer/plots/latency.h"
#include "analyzer/tuner/decide.h"
#include "analyzer/tuner/report.h"
#include "analyzer/tuner/traced.h"
#include "analyzer/tuner/verify.h"
#include "formats/base/file.h"

static const struct cs_option options[] = {
    {"output", 'o', "FILE", "write the rules here"},
    {"from", 0, "TRACE", "tune only what this traced application does"},
    {"verify", 0, "FILE", "check a rules file; under a launcher also run and time it"},
    {"list", 0, NULL, "list the library's algorithms"},
    {"op", 0, "LIST", "collectives, such as allreduce,bcast (default: all 14)"},
    {"sizes", 0, "LIST", "bytes for each peer; a range doubles (default: 4-4M)"},
    {"ranks", 0, "LIST", "communicator sizes, such as 2,16,64 (default: the job's)"},
    {"per-host", 0, "N", "use N ranks of each host; 1 tunes the network alone"},
    {"skip", 0, "LIST", "algorithms to leave out, as NAME or OP:NAME"},
    {"time", 0, "SECONDS", "measure for at most this long (default: 60)"},
    {"timeout", 0, "SECONDS", "a call that takes this long has hung (default: 10)"},
    {"memory", 0, "SIZE", "most buffer space on a rank (default: 256M)"},
    {"raw", 0, "FILE", "save the measurements here (default: the rules' name + .csv)"},
    {"commutative", 0, NULL, "the application's reduction operations all commute"},
    {"valid-types", 0, NULL, "its ignored send types are MPI_DATATYPE_NULL or real types"},
    {"regular", 0, NULL, "its calls mix no datatypes, and fill in ignored arguments"},
    {"detail", 0, NULL, "also print every candidate"},
    {"plots", 0, "DIR", "draw each collective's latencies here"},
    {0},
};

static int refuse_with(const struct cs_args *args, const char *mode, const char *const *names,
                       struct cs_error *err)
{
    for (; *names; names++)
        if (cs_args_text(args, *names))
            return cs_fail_usage(err, "--%s does not go with %s", *names, mode);
    return 0;
}

#define REFUSE(mode, ...) refuse_with(args, mode, (const char *const[]){__VA_ARGS__, NULL}, err)

static int prepare(const struct cs_args *args, struct cs_error *err)
{
    if (args->words.count)
        return REFUSE("saved measurements", "verify", "list", "op", "sizes", "ranks", "per-host",
                      "skip", "time", "timeout", "memory", "raw", "from");
    if (cs_library_prepare(err) < 0)
        return -1;
    if (cs_args_text(args, "verify"))
        return REFUSE("--verify", "output", "list", "skip", "raw", "from", "plots");
    if (cs_args_text(args, "list"))
        return REFUSE("--list", "output", "raw", "from", "plots");
    if (cs_args_text(args, "from") && REFUSE("--from", "sizes") < 0)
        return -1;
    if (!cs_args_text(args, "output") && !cs_args_text(args, "raw"))
        return cs_fail_usage(err, "name the rules file: mpirun -n N collscope tune -o FILE");
    return 0;
}

static void list_algorithms(struct cs_out *out, const struct cs_tune_settings *settings,
                            const struct cs_library *library)
{
    cs_out_table(out, "algorithms", "", "collective:collective|algorithm:id|name:name|needs:needs");
    for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++) {
        for (size_t i = 0; settings->ops[op] && i < library->algorithms[op].count; i++) {
            const struct cs_choice *choice = &library->algorithms[op].at[i];
            CS_ROW(out, cs_text(cs_tuned[op].name), cs_id(choice->algorithm), cs_text(choice->name),
                   cs_text(cs_safety_needs(op, choice, settings->promises)));
        }
    }
    cs_out_table_end(out);
}

static int write_rules(const char *path, const struct cs_rules *rules, struct cs_promises promises,
                       struct cs_error *err)
{
    struct cs_buf text = {0};
    cs_buf_printf(&text, "# Rules for Open MPI's tuned collectives, from collscope tune.\n");
    if (promises.commutative)
        cs_buf_printf(&text, "# Only for programs whose reductions commute (--commutative).\n");
    if (promises.regular)
        cs_buf_printf(&text, "# Only for programs with plain, complete arguments (--regular).\n");
    else if (promises.valid_types)
        cs_buf_printf(&text,
                      "# Only for programs whose ignored send types are valid (--valid-types).\n");
    cs_rules_print(rules, &text);
    const int status =
        text.failed ? cs_fail_memory(err) : cs_write_file(path, text.at, text.count, err);
    cs_buf_free(&text);
    return status;
}

static void report_rules(struct cs_out *out, const struct cs_results *results,
                         const struct cs_rules *rules, const char *path)
{
    size_t count = 0;
    CS_EACH (rule, rules->rules)
        count += rule->choice.algorithm != 0;
    cs_out_gap(out);
    cs_out_field(out, "rules", "rules", cs_count(count));
    cs_report_saving(out, results);
    if (!count)
        cs_out_say(out, "No safe algorithm beat the built-in choice by more than the noise.");
    else if (path)
        cs_report_job_line(out, results, path, "");
}

/* The deciding step, on rank 0. */
static int conclude(const struct cs_job *job, const struct cs_tune_settings *settings,
                    struct cs_measurements *measurements, struct cs_error *err)
{
    const char *path = cs_args_text(job->args, "output");
    struct cs_results results;
    struct cs_rules rules = {0}, possible = {0};
    int status = cs_results_build(&results, measurements, err);
    if (status == 0 && !settings->promises.valid_types)
        cs_decide(&results, (struct cs_promises){.valid_types = true}, &possible);
    if (status == 0)
        cs_decide(&results, settings->promises, &rules);
    if (status == 0 && path)
        status = write_rules(path, &rules, settings->promises, err);
    if (status == 0) {
        cs_report_results(job->out, &results, settings->promises, settings->detail);
        cs_report_failures(job->out, &results);
        cs_report_undecided(job->out, &results);
        cs_report_withheld(job->out, &possible);
        report_rules(job->out, &results, &rules, path);
    }
    if (status == 0 && cs_args_text(job->args, "plots"))
        status = cs_plot_latencies(&results, cs_args_text(job->args, "plots"), err);
    cs_rules_free(&rules);
    cs_rules_free(&possible);
    cs_results_free(&results);
    return status;
}

static int refuse_same(const char *rules, const char *raw, struct cs_error *err)
{
    if (rules && strcmp(cs_path_resolved(rules).text, cs_path_resolved(raw).text) == 0)
        return cs_fail_usage(err, "%s: the rules would overwrite the measurements", raw);
    return cs_output_check(raw, err);
}

static int read_raw(const char *rules, const char *raw, struct cs_measurements *measurements,
                    struct cs_error *err)
{
    const size_t before = measurements->count;
    if (refuse_same(rules, raw, err) < 0 || cs_measurements_read(measurements, raw, err) < 0)
        return -1;
    return measurements->count > before ? 0 : cs_fail(err, "%s: holds no measurements", raw);
}

static int combine(const struct cs_job *job, const struct cs_tune_settings *settings,
                   struct cs_error *err)
{
    struct cs_measurements measurements = {0};
    int status = 0;
    CS_EACH (path, job->args->words)
        if (status == 0)
            status = read_raw(cs_args_text(job->args, "output"), *path, &measurements, err);
    if (status == 0)
        status = conclude(job, settings, &measurements, err);
    free(measurements.at);
    return status;
}

/* Finds out now, not after the measuring, whether both files can be written. */
static int open_raw(const char *rules, const char *raw, uint64_t plan, struct cs_record *record,
                    struct cs_error *err)
{
    struct cs_draft trial;
    if (refuse_same(rules, raw, err) < 0 || (rules && cs_draft_open(&trial, rules, err) < 0))
        return -1;
    if (rules)
        cs_draft_close(&trial, -1, err);
    return cs_record_open(record, raw, plan, err);
}

static int measure_and_conclude(const struct cs_job *job, const struct cs_tune_settings *settings,
                                struct cs_measuring *measure, struct cs_workload *workload,
                                struct cs_error *err)
{
    const char *rules = cs_args_text(job->args, "output"), *given = cs_args_text(job->args, "raw");
    const struct cs_path raw = given ? cs_path("%s", given) : cs_path("%s.csv", rules);
    const int status =
        job->team.rank
            ? 0
            : open_raw(rules, raw.text, cs_measure_plan(measure, workload), &measure->record, err);
    if (cs_team_agree(&job->team, status, err) < 0)
        return -1;
    cs_measure_run(measure, workload);
    if (job->team.rank)
        return 0;
    if (cs_checkpoint_close(&measure->record.checkpoint, err) < 0)
        return -1;
    if (!measure->measured)
        return cs_fail(err, "nothing was measured: raise --memory or lower --sizes");
    cs_out_field(job->out, "raw", "measurements", cs_text(raw.text));
    cs_report_coverage(job->out, measure);
    return conclude(job, settings, &measure->record.measurements, err);
}

static int tune(const struct cs_job *job, struct cs_tune_settings *settings,
                const struct cs_library *library, struct cs_error *err)
{
    if (job->team.size < 2)
        return cs_fail_usage(err, "measuring needs 2 or more ranks: "
                                  "mpirun -n N collscope tune -o FILE");
    struct cs_rank_pool pool;
    struct cs_measuring measure;
    struct cs_workload workload = {0};
    int status = cs_tune_settings_apply(settings, library, &job->team, &pool, &measure, err);
    const char *trace = cs_args_text(job->args, "from");
    if (status == 0 && trace)
        status = cs_traced_workload(trace, settings, &pool, &workload, job->out, err);
    settings->promises.commutative |= workload.known.commutative;
    settings->promises.valid_types |= workload.known.valid_types;
    for (uint32_t ranks = 2; status == 0 && !trace && ranks <= pool.size; ranks++)
        if (cs_tune_settings_want(settings, ranks, pool.size))
            cs_tune_settings_sweep(settings, ranks, &workload);
    if (status == 0)
        status = measure_and_conclude(job, settings, &measure, &workload, err);
    cs_workload_free(&workload);
    cs_record_free(&measure.record);
    cs_rank_pool_close(&pool);
    return status;
}

static int use_library(const struct cs_job *job, struct cs_tune_settings *settings,
                       struct cs_error *err)
{
    const char *verify = cs_args_text(job->args, "verify");
    struct cs_library library;
    int status = cs_team_agree(&job->team, cs_library_open(&library, err), err);
    if (status == 0 && verify)
        status = cs_verify_run(job, settings, &library, verify, err);
    else if (status == 0 && cs_args_text(job->args, "list"))
        list_algorithms(job->out, settings, &library);
    else if (status == 0)
        status = tune(job, settings, &library, err);
    cs_library_close();
    return status;
}

static int run(const struct cs_job *job, struct cs_error *err)
{
    struct cs_tune_settings settings;
    int status = cs_tune_settings_read(&settings, job->args, err);
    if (status == 0 && !job->args->words.count)
        status = use_library(job, &settings, err);
    else if (status == 0 && job->team.rank == 0)
        status = combine(job, &settings, err);
    cs_tune_settings_free(&settings);
    return status;
}

const struct cs_command cs_command_tune = {
    .name = "tune",
    .usage = "[MEASUREMENTS.csv...]",
    .summary = "find Open MPI's fastest collective algorithms and write a rules file",
    .details = "  mpirun -n N collscope tune -o FILE                measure, and write rules\n"
               "  mpirun -n N collscope tune --from TRACE -o FILE   the same for one application\n"
               "  mpirun -n N collscope tune --verify FILE          prove that they work\n"
               "  collscope tune -o FILE A.csv B.csv                decide from saved measurements",
    .most_words = SIZE_MAX,
    .options = {options, cs_json_options, cs_csv_options},
    .prepare = prepare,
    .run = run,
};
