/* collscope tune: measures Open MPI's collective algorithms and writes a rules file. */
#include "analyzer/report/tune.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/command.h"
#include "analyzer/cli/outputs.h"
#include "analyzer/tuner/decide.h"
#include "analyzer/tuner/figures.h"
#include "analyzer/tuner/traced.h"
#include "analyzer/tuner/verify.h"
#include "formats/base/file.h"

static const struct cs_option options[] = {
    {"output", 'o', "FILE", "write the rules here"},
    {"format", 0, "NAME", "classic, or json for Open MPI 6 (default: the library's)"},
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
        return REFUSE("--verify", "output", "format", "list", "skip", "raw", "from", "plots");
    if (cs_args_text(args, "list"))
        return REFUSE("--list", "output", "format", "raw", "from", "plots");
    if (cs_args_text(args, "from") && REFUSE("--from", "sizes") < 0)
        return -1;
    if (!cs_args_text(args, "output") && !cs_args_text(args, "raw"))
        return cs_fail_usage(err, "name the rules file: mpirun -n N collscope tune -o FILE");
    return 0;
}

static int write_rules(const char *path, const struct cs_rules *rules, enum cs_rules_format format,
                       struct cs_error *err)
{
    struct cs_buf text = {0};
    cs_rules_print(rules, format, &text);
    cs_xalloc_check(!text.failed);
    const int status = cs_write_file(path, text.at, text.count, err);
    cs_buf_free(&text);
    return status;
}

/* Decides, and writes the rules, the report and the plots. Only rank 0 calls this. */
static int conclude(const struct cs_job *job, const struct cs_tune_settings *settings,
                    struct cs_measurements *measurements, struct cs_error *err)
{
    const char *path = cs_args_text(job->args, "output"), *plots = cs_args_text(job->args, "plots");
    struct cs_results results;
    struct cs_decision decision = {0};
    int status = cs_results_build(&results, measurements, err);
    if (status == 0)
        decision = cs_decide(&results, settings->promises);
    if (status == 0 && path)
        status = write_rules(path, &decision.rules, settings->format, err);
    if (status == 0)
        cs_decision_report(job->out, &results, &decision, path, settings->detail);
    if (status == 0 && plots)
        status = cs_figures_write(&results, plots, err);
    cs_rules_free(&decision.rules);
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
static int open_raw(const char *rules, const char *raw, uint64_t plan, struct cs_tune_log *record,
                    struct cs_error *err)
{
    struct cs_draft trial;
    if (refuse_same(rules, raw, err) < 0 || (rules && cs_draft_open(&trial, rules, err) < 0))
        return -1;
    if (rules)
        cs_draft_close(&trial, -1, err);
    return cs_tune_log_open(record, raw, plan, err);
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
    if (!measure->coverage.measured)
        return cs_fail(err, "nothing was measured: raise --memory or lower --sizes");
    cs_coverage_report(job->out, raw.text, &measure->coverage);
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
    struct cs_traced_calls counts;
    if (status == 0 && trace)
        status = cs_traced_workload(trace, settings, &pool, &workload, &counts, err);
    if (status == 0 && trace)
        cs_traced_calls_report(job->out, &counts, workload.known);
    settings->promises = cs_promises_join(settings->promises, workload.known);
    for (uint32_t ranks = 2; status == 0 && !trace && ranks <= pool.size; ranks++)
        if (cs_tune_settings_want(settings, ranks, pool.size))
            cs_tune_settings_sweep(settings, ranks, &workload);
    if (status == 0)
        status = measure_and_conclude(job, settings, &measure, &workload, err);
    cs_workload_free(&workload);
    cs_tune_log_free(&measure.record);
    cs_rank_pool_close(&pool);
    return status;
}

static int verify(const struct cs_job *job, const struct cs_tune_settings *settings,
                  const struct cs_library *library, struct cs_error *err)
{
    struct cs_verification verification;
    const int status = cs_verify(&job->team, settings, library, cs_args_text(job->args, "verify"),
                                 &verification, err);
    cs_verification_report(job->out, &verification, settings->detail);
    cs_verification_free(&verification);
    return status;
}

static void list(const struct cs_job *job, const struct cs_tune_settings *settings,
                 const struct cs_library *library)
{
    struct cs_algorithms algorithms = cs_safety_list(library, settings->ops, settings->promises);
    cs_algorithms_report(job->out, &algorithms);
    free(algorithms.at);
}

static int use_library(const struct cs_job *job, struct cs_tune_settings *settings,
                       struct cs_error *err)
{
    struct cs_library library;
    int status = cs_team_agree(&job->team, cs_library_open(&library, err), err);
    if (status == 0 && cs_args_text(job->args, "verify"))
        status = verify(job, settings, &library, err);
    else if (status == 0 && cs_args_text(job->args, "list"))
        list(job, settings, &library);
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
