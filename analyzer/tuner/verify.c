#include "analyzer/tuner/verify.h"

#include "analyzer/cli/need.h"
#include "analyzer/tuner/proof.h"
#include "analyzer/tuner/report.h"
#include "formats/base/file.h"
#include "formats/base/hash.h"

enum { MOST_FILE_BYTES = 16 << 20 };

struct rules_file {
    const char *path;
    struct cs_buf text;
    struct cs_rules rules;
    struct cs_remarks remarks;
    bool whole; /* it was read to its end */
};

static int rules_file_read(struct rules_file *rules_file, struct cs_error *err)
{
    if (cs_read_file(rules_file->path, MOST_FILE_BYTES, &rules_file->text, err) < 0)
        return -1;
    rules_file->whole = cs_rules_parse(&rules_file->rules, &rules_file->text, &rules_file->remarks);
    return 0;
}

static void rules_file_free(struct rules_file *rules_file)
{
    cs_buf_free(&rules_file->text);
    cs_rules_free(&rules_file->rules);
}

static int check_same_everywhere(const struct cs_team *team, const struct rules_file *rules_file,
                                 struct cs_error *err)
{
    const uint64_t own = cs_hash(rules_file->text.at, rules_file->text.count, 0);
    uint64_t first = own;
    cs_team_copy(team, &first, sizeof first);
    return cs_team_agree(team,
                         own == first ? 0
                                      : cs_fail(err, "%s: rank %u reads other rules than rank 0",
                                                rules_file->path, team->rank),
                         err);
}

static int by_line(const void *left, const void *right)
{
    const struct cs_remark *a = left, *b = right;
    return a->line != b->line ? CS_ORDER(a->line, b->line) : strcmp(a->text, b->text);
}

static int lint(struct cs_out *out, struct rules_file *rules_file, const struct cs_library *library,
                struct cs_promises promises, struct cs_error *err)
{
    struct cs_remarks *remarks = &rules_file->remarks;
    if (rules_file->whole)
        cs_safety_lint(&rules_file->rules, library, promises, remarks);
    qsort(remarks->at, remarks->count, sizeof *remarks->at, by_line);
    cs_out_field(out, "faults", "faults", cs_count(remarks->faults));
    cs_out_table(out, "remarks", "", "line:line|kind:kind|text:remark");
    for (const struct cs_remark *at = remarks->at; at < remarks->at + remarks->count; at++)
        CS_ROW(out, cs_id(at->line), cs_text(at->fault ? "fault" : "warning"), cs_text(at->text));
    cs_out_table_end(out);
    if (remarks->faults)
        return cs_fail(err, "%s: %zu fault%s", rules_file->path, remarks->faults,
                       remarks->faults == 1 ? "" : "s");
    return 0;
}

/* Adds a case for each rule that the sweep's sizes miss. */
static void cover_block(const struct cs_tune_settings *settings, const struct cs_rules *rules,
                        const struct cs_rules_block *block, uint32_t ranks,
                        struct cs_workload *workload)
{
    const uint64_t step = cs_tuned_key(block->op, ranks, CS_ELEMENT, CS_ELEMENT);
    for (size_t i = 0; step && i < block->count; i++) {
        const struct cs_rule *rule = &rules->rules.at[block->first + i];
        const uint64_t bytes = CS_MAX((rule->from + step - 1) / step, 1) * CS_ELEMENT;
        bool covered = !rule->choice.algorithm || bytes > settings->memory;
        CS_EACH (size, settings->sizes)
            covered |= cs_rules_find(rules, block->op, ranks,
                                     cs_tuned_key(block->op, ranks, *size, CS_ELEMENT)) == rule;
        if (!covered)
            cs_workload_add(workload, (struct cs_case){block->op, ranks, .bytes = bytes});
    }
}

