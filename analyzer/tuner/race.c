#include "analyzer/tuner/race.h"

#include "analyzer/cli/need.h"
#include "analyzer/tuner/guard.h"
#include "analyzer/tuner/safety.h"
#include "analyzer/tuner/stats.h"
#include "formats/base/clock.h"
#include "formats/base/hash.h"

#include <math.h>

enum {
    MOST_ROUNDS = 21,
    MOST_ITERATIONS = 200,
    SLICE_NS = 1000000,  /* a longer sample is no steadier than more rounds */
    FIRST_PATIENCE = 10, /* timeouts for the built-in choice, whose pace is not known yet */
    PATIENCE = 20,       /* a candidate may take this many times as long as the built-in choice */
    MOST_LANES = CS_COUNT(((struct cs_field *)0)->at),
};

/* In place of a time, when a call returned an error. */
#define BROKE ((uint64_t)INT64_MAX)

struct lane {
    struct cs_entrant *entrant;
    uint32_t iterations;
    double ns[MOST_ROUNDS];
};

/* Every rank holds the same times, so all take the same decisions without further talk. */
struct heat {
    const struct cs_race *race;
    struct cs_course *course;
    struct lane lanes[MOST_LANES];
    size_t count;
    uint32_t rounds;
    uint64_t started_ns, elapsed_ns;
};

static struct cs_sample sample_of(const struct cs_race *race, const struct cs_entrant *entrant,
                                  const char *failure)
{
    struct cs_sample sample = {*race->what, entrant->choice, race->run, .hosts = race->ring->hosts};
    snprintf(sample.failure, sizeof sample.failure, "%.*s", (int)sizeof sample.failure - 1,
             failure);
    return sample;
}

void cs_race_fail(const struct cs_race *race, struct cs_entrant *entrant, const char *reason)
{
    const struct cs_sample sample = sample_of(race, entrant, reason);
    if (race->ring->team.rank == 0)
        cs_record_add(race->record, &sample, 1);
    entrant->failed = true;
}

/* Between two barriers, so that whatever happens on any rank is put down to the right candidate. */
static void give_turn(const struct heat *heat, const struct cs_entrant *entrant)
{
    const struct cs_race *race = heat->race;
    const struct cs_sample failure = sample_of(race, entrant, "the job ended during its call");
    PMPI_Barrier(race->ring->team.comm);
    heat->course->turns++;
    heat->course->suspect = (size_t)(entrant - race->ring->fields[race->what->op].at);
    cs_ledger_suspect(&race->record->ledger, &failure);
    cs_guard_allow(heat->course->allowed_ns);
    PMPI_Barrier(race->ring->team.comm);
}

/* Each call starts from a barrier; else the root of a bcast would run many calls ahead. */
static uint64_t time_calls(const struct cs_race *race, const struct lane *lane, uint32_t calls)
{
    uint64_t total = 0;
    bool broke = false;
    for (uint32_t i = 0; i < calls; i++) {
        PMPI_Barrier(race->ring->team.comm);
        const uint64_t start = cs_now_ns();
        broke |= cs_exercise_call(race->exercise, lane->entrant->comm) != MPI_SUCCESS;
        total += cs_now_ns() - start;
    }
    return broke ? BROKE : total;
}

/* The built-in choice comes first, and shows how long a call of this case can rightly take. */
static int check(const struct heat *heat, const struct cs_entrant *entrant, struct cs_error *err)
{
    const struct cs_race *race = heat->race;
    const bool first = entrant == race->ring->fields[race->what->op].at;
    if (entrant->comm == MPI_COMM_NULL)
        return cs_fail(err, "this Open MPI does not let collscope select it");
    if (first)
        heat->course->allowed_ns = FIRST_PATIENCE * race->timeout_ns;
    give_turn(heat, entrant);
    const uint64_t start = cs_now_ns();
    const int status = cs_exercise_check(race->exercise, entrant->comm, race->ordered, err);
    if (first) {
        uint64_t took = cs_now_ns() - start;
        cs_team_fold(&race->ring->team, CS_FOLD_MAX, &took, 1);
        heat->course->allowed_ns = CS_MAX(race->timeout_ns, PATIENCE * took);
    }
    return status;
}

static void admit(struct heat *heat)
{
    const struct cs_race *race = heat->race;
    struct cs_field *field = &race->ring->fields[race->what->op];
    for (struct cs_entrant *entrant = field->at; entrant < field->at + field->count; entrant++) {
        struct cs_error err;
        if (entrant->failed)
            continue;
        if (check(heat, entrant, &err) < 0)
            cs_race_fail(race, entrant, err.text);
        else
            heat->lanes[heat->count++].entrant = entrant;
    }
}

