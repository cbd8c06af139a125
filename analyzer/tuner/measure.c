#include "analyzer/tuner/measure.h"

#include "analyzer/cli/need.h"
#include "analyzer/cli/value.h"
#include "analyzer/tuner/rescue.h"
#include "analyzer/tuner/safety.h"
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

/* If a forced tripwire does not fire, a forced algorithm would not be used either. */
static bool is_ignored(const struct cs_library *library, const struct cs_race *race)
{
    const struct cs_team *team = &race->ring->team;
    const struct cs_load load = {.what = {race->what->op, team->size, .bytes = CS_ELEMENT}};
    MPI_Comm wired = cs_library_switch(library, team->comm, load.what.op, CS_TRIPWIRE);
    if (wired == MPI_COMM_NULL)
        return false;
    struct cs_exercise probe;
    bool ignored = false;
    if (cs_exercise_open(&probe, &load, team, INT_MAX)) {
        ignored = !cs_exercise_trips(&probe, wired);
        cs_exercise_close(&probe);
    }
    MPI_Comm_free(&wired);
    return ignored;
}

/* Only rank 0 knows what failed in an earlier run, or on an earlier ring of this size. */
static void retire_failed(const struct cs_race *race)
{
    struct cs_field *field = &race->ring->fields[race->what->op];
    bool failed[CS_COUNT(field->at)];
    for (size_t i = 0; i < field->count; i++)
        failed[i] = cs_record_has_failed(race->record, race->what, field->at[i].choice.algorithm);
    cs_team_copy(&race->ring->team, failed, field->count * sizeof *failed);
    for (size_t i = 0; i < field->count; i++)
        field->at[i].failed = failed[i];
}

static void enter_field(const struct cs_measuring *measure, const struct cs_race *race)
{
    const struct cs_library *library = measure->arena->library;
    const enum cs_tuned op = race->what->op;
    const bool ignored = !measure->rules && is_ignored(library, race);
    cs_ring_enter(race->ring, op, 0, CS_BUILT_IN);
    if (measure->rules)
        cs_ring_enter(race->ring, op, CS_BY_RULES, CS_BUILT_IN);
    for (size_t i = 0; !measure->rules && i < library->algorithms[op].count; i++) {
        const struct cs_choice *choice = &library->algorithms[op].at[i];
        if (!is_skipped(measure, op, choice))
            cs_ring_enter(race->ring, op, choice->algorithm, *choice);
    }
    struct cs_field *field = &race->ring->fields[op];
    for (size_t i = 1; ignored && i < field->count; i++)
        cs_race_fail(race, &field->at[i], "another component than tuned takes this collective");
    struct cs_choice rival = {.algorithm = CS_RIVAL};
    memcpy(rival.name, library->rivals[race->ring->hosts > 1], sizeof rival.name);
    if (rival.name[0])
        cs_ring_enter(race->ring, op, CS_RIVAL, rival);
    retire_failed(race);
}