/* Collectives call each other, so all are checked at each size that has rules. */
static void plan(const struct cs_tune_settings *settings, const struct cs_rules *rules,
                 uint32_t pool_size, struct cs_workload *workload)
{
    bool *ruled = CS_NEW(bool, pool_size + 1);
    CS_EACH (block, rules->blocks)
        for (size_t i = 0; i < block->count && block->ranks <= pool_size; i++)
            ruled[CS_MAX(block->ranks, 2)] |=
                rules->rules.at[block->first + i].choice.algorithm != 0;
    for (uint32_t ranks = 2; ranks <= pool_size; ranks++) {
        if (!cs_tune_settings_want(settings, ranks, pool_size) &&
            (settings->ranks.count || !ruled[ranks]))
            continue;
        cs_tune_settings_sweep(settings, ranks, workload);
        for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++) {
            const struct cs_rules_block *block = cs_rules_block_for(rules, op, ranks);
            if (block && settings->ops[op])
                cover_block(settings, rules, block, ranks, workload);
        }
    }
    free(ruled);
}

static int report_gain(struct cs_out *out, const struct cs_tune_settings *settings,
                       struct cs_measuring *measure, const char *path, struct cs_error *err)
{
    struct cs_rank_pool *pool = measure->pool;
    const char *other =
        pool->library->other_components[cs_rank_pool_subset(pool, pool->size)->hosts > 1];
    struct cs_results results;
    int status = cs_results_build(&results, &measure->record.measurements, err);
    CS_EACH (point, results.points)
        CS_EACH (entry, point->entries)
            if (entry->rounds && entry->choice.algorithm &&
                entry->choice.algorithm != CS_OTHER_COMPONENT)
                point->chosen = entry;
    cs_report_results(out, &results, settings->promises, settings->detail);
    const size_t failures = cs_report_failures(out, &results);
    cs_out_gap(out);
    cs_report_coverage(out, measure);
    cs_out_field(out, "results_right", "results right",
                 cs_if(failures || measure->ruled, cs_flag(!failures)));
    if (!failures && !measure->ruled)
        cs_out_say(out, "No result was checked under a rule: none applies to this job's ranks, "
                        "--op and --memory.");
    if (status == 0 && failures)
        status = cs_fail(err, "%zu of the checked calls failed", failures);
    if (status == 0)
        cs_report_job_line(out, &results, path, other);
    cs_results_free(&results);
    return status;
}

static int run_rules(const struct cs_job *job, const struct cs_tune_settings *settings,
                     const struct cs_library *library, struct rules_file *rules_file,
                     struct cs_error *err)
{
    struct cs_rank_pool pool;
    struct cs_measuring measure;
    struct cs_workload workload = {0};
    int status = cs_tune_settings_apply(settings, library, &job->team, &pool, &measure, err);
    measure.rules = &rules_file->rules;
    measure.ordered = !settings->promises.commutative;
    if (status == 0)
        status = cs_proof_run(&measure, cs_buf_text(&rules_file->text), job->out, err);
    if (status == 0)
        status = cs_team_agree(&job->team, cs_library_load(rules_file->path, err), err);
    if (status == 0) {
        plan(settings, &rules_file->rules, pool.size, &workload);
        cs_measure_run(&measure, &workload);
        status = report_gain(job->out, settings, &measure, rules_file->path, err);
    }
    cs_workload_free(&workload);
    cs_record_free(&measure.record);
    cs_rank_pool_close(&pool);
    return status < 0 && !err->usage ? cs_fail_in(err, "%s", rules_file->path) : status;
}

int cs_verify_run(const struct cs_job *job, const struct cs_tune_settings *settings,
                  const struct cs_library *library, const char *path, struct cs_error *err)
{
    const struct cs_team *team = &job->team;
    struct rules_file rules_file = {.path = path};
    int status = -1;
    if (cs_team_agree(team, rules_file_read(&rules_file, err), err) == 0 &&
        check_same_everywhere(team, &rules_file, err) == 0)
        status = lint(job->out, &rules_file, library, settings->promises, err);
    if (status == 0)
        cs_out_gap(job->out);
    if (status == 0 && team->size == 1) {
        cs_out_say(job->out, "The file was only read. Under a launcher it is also run and timed.");
    } else if (status == 0) {
        status = run_rules(job, settings, library, &rules_file, err);
    }
    rules_file_free(&rules_file);
    return status;
}