/* Agrees on the largest of each lane's figure, and on the time used so far. */
static void agree(struct heat *heat, uint64_t figures[MOST_LANES + 1])
{
    figures[heat->count] = cs_now_ns() - heat->started_ns;
    cs_team_fold(&heat->race->ring->team, CS_FOLD_MAX, figures, heat->count + 1);
    heat->elapsed_ns = figures[heat->count];
}

static void choose_iterations(struct heat *heat)
{
    uint64_t costs[MOST_LANES + 1];
    for (size_t i = 0; i < heat->count; i++) {
        costs[i] = UINT64_MAX;
        give_turn(heat, heat->lanes[i].entrant);
        for (int attempt = 0; attempt < 2; attempt++) {
            const uint64_t start = cs_now_ns();
            time_calls(heat->race, &heat->lanes[i], 1);
            const uint64_t cost = cs_now_ns() - start + 1;
            costs[i] = CS_MIN(costs[i], cost);
        }
    }
    agree(heat, costs);
    const uint64_t slice = CS_MIN(heat->race->allowance_ns / MOST_ROUNDS / heat->count, SLICE_NS);
    for (size_t i = 0; i < heat->count; i++)
        heat->lanes[i].iterations = (uint32_t)CS_MAX(CS_MIN(slice / costs[i], MOST_ITERATIONS), 1);
}

static void run_round(struct heat *heat)
{
    size_t order[MOST_LANES] = {0};
    uint64_t totals[MOST_LANES + 1];
    for (size_t i = 0; i < heat->count; i++) {
        const size_t j = cs_hash_number(i, heat->rounds) % (i + 1);
        order[i] = order[j];
        order[j] = i;
    }
    for (size_t i = 0; i < heat->count; i++) {
        const struct lane *lane = &heat->lanes[order[i]];
        give_turn(heat, lane->entrant);
        totals[order[i]] = time_calls(heat->race, lane, lane->iterations);
    }
    agree(heat, totals);
    for (size_t i = 0; i < heat->count; i++) {
        struct lane *lane = &heat->lanes[i];
        lane->ns[heat->rounds] = (double)CS_MAX(totals[i], 1) / lane->iterations;
        struct cs_sample sample = sample_of(heat->race, lane->entrant, "");
        sample.round = heat->rounds;
        sample.iterations = lane->iterations;
        sample.ns = lane->ns[heat->rounds];
        if (totals[i] == BROKE)
            cs_race_fail(heat->race, lane->entrant, "returned an error in a repeated call");
        else if (heat->race->ring->team.rank == 0)
            CS_ADD(heat->course->times, sample);
    }
    heat->rounds++;
}

static bool loses_to(const struct heat *heat, const struct lane *lane, const struct lane *other)
{
    double logs[MOST_ROUNDS];
    for (uint32_t round = 0; round < heat->rounds; round++)
        logs[round] = log(lane->ns[round] / other->ns[round]);
    return cs_slower(cs_contrast_of(logs, heat->rounds));
}

/* Rules are decided later, under promises not known now. So a candidate only falls to one that
 * could take its place under any promises. */
static bool is_out(const struct heat *heat, const struct lane *lane)
{
    const enum cs_tuned op = heat->race->what->op;
    const struct cs_promises none = {0};
    const size_t judges = cs_safety_allows_sizes(op, none) ? heat->count : 1;
    for (size_t i = 0; i < judges && lane->entrant->choice.algorithm != CS_RIVAL; i++) {
        const struct cs_choice *judge = &heat->lanes[i].entrant->choice;
        if (judge->algorithm != CS_RIVAL && !cs_safety_needs(op, judge, none) &&
            loses_to(heat, lane, &heat->lanes[i]))
            return true;
    }
    return false;
}

static void drop_losers(struct heat *heat)
{
    for (size_t i = heat->count - 1; i > 0; i--)
        if (heat->lanes[i].entrant->failed || is_out(heat, &heat->lanes[i]))
            heat->lanes[i] = heat->lanes[--heat->count];
}

static bool goes_on(const struct heat *heat)
{
    if (heat->count < 2 || heat->lanes[0].entrant->failed)
        return false;
    if (heat->rounds < CS_LEAST_ROUNDS)
        return heat->elapsed_ns < heat->race->limit_ns;
    return heat->rounds < MOST_ROUNDS && heat->elapsed_ns < heat->race->allowance_ns;
}

void cs_race_run(const struct cs_race *race, struct cs_course *course)
{
    struct heat heat = {race, course, .started_ns = cs_now_ns()};
    admit(&heat);
    if (!race->timed || heat.count < 2 || heat.lanes[0].entrant->choice.algorithm)
        return;
    choose_iterations(&heat);
    do {
        run_round(&heat);
        drop_losers(&heat);
    } while (goes_on(&heat));
}
