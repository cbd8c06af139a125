#include "analyzer/tuner/race.h"

#include "analyzer/cli/need.h"
#include "analyzer/tuner/safety.h"
#include "analyzer/tuner/stats.h"
#include "formats/base/clock.h"
#include "formats/base/hash.h"

#include <math.h>

enum {
    MOST_ROUNDS = 21,
    MOST_ITERATIONS = 200,
    SLICE_NS = 1000000, /* a longer sample is no steadier than more rounds */
    MOST_LANES = CS_COUNT(((struct cs_field *)0)->at),
};

struct lane {
    struct cs_entrant *entrant;
    uint32_t iterations;
    double ns[MOST_ROUNDS];
};

/* Every rank holds the same times, so all take the same decisions without further talk. */
struct heat {
    const struct cs_race *race;
    struct lane lanes[MOST_LANES];
    size_t count;
    uint32_t rounds;
    uint64_t started_ns, elapsed_ns;
};

static void record(const struct cs_race *race, const struct cs_entrant *entrant,
                   struct cs_sample sample)
{
    sample.what = *race->what;
    sample.choice = entrant->choice;
    sample.run = race->run;
    sample.hosts = race->ring->hosts;
    if (race->ring->team.rank == 0)
        CS_ADD(*race->samples, sample);
}

void cs_race_fail(const struct cs_race *race, struct cs_entrant *entrant, const char *reason)
{
    struct cs_sample sample = {0};
    snprintf(sample.failure, sizeof sample.failure, "%.*s", (int)sizeof sample.failure - 1, reason);
    record(race, entrant, sample);
    entrant->failed = true;
}

/* Each call starts from a barrier; else the root of a bcast would run many calls ahead. */
static uint64_t time_calls(const struct cs_race *race, const struct lane *lane, uint32_t calls)
{
    uint64_t total = 0;
    for (uint32_t i = 0; i < calls; i++) {
        PMPI_Barrier(race->ring->team.comm);
        const uint64_t start = cs_now_ns();
        cs_exercise_call(race->exercise, lane->entrant->comm);
        total += cs_now_ns() - start;
    }
    return total;
}

static void admit(struct heat *heat)
{
    const struct cs_race *race = heat->race;
    struct cs_field *field = &race->ring->fields[race->what->op];
    for (struct cs_entrant *entrant = field->at; entrant < field->at + field->count; entrant++) {
        struct cs_error err;
        if (entrant->failed)
            continue;
        if (entrant->comm == MPI_COMM_NULL)
            cs_race_fail(race, entrant, "this Open MPI does not let collscope select it");
        else if (cs_exercise_check(race->exercise, entrant->comm, race->ordered, &err) < 0)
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
        totals[order[i]] = time_calls(heat->race, lane, lane->iterations);
    }
    agree(heat, totals);
    for (size_t i = 0; i < heat->count; i++) {
        struct lane *lane = &heat->lanes[i];
        lane->ns[heat->rounds] = (double)CS_MAX(totals[i], 1) / lane->iterations;
        record(heat->race, lane->entrant,
               (struct cs_sample){.round = heat->rounds,
                                  .iterations = lane->iterations,
                                  .ns = lane->ns[heat->rounds]});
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
        if (is_out(heat, &heat->lanes[i]))
            heat->lanes[i] = heat->lanes[--heat->count];
}

static bool goes_on(const struct heat *heat)
{
    if (heat->rounds < CS_LEAST_ROUNDS)
        return heat->elapsed_ns < heat->race->limit_ns;
    return heat->rounds < MOST_ROUNDS && heat->elapsed_ns < heat->race->allowance_ns;
}

void cs_race_run(const struct cs_race *race)
{
    struct heat heat = {race, .started_ns = cs_now_ns()};
    admit(&heat);
    if (!race->timed || heat.count < 2 || heat.lanes[0].entrant->choice.algorithm)
        return;
    choose_iterations(&heat);
    do {
        run_round(&heat);
        drop_losers(&heat);
    } while (heat.count > 1 && goes_on(&heat));
}
