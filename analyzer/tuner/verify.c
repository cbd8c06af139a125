#include "analyzer/tuner/verify.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/file.h"
#include "formats/base/hash.h"

enum { MOST_FILE_BYTES = 16 << 20 };

static int check_same_everywhere(const struct cs_team *team, const struct cs_verification *v,
                                 struct cs_error *err)
{
    const uint64_t own = cs_hash(v->text.at, v->text.count, 0);
    uint64_t first = own;
    cs_team_copy(team, &first, sizeof first);
    const int status = own == first ? 0
                                    : cs_fail(err, "%s: rank %u reads other rules than rank 0",
                                              v->path, team->rank);
    return cs_team_agree(team, status, err);
}

static int by_line(const void *left, const void *right)
{
    const struct cs_remark *a = left, *b = right;
    return a->line != b->line ? CS_ORDER(a->line, b->line) : strcmp(a->text, b->text);
}

static int lint(struct cs_verification *v, const struct cs_library *library,
                struct cs_promises given, struct cs_error *err)
{
    struct cs_remarks *remarks = &v->remarks;
    const bool whole = cs_rules_parse(&v->rules, &v->text, remarks);
    v->promises = cs_promises_join(given, v->rules.promises);
    if (whole)
        cs_safety_lint(&v->rules, library, v->promises, remarks);
    qsort(remarks->at, remarks->count, sizeof *remarks->at, by_line);
    v->read = true;
    if (remarks->faults)
        return cs_fail(err, "%s: %zu fault%s", v->path, remarks->faults,
                       cs_plural(remarks->faults));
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
            covered |= cs_rules_find(rules, block,
                                     cs_tuned_key(block->op, ranks, *size, CS_ELEMENT)) == rule;
        if (!covered)
            cs_workload_add(workload, (struct cs_case){block->op, ranks, .bytes = bytes});
    }
}

/* Collective. Collectives call each other, so all are checked on each communicator size that has
 * rules. */
static void plan(const struct cs_tune_settings *settings, const struct cs_rules *rules,
                 struct cs_rank_pool *pool, struct cs_workload *workload)
{
    bool *ruled = CS_NEW(bool, pool->size + 1);
    CS_EACH (block, rules->blocks)
        for (size_t i = 0; i < block->count && block->ranks <= pool->size; i++)
            ruled[CS_MAX(block->ranks, 2)] |=
                rules->rules.at[block->first + i].choice.algorithm != 0;
    for (uint32_t ranks = 2; ranks <= pool->size; ranks++) {
        if (!cs_tune_settings_want(settings, ranks, pool->size) &&
            (settings->ranks.count || !ruled[ranks]))
            continue;
        cs_tune_settings_sweep(settings, ranks, workload);
        const uint32_t hosts = cs_rank_pool_subset(pool, ranks)->hosts;
        for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++) {
            const struct cs_rules_block *block = cs_rules_block_for(rules, op, ranks, hosts);
            if (block && settings->ops[op])
                cover_block(settings, rules, block, ranks, workload);
        }
    }
    free(ruled);
}

/* Each case has at most one candidate from the rules, which is marked as chosen. */
static int sum_up(struct cs_verification *v, struct cs_error *err)
{
    if (cs_results_build(&v->results, &v->measurements, err) < 0)
        return -1;
    cs_safety_mark(&v->results, v->promises);
    CS_EACH (point, v->results.points)
        CS_EACH (entry, point->entries)
            if (entry->rounds && entry->choice.algorithm &&
                entry->choice.algorithm != CS_OTHER_COMPONENT)
                point->chosen = entry;
    v->run = true;
    const size_t failures = v->results.failures;
    return failures ? cs_fail(err, "%zu of the checked calls failed", failures) : 0;
}

static int run_rules(const struct cs_team *world, const struct cs_tune_settings *settings,
                     const struct cs_library *library, struct cs_verification *v,
                     struct cs_error *err)
{
    struct cs_rank_pool pool;
    struct cs_measuring measure;
    struct cs_workload workload = {0};
    int status = cs_tune_settings_apply(settings, library, world, &pool, &measure, err);
    measure.rules = &v->rules;
    measure.ordered = !v->promises.commutative;
    if (status == 0)
        status = cs_proof_run(&measure, cs_buf_text(&v->text), &v->proofs, err);
    if (status == 0)
        status = cs_team_agree(world, cs_library_load(v->path, err), err);
    if (status == 0) {
        plan(settings, &v->rules, &pool, &workload);
        cs_measure_run(&measure, &workload);
        v->coverage = measure.coverage;
        v->measurements = measure.record.measurements;
        measure.record.measurements = (struct cs_measurements){0};
        cs_tune_log_free(&measure.record);
        v->other_component =
            library->other_components[cs_rank_pool_subset(&pool, pool.size)->hosts > 1];
        status = sum_up(v, err);
    }
    cs_workload_free(&workload);
    cs_rank_pool_close(&pool);
    return status < 0 && !err->usage ? cs_fail_in(err, "%s", v->path) : status;
}

int cs_verify(const struct cs_team *world, const struct cs_tune_settings *settings,
              const struct cs_library *library, const char *path,
              struct cs_verification *verification, struct cs_error *err)
{
    *verification = (struct cs_verification){.path = path, .launched = world->size > 1};
    const int status = cs_read_file(path, MOST_FILE_BYTES, &verification->text, err);
    if (cs_team_agree(world, status, err) < 0 ||
        check_same_everywhere(world, verification, err) < 0 ||
        lint(verification, library, settings->promises, err) < 0)
        return -1;
    return verification->launched ? run_rules(world, settings, library, verification, err) : 0;
}

void cs_verification_free(struct cs_verification *verification)
{
    cs_buf_free(&verification->text);
    cs_rules_free(&verification->rules);
    free(verification->proofs.at);
    free(verification->measurements.at);
    cs_results_free(&verification->results);
}
