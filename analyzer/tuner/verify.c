#include "analyzer/tuner/verify.h"

#include "analyzer/cli/need.h"
#include "analyzer/tuner/proof.h"
#include "analyzer/tuner/report.h"
#include "formats/base/file.h"
#include "formats/base/hash.h"

enum { MOST_FILE_BYTES = 16 << 20 };

struct subject {
    const char *path;
    struct cs_buf text;
    struct cs_rules rules;
    struct cs_remarks remarks;
    bool whole; /* it was read to its end */
};

static int subject_read(struct subject *subject, struct cs_error *err)
{
    if (cs_read_file(subject->path, MOST_FILE_BYTES, &subject->text, err) < 0)
        return -1;
    subject->whole = cs_rules_parse(&subject->rules, &subject->text, &subject->remarks);
    return 0;
}

static void subject_free(struct subject *subject)
{
    cs_buf_free(&subject->text);
    cs_rules_free(&subject->rules);
}

static int check_same_everywhere(const struct cs_team *team, const struct subject *subject,
                                 struct cs_error *err)
{
    const uint64_t own = cs_hash(subject->text.at, subject->text.count, 0);
    uint64_t first = own;
    cs_team_copy(team, &first, sizeof first);
    return cs_team_agree(team,
                         own == first ? 0
                                      : cs_fail(err, "%s: rank %u reads other rules than rank 0",
                                                subject->path, team->rank),
                         err);
}

static int by_line(const void *left, const void *right)
{
    const struct cs_remark *a = left, *b = right;
    return a->line != b->line ? CS_ORDER(a->line, b->line) : strcmp(a->text, b->text);
}

static int lint(struct cs_out *out, struct subject *subject, const struct cs_library *library,
                struct cs_promises promises, struct cs_error *err)
{
    struct cs_remarks *remarks = &subject->remarks;
    if (subject->whole)
        cs_safety_lint(&subject->rules, library, promises, remarks);
    qsort(remarks->at, remarks->count, sizeof *remarks->at, by_line);
    cs_out_field(out, "faults", "faults", cs_count(remarks->faults));
    cs_out_table(out, "remarks", "", "line:line|kind:kind|text:remark");
    for (const struct cs_remark *at = remarks->at; at < remarks->at + remarks->count; at++)
        CS_ROW(out, cs_id(at->line), cs_text(at->fault ? "fault" : "warning"), cs_text(at->text));
    cs_out_table_end(out);
    if (remarks->faults)
        return cs_fail(err, "%s: %zu fault%s", subject->path, remarks->faults,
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
                 uint32_t seats, struct cs_workload *workload)
{
    bool *ruled = CS_NEW(bool, seats + 1);
    CS_EACH (block, rules->blocks)
        for (size_t i = 0; i < block->count && block->ranks <= seats; i++)
            ruled[CS_MAX(block->ranks, 2)] |=
                rules->rules.at[block->first + i].choice.algorithm != 0;
    for (uint32_t ranks = 2; ranks <= seats; ranks++) {
        if (!cs_tune_settings_want(settings, ranks, seats) &&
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
    struct cs_arena *arena = measure->arena;
    const char *rival = arena->library->rivals[cs_arena_ring(arena, arena->seats)->hosts > 1];
    struct cs_results results;
    int status = cs_results_build(&results, &measure->record.samples, err);
    CS_EACH (point, results.points)
        CS_EACH (entry, point->entries)
            if (entry->rounds && entry->choice.algorithm && entry->choice.algorithm != CS_RIVAL)
                point->chosen = entry;
    cs_report_results(out, &results, settings->promises, settings->detail);
    const size_t failures = cs_report_failures(out, &results);
    cs_out_gap(out);
    cs_report_coverage(out, measure);
    cs_out_field(out, "results_right", "results right", cs_flag(!failures));
    if (status == 0 && failures)
        status = cs_fail(err, "%zu of the checked calls failed", failures);
    if (status == 0)
        cs_report_job_line(out, &results, path, rival);
    cs_results_free(&results);
    return status;
}

static int run_rules(const struct cs_job *job, const struct cs_tune_settings *settings,
                     const struct cs_library *library, struct subject *subject,
                     struct cs_error *err)
{
    struct cs_arena arena;
    struct cs_measuring measure;
    struct cs_workload workload = {0};
    int status = cs_tune_settings_apply(settings, library, &job->team, &arena, &measure, err);
    measure.rules = &subject->rules;
    measure.ordered = !settings->promises.commutative;
    if (status == 0)
        status = cs_proof_run(&measure, cs_buf_text(&subject->text), job->out, err);
    if (status == 0)
        status = cs_team_agree(&job->team, cs_library_load(subject->path, err), err);
    if (status == 0) {
        plan(settings, &subject->rules, arena.seats, &workload);
        cs_measure_run(&measure, &workload);
        status = report_gain(job->out, settings, &measure, subject->path, err);
    }
    cs_workload_free(&workload);
    cs_record_free(&measure.record);
    cs_arena_close(&arena);
    return status < 0 && !err->usage ? cs_fail_in(err, "%s", subject->path) : status;
}

int cs_verify_run(const struct cs_job *job, const struct cs_tune_settings *settings,
                  const struct cs_library *library, const char *path, struct cs_error *err)
{
    const struct cs_team *team = &job->team;
    struct subject subject = {.path = path};
    int status = -1;
    if (cs_team_agree(team, subject_read(&subject, err), err) == 0 &&
        check_same_everywhere(team, &subject, err) == 0)
        status = lint(job->out, &subject, library, settings->promises, err);
    if (status == 0 && team->size == 1) {
        cs_out_gap(job->out);
        cs_out_say(job->out, "The file was only read. Under a launcher it is also run and timed.");
    } else if (status == 0) {
        status = run_rules(job, settings, library, &subject, err);
    }
    subject_free(&subject);
    return status;
}
