#include "analyzer/tuner/measure.h"

#include "analyzer/base/units.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/tuner/benchmark.h"
#include "analyzer/tuner/safety.h"
#include "analyzer/tuner/test_call.h"
#include "formats/base/clock.h"
#include "formats/base/file.h"
#include "formats/base/hash.h"
#include "formats/base/text.h"

#include <strings.h>
#include <unistd.h>

bool cs_measure_names(const char *item, enum cs_tuned op, const struct cs_choice *choice)
{
    return strcasecmp(item, choice->name) == 0 ||
           strcasecmp(item, cs_path("%s:%s", cs_tuned[op].name, choice->name).text) == 0;
}

static bool is_skipped(const struct cs_measuring *measure, enum cs_tuned op,
                       const struct cs_choice *choice)
{
    char item[80];
    for (const char *at = measure->skip; at && cs_scan_item(&at, item, sizeof item);)
        if (cs_measure_names(item, op, choice))
            return true;
    return false;
}

/* If forcing an invalid algorithm causes no error, forcing a valid one has no effect either. */
static bool is_ignored(const struct cs_library *library, const struct cs_benchmark *benchmark)
{
    const struct cs_team *team = &benchmark->subset->team;
    const struct cs_load load = {
        .what = {benchmark->load->what.op, team->size, .bytes = CS_ELEMENT}};
    MPI_Comm invalid = cs_library_switch(library, team->comm, load.what.op, CS_INVALID_ALGORITHM);
    if (invalid == MPI_COMM_NULL)
        return false;
    struct cs_test_call probe;
    bool ignored = false;
    if (cs_test_call_open(&probe, &load, team, INT_MAX)) {
        ignored = !cs_test_call_is_rejected(&probe, invalid);
        cs_test_call_close(&probe);
    }
    MPI_Comm_free(&invalid);
    return ignored;
}

/* Only rank 0 knows what failed in an earlier run, or on an earlier subset of this size. */
static void mark_earlier_failures(const struct cs_benchmark *benchmark)
{
    struct cs_candidate_list *list = &benchmark->subset->candidates[benchmark->load->what.op];
    bool failed[CS_COUNT(list->at)];
    for (size_t i = 0; i < list->count; i++)
        failed[i] = cs_tune_log_has_failed(benchmark->record, &benchmark->load->what,
                                           list->at[i].choice.algorithm);
    cs_team_copy(&benchmark->subset->team, failed, list->count * sizeof *failed);
    for (size_t i = 0; i < list->count; i++)
        list->at[i].failed = failed[i];
}

static void add_candidates(const struct cs_measuring *measure, const struct cs_benchmark *benchmark)
{
    const struct cs_library *library = measure->pool->library;
    const enum cs_tuned op = benchmark->load->what.op;
    const bool ignored = !measure->rules && is_ignored(library, benchmark);
    cs_subset_add_candidate(benchmark->subset, op, 0, CS_BUILT_IN);
    if (measure->rules)
        cs_subset_add_candidate(benchmark->subset, op, CS_BY_RULES, CS_BUILT_IN);
    for (size_t i = 0; !measure->rules && i < library->algorithms[op].count; i++) {
        const struct cs_choice *choice = &library->algorithms[op].at[i];
        if (!is_skipped(measure, op, choice))
            cs_subset_add_candidate(benchmark->subset, op, choice->algorithm, *choice);
    }
    struct cs_candidate_list *list = &benchmark->subset->candidates[op];
    for (size_t i = 1; ignored && i < list->count; i++)
        cs_benchmark_fail(benchmark, &list->at[i],
                          "another component than tuned takes this collective");
    struct cs_choice other = {.algorithm = CS_OTHER_COMPONENT};
    memcpy(other.name, library->other_components[benchmark->subset->hosts > 1], sizeof other.name);
    if (other.name[0])
        cs_subset_add_candidate(benchmark->subset, op, CS_OTHER_COMPONENT, other);
    mark_earlier_failures(benchmark);
}

static void measure_case(struct cs_measuring *measure, struct cs_benchmark benchmark)
{
    const struct cs_case *what = &benchmark.load->what;
    struct cs_candidate_list *list = &benchmark.subset->candidates[what->op];
    if (!list->count)
        add_candidates(measure, &benchmark);
    if (measure->rules) {
        const struct cs_rules_block *block =
            cs_rules_block_for(measure->rules, what->op, what->ranks, benchmark.subset->hosts);
        const struct cs_rule *rule = cs_rules_find(
            measure->rules, block, cs_tuned_key(what->op, what->ranks, what->bytes, CS_ELEMENT));
        list->at[1].choice = rule ? rule->choice : CS_BUILT_IN;
    }
    const bool ruled = measure->rules && list->at[1].choice.algorithm;
    benchmark.timed = benchmark.limit_ns && (ruled || !measure->rules);
    if (!cs_benchmark_run(&benchmark)) {
        measure->coverage.out_of_memory++;
        return;
    }
    measure->coverage.measured++;
    measure->coverage.ruled += ruled;
    measure->coverage.out_of_time += ruled && !benchmark.timed;
}

static int by_urgency(const void *left, const void *right)
{
    const struct cs_case *a = left, *b = right;
    if (a->traced_ns != b->traced_ns)
        return CS_ORDER(b->traced_ns, a->traced_ns);
    return a->bytes != b->bytes ? CS_ORDER(a->bytes, b->bytes) : cs_case_compare(a, b);
}

