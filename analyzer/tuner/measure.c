#include "analyzer/tuner/measure.h"

#include "analyzer/cli/value.h"
#include "analyzer/tuner/race.h"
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

static void enter_field(const struct cs_measuring *measure, const struct cs_race *race)
{
    const struct cs_library *library = measure->arena->library;
    const enum cs_tuned op = race->what->op;
    const bool ignored = !measure->rules && is_ignored(library, race);
    cs_ring_enter(race->ring, library, op, 0, CS_BUILT_IN);
    if (measure->rules)
        cs_ring_enter(race->ring, library, op, CS_BY_RULES, CS_BUILT_IN);
    for (size_t i = 0; !measure->rules && i < library->algorithms[op].count; i++) {
        const struct cs_choice *choice = &library->algorithms[op].at[i];
        if (!is_skipped(measure, op, choice))
            cs_ring_enter(race->ring, library, op, choice->algorithm, *choice);
    }
    struct cs_field *field = &race->ring->fields[op];
    for (size_t i = 1; ignored && i < field->count; i++)
        cs_race_fail(race, &field->at[i], "another component than tuned takes this collective");
    struct cs_choice rival = {.algorithm = CS_RIVAL};
    memcpy(rival.name, library->rivals[race->ring->hosts > 1], sizeof rival.name);
    if (rival.name[0])
        cs_ring_enter(race->ring, library, op, CS_RIVAL, rival);
}

static void race_load(struct cs_measuring *measure, const struct cs_load *load, struct cs_race race)
{
    const struct cs_case *what = &load->what;
    struct cs_field *field = &race.ring->fields[what->op];
    struct cs_exercise exercise;
    if (!cs_exercise_open(&exercise, load, &race.ring->team, measure->memory)) {
        measure->out_of_memory++;
        return;
    }
    race.exercise = &exercise;
    if (!field->count)
        enter_field(measure, &race);
    if (measure->rules) {
        const struct cs_rule *rule =
            cs_rules_find(measure->rules, what->op, what->ranks,
                          cs_tuned_key(what->op, what->ranks, what->bytes, CS_ELEMENT));
        field->at[1].choice = rule ? rule->choice : CS_BUILT_IN;
        race.timed = field->at[1].choice.algorithm != 0;
    }
    cs_race_run(&race);
    cs_exercise_close(&exercise);
    measure->measured++;
}

static int by_urgency(const void *left, const void *right)
{
    const struct cs_case *a = left, *b = right;
    if (a->traced_ns != b->traced_ns)
        return CS_ORDER(b->traced_ns, a->traced_ns);
    return a->bytes != b->bytes ? CS_ORDER(a->bytes, b->bytes) : cs_case_compare(a, b);
}

static void save(const struct cs_measuring *measure, size_t first)
{
    for (size_t i = first; measure->raw && i < measure->samples.count; i++)
        cs_sample_print(&measure->samples.at[i], measure->raw);
    if (measure->raw)
        fflush(measure->raw);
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
        uint64_t used = cs_now_ns() - start;
        cs_team_copy(measure->arena->world, &used, sizeof used);
        if (used >= measure->budget_ns) {
            measure->out_of_time = (size_t)(workload->loads.at + workload->loads.count - load);
            break;
        }
        show_progress(measure, workload->loads.count, used, &due);
        const uint64_t left = measure->budget_ns - used;
        const double weight = (double)load->what.traced_ns + 1;
        const struct cs_race race = {
            .ring = cs_arena_ring(measure->arena, load->what.ranks),
            .what = &load->what,
            .run = run,
            .allowance_ns = (uint64_t)((double)left * weight / CS_MAX(weight_left, weight)),
            .limit_ns = left,
            .ordered = measure->ordered,
            .timed = true,
            .samples = &measure->samples};
        weight_left -= weight;
        const size_t first = measure->samples.count;
        if (race.ring->member)
            race_load(measure, load, race);
        cs_arena_meet(measure->arena, race.ring);
        save(measure, first);
    }
}