static void race_load(struct cs_measuring *measure, const struct cs_load *load, struct cs_race race)
{
    const struct cs_case *what = &load->what;
    struct cs_field *field = &race.ring->fields[what->op];
    if (!field->count)
        enter_field(measure, &race);
    if (measure->rules) {
        const struct cs_rule *rule =
            cs_rules_find(measure->rules, what->op, what->ranks,
                          cs_tuned_key(what->op, what->ranks, what->bytes, CS_ELEMENT));
        field->at[1].choice = rule ? rule->choice : CS_BUILT_IN;
        race.timed = field->at[1].choice.algorithm != 0;
    }
    if (cs_rescue_race(&race, load, measure->memory))
        measure->measured++;
    else
        measure->out_of_memory++;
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
    const struct cs_arena *arena = measure->arena;
    uint64_t plan = cs_hash_number(arena->seats, arena->placement);
    CS_EACH (load, workload->loads)
        plan = cs_hash_number(cs_case_hash(&load->what) + load->what.traced_ns, plan);
    for (enum cs_tuned op = 0; op < CS_TUNED_COUNT; op++) {
        CS_EACH (choice, arena->library->algorithms[op]) {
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
    CS_EACH (sample, measure->record.samples)
        cs_need(
            cs_map_at(&hosts, (uint64_t)sample->what.op << 32 | sample->what.ranks, sample->hosts));
    for (size_t i = first; i < workload->loads.count; i++) {
        const struct cs_case *what = &workload->loads.at[i].what;
        const uint64_t *known = cs_map_find(&hosts, (uint64_t)what->op << 32 | what->ranks);
        if (!known || what->calls || cs_safety_allows_sizes(what->op, (struct cs_promises){0}) ||
            cs_record_is_done(&measure->record, what))
            continue;
        const struct cs_sample gap = {*what, CS_BUILT_IN, .hosts = (uint32_t)*known,
                                      .failure = "left out by --time, so no rule for all sizes"};
        cs_record_add(&measure->record, &gap, 1);
        cs_map_remove(&hosts, known);
    }
    cs_map_free(&hosts);
}

static void leave_out(struct cs_measuring *measure, const struct cs_workload *workload,
                      size_t first)
{
    for (size_t i = first; i < workload->loads.count; i++) {
        const bool done = cs_record_is_done(&measure->record, &workload->loads.at[i].what);
        measure->measured += done;
        measure->out_of_time += !done;
    }
    if (!measure->rules)
        record_gaps(measure, workload, first);
}

/* A launcher gives standard error no terminal, so progress comes as a line now and then. */
static void show_progress(const struct cs_measuring *measure, size_t total, uint64_t used_ns,
                          uint64_t *due_ns)
{
    if (used_ns < *due_ns || measure->arena->world->rank)
        return;
    *due_ns = used_ns + CS_MAX(measure->budget_ns / 20, 2ULL * CS_SECOND);
    cs_note("measured %zu of %zu cases in %s of at most %s", measure->measured, total,
            CS_WORD(cs_ns(used_ns)), CS_WORD(cs_ns(measure->budget_ns)));
}

void cs_measure_run(struct cs_measuring *measure, struct cs_workload *workload)
{
    const uint64_t start = cs_now_ns();
    /* Few enough digits to pass through a spreadsheet. */
    const uint64_t run = cs_hash_number(cs_clock_ns(CLOCK_REALTIME), getpid()) % 1000000000;
    uint64_t due = 2ULL * CS_SECOND;
    double weight_left = 0;
    cs_workload_tidy(workload);
    CS_SORT(workload->loads, by_urgency);
    CS_EACH (load, workload->loads)
        weight_left += (double)load->what.traced_ns + 1;
    CS_EACH (load, workload->loads) {
        const double weight = (double)load->what.traced_ns + 1;
        const double share = weight / CS_MAX(weight_left, weight);
        weight_left -= weight;
        uint64_t state[] = {cs_now_ns() - start, cs_record_is_done(&measure->record, &load->what)};
        cs_team_copy(measure->arena->world, state, sizeof state);
        const uint64_t used = state[0], done = state[1];
        measure->measured += done;
        if (done)
            continue;
        if (used >= measure->budget_ns) {
            leave_out(measure, workload, (size_t)(load - workload->loads.at));
            break;
        }
        show_progress(measure, workload->loads.count, used, &due);
        const uint64_t left = measure->budget_ns - used;
        const struct cs_race race = {.ring = cs_arena_ring(measure->arena, load->what.ranks),
                                     .what = &load->what,
                                     .run = run,
                                     .allowance_ns = (uint64_t)((double)left * share),
                                     .limit_ns = left,
                                     .timeout_ns = measure->timeout_ns,
                                     .ordered = measure->ordered,
                                     .timed = true,
                                     .record = &measure->record};
        if (race.ring->member)
            race_load(measure, load, race);
        cs_arena_meet(measure->arena, race.ring);
    }
}