uint64_t cs_measure_plan(const struct cs_measuring *measure, const struct cs_workload *workload)
{
    const struct cs_rank_pool *pool = measure->pool;
    uint64_t plan = cs_hash_number(pool->size, pool->placement);
    CS_EACH (load, workload->loads)
        plan = cs_hash_number(cs_case_hash(&load->what) + load->what.traced_ns, plan);
    for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++) {
        CS_EACH (choice, pool->library->algorithms[op]) {
            const uint32_t numbers[] = {choice->algorithm, choice->fanout, choice->segment};
            plan = cs_hash_text(choice->name, cs_hash(numbers, sizeof numbers, plan));
        }
    }
    return plan;
}

/* Where one rule serves all sizes, the small ones alone must not decide it. So the first size that
 * the budget left out is recorded as such. */
static void record_gaps(struct cs_measuring *measure, const struct cs_workload *workload,
                        size_t first)
{
    struct cs_map hosts = {0}; /* by collective and ranks, until its gap is recorded */
    CS_EACH (measurement, measure->record.measurements)
        cs_xalloc(cs_map_at(&hosts, (uint64_t)measurement->what.op << 32 | measurement->what.ranks,
                            measurement->hosts));
    for (size_t i = first; i < workload->loads.count; i++) {
        const struct cs_case *what = &workload->loads.at[i].what;
        const uint64_t *known = cs_map_find(&hosts, (uint64_t)what->op << 32 | what->ranks);
        if (!known || what->calls || cs_safety_allows_sizes(what->op, (struct cs_promises){0}) ||
            cs_tune_log_is_done(&measure->record, what))
            continue;
        const struct cs_measurement gap = {*what, CS_BUILT_IN, .hosts = (uint32_t)*known,
                                           .failure = CS_LEFT_OUT};
        cs_tune_log_add(&measure->record, &gap, 1);
        cs_map_remove(&hosts, known);
    }
    cs_map_free(&hosts);
}

static void leave_out(struct cs_measuring *measure, const struct cs_workload *workload,
                      size_t first)
{
    for (size_t i = first; i < workload->loads.count; i++) {
        const bool done = cs_tune_log_is_done(&measure->record, &workload->loads.at[i].what);
        measure->coverage.measured += done;
        measure->coverage.out_of_time += !done;
    }
    record_gaps(measure, workload, first);
}

/* A launcher gives standard error no terminal, so progress comes as a line now and then. */
static void show_progress(const struct cs_measuring *measure, size_t total, uint64_t used_ns,
                          uint64_t *due_ns)
{
    if (used_ns < *due_ns || measure->pool->world->rank)
        return;
    *due_ns = used_ns + CS_MAX(measure->budget_ns / 20, 2ULL * CS_SECOND);
    if (measure->rules)
        cs_note("checked %zu of %zu cases in %s", measure->coverage.measured, total,
                CS_WORD(cs_ns(used_ns)));
    else
        cs_note("measured %zu of %zu cases in %s of at most %s", measure->coverage.measured, total,
                CS_WORD(cs_ns(used_ns)), CS_WORD(cs_ns(measure->budget_ns)));
}

void cs_measure_run(struct cs_measuring *measure, struct cs_workload *workload)
{
    const uint64_t start = cs_now_ns();
    /* The id is short enough that a spreadsheet does not round it. */
    const uint64_t run = cs_hash_number(cs_clock_ns(CLOCK_REALTIME), getpid()) % 1000000000;
    uint64_t due = 2ULL * CS_SECOND;
    double weight_left = 0;
    if (measure->pool->oversubscribed && measure->pool->world->rank == 0)
        cs_note(
            "a host has more ranks than processors, so the times will mostly show its scheduler");
    bool resumable = measure->record.checkpoint.regular;
    cs_team_copy(measure->pool->world, &resumable, sizeof resumable);
    cs_workload_tidy(workload);
    CS_SORT(workload->loads, by_urgency);
    CS_EACH (load, workload->loads)
        weight_left += (double)load->what.traced_ns + 1;
    CS_EACH (load, workload->loads) {
        const double weight = (double)load->what.traced_ns + 1;
        const double share = weight / CS_MAX(weight_left, weight);
        weight_left -= weight;
        uint64_t state[] = {cs_now_ns() - start,
                            cs_tune_log_is_done(&measure->record, &load->what)};
        cs_team_copy(measure->pool->world, state, sizeof state);
        const uint64_t used = state[0], done = state[1];
        measure->coverage.measured += done;
        if (done)
            continue;
        if (used >= measure->budget_ns && !measure->rules) {
            leave_out(measure, workload, (size_t)(load - workload->loads.at));
            break;
        }
        show_progress(measure, workload->loads.count, used, &due);
        const uint64_t left = measure->budget_ns - CS_MIN(used, measure->budget_ns);
        const struct cs_benchmark benchmark = {
            .subset = cs_rank_pool_subset(measure->pool, load->what.ranks),
            .load = load,
            .memory = measure->memory,
            .resumable = resumable,
            .run = run,
            .allowance_ns = (uint64_t)((double)left * share),
            .limit_ns = left,
            .timeout_ns = measure->timeout_ns,
            .ordered = measure->ordered,
            .record = &measure->record};
        if (benchmark.subset->member)
            measure_case(measure, benchmark);
        cs_rank_pool_barrier(measure->pool, benchmark.subset);
    }
}
