#include "analyzer/tuner/benchmark.h"

#include "analyzer/analysis/tune_stats.h"
#include "analyzer/base/units.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/tuner/safety.h"
#include "analyzer/tuner/test_call.h"
#include "analyzer/tuner/watchdog.h"
#include "formats/base/clock.h"
#include "formats/base/hash.h"

#include <math.h>

enum {
    MOST_ROUNDS = 21,
    MOST_ITERATIONS = 200,
    SLICE_NS = 1000000,  /* A longer measurement is no steadier than more rounds. */
    FIRST_TIMEOUTS = 10, /* The built-in choice gets these, since its speed is unknown. */
    MOST_SLOWDOWN = 20,  /* Others may take this many times as long as it did. */
    GRACE_S = 3,         /* Other ranks wait this much longer than rank 0, which reports a hang. */
};

/* In place of a time, when a call returned an error. */
#define CALL_FAILED ((uint64_t)INT64_MAX)

struct timing {
    struct cs_candidate *candidate;
    uint32_t iterations;
    double ns[MOST_ROUNDS];
};

/* Every rank holds the same times, so all take the same decisions without further messages. */
struct progress {
    const struct cs_benchmark *benchmark;
    struct cs_test_call *call;
    struct cs_watchdog *watchdog;
    const struct cs_candidate *_Atomic running; /* The watchdog's thread reads these two. */
    _Atomic uint64_t allowed_ns;                /* for one turn of a candidate */
    struct cs_measurements times;               /* on rank 0 */
    struct timing timings[CS_MOST_CANDIDATES];
    size_t count;
    uint32_t rounds;
    uint64_t started_ns, elapsed_ns;
};

static struct cs_measurement measurement_of(const struct cs_benchmark *benchmark,
                                            const struct cs_candidate *candidate,
                                            const char *failure)
{
    struct cs_measurement measurement = {benchmark->load->what, candidate->choice, benchmark->run,
                                         .hosts = benchmark->subset->hosts};
    snprintf(measurement.failure, sizeof measurement.failure, "%.*s",
             (int)sizeof measurement.failure - 1, failure);
    return measurement;
}

void cs_benchmark_fail(const struct cs_benchmark *benchmark, struct cs_candidate *candidate,
                       const char *reason)
{
    const struct cs_measurement measurement = measurement_of(benchmark, candidate, reason);
    if (benchmark->subset->team.rank == 0)
        cs_tune_log_add(benchmark->record, &measurement, 1);
    candidate->failed = true;
}

/* Says that the running candidate `verb`, and what the user can do. */
static struct cs_path incident(const struct progress *progress, const char *verb)
{
    const struct cs_benchmark *benchmark = progress->benchmark;
    const struct cs_case *what = &benchmark->load->what;
    return cs_path(
        "%s %s %s, on %u ranks with blocks of %s%s", cs_tuned[what->op].name,
        progress->running->choice.name, verb, what->ranks, CS_WORD(cs_bytes(what->bytes)),
        benchmark->resumable ? "; run the same command again to continue without it" : "");
}

/* Every call is followed by a barrier, so rank 0 runs out of time whichever rank hangs. */
static void report_hang(void *data)
{
    const struct progress *progress = data;
    const struct cs_path reason =
        cs_path("hung: no answer in %s", CS_WORD(cs_ns(progress->allowed_ns)));
    const struct cs_measurement failure =
        measurement_of(progress->benchmark, progress->running, reason.text);
    cs_checkpoint_set_pending(&progress->benchmark->record->checkpoint, &failure);
    cs_note("%s", incident(progress, reason.text).text);
}

/* The change of candidate lies between two barriers, so that a hang or crash on any rank is put
 * down to the right one. */
static void switch_candidate(struct progress *progress, const struct cs_candidate *candidate)
{
    const struct cs_benchmark *benchmark = progress->benchmark;
    const struct cs_team *team = &benchmark->subset->team;
    const struct cs_measurement failure =
        measurement_of(benchmark, candidate, "the job ended during its call");
    PMPI_Barrier(team->comm);
    progress->running = candidate;
    cs_watchdog_arm(progress->watchdog,
                    progress->allowed_ns + (team->rank ? (uint64_t)GRACE_S * CS_SECOND : 0),
                    incident(progress, cs_path("crashed in rank %u", team->rank).text).text);
    cs_checkpoint_set_pending(&benchmark->record->checkpoint, &failure);
    PMPI_Barrier(team->comm);
}

/* Each call starts from a barrier; else the root of a bcast would run many calls ahead. */
static uint64_t time_calls(const struct progress *progress, const struct timing *timing,
                           uint32_t calls)
{
    uint64_t total = 0;
    bool failed = false;
    for (uint32_t i = 0; i < calls; i++) {
        PMPI_Barrier(progress->benchmark->subset->team.comm);
        const uint64_t start = cs_now_ns();
        failed |= cs_test_call_run(progress->call, timing->candidate->comm) != MPI_SUCCESS;
        total += cs_now_ns() - start;
    }
    return failed ? CALL_FAILED : total;
}

/* The built-in choice comes first, and shows how long a call of this case can rightly take. */
static int check(struct progress *progress, const struct cs_candidate *candidate,
                 struct cs_error *err)
{
    const struct cs_benchmark *benchmark = progress->benchmark;
    const bool first = candidate == benchmark->subset->candidates[benchmark->load->what.op].at;
    if (candidate->comm == MPI_COMM_NULL)
        return cs_fail(err, "this Open MPI does not let collscope select it");
    if (first)
        progress->allowed_ns = FIRST_TIMEOUTS * benchmark->timeout_ns;
    switch_candidate(progress, candidate);
    const uint64_t start = cs_now_ns();
    const int status = cs_test_call_check(progress->call, candidate->comm, benchmark->ordered, err);
    if (first) {
        uint64_t took = cs_now_ns() - start;
        cs_team_fold(&benchmark->subset->team, CS_FOLD_MAX, &took, 1);
        progress->allowed_ns = CS_MAX(benchmark->timeout_ns, MOST_SLOWDOWN * took);
    }
    return status;
}

static void check_candidates(struct progress *progress)
{
    const struct cs_benchmark *benchmark = progress->benchmark;
    struct cs_candidate_list *list = &benchmark->subset->candidates[benchmark->load->what.op];
    for (struct cs_candidate *candidate = list->at; candidate < list->at + list->count;
         candidate++) {
        struct cs_error err;
        if (candidate->failed)
            continue;
        if (check(progress, candidate, &err) < 0)
            cs_benchmark_fail(benchmark, candidate, err.text);
        else
            progress->timings[progress->count++].candidate = candidate;
    }
}

/* Agrees on the largest of each timing's figure, and on the time used so far. */
static void agree(struct progress *progress, uint64_t figures[CS_MOST_CANDIDATES + 1])
{
    figures[progress->count] = cs_now_ns() - progress->started_ns;
    cs_team_fold(&progress->benchmark->subset->team, CS_FOLD_MAX, figures, progress->count + 1);
    progress->elapsed_ns = figures[progress->count];
}

static void choose_iterations(struct progress *progress)
{
    uint64_t costs[CS_MOST_CANDIDATES + 1];
    for (size_t i = 0; i < progress->count; i++) {
        costs[i] = UINT64_MAX;
        switch_candidate(progress, progress->timings[i].candidate);
        for (int attempt = 0; attempt < 2; attempt++) {
            const uint64_t start = cs_now_ns();
            time_calls(progress, &progress->timings[i], 1);
            const uint64_t cost = cs_now_ns() - start + 1;
            costs[i] = CS_MIN(costs[i], cost);
        }
    }
    agree(progress, costs);
    const uint64_t slice =
        CS_MIN(progress->benchmark->allowance_ns / MOST_ROUNDS / progress->count, SLICE_NS);
    for (size_t i = 0; i < progress->count; i++)
        progress->timings[i].iterations =
            (uint32_t)CS_MAX(CS_MIN(slice / costs[i], MOST_ITERATIONS), 1);
}

static void run_round(struct progress *progress)
{
    size_t order[CS_MOST_CANDIDATES] = {0};
    uint64_t totals[CS_MOST_CANDIDATES + 1];
    for (size_t i = 0; i < progress->count; i++) {
        const size_t j = cs_hash_number(i, progress->rounds) % (i + 1);
        order[i] = order[j];
        order[j] = i;
    }
    for (size_t i = 0; i < progress->count; i++) {
        const struct timing *timing = &progress->timings[order[i]];
        switch_candidate(progress, timing->candidate);
        totals[order[i]] = time_calls(progress, timing, timing->iterations);
    }
    agree(progress, totals);
    for (size_t i = 0; i < progress->count; i++) {
        struct timing *timing = &progress->timings[i];
        timing->ns[progress->rounds] = (double)CS_MAX(totals[i], 1) / timing->iterations;
        struct cs_measurement measurement =
            measurement_of(progress->benchmark, timing->candidate, "");
        measurement.round = progress->rounds;
        measurement.iterations = timing->iterations;
        measurement.ns = timing->ns[progress->rounds];
        if (totals[i] == CALL_FAILED)
            cs_benchmark_fail(progress->benchmark, timing->candidate,
                              "returned an error in a repeated call");
        else if (progress->benchmark->subset->team.rank == 0)
            CS_ADD(progress->times, measurement);
    }
    progress->rounds++;
}

static bool is_slower(const struct progress *progress, const struct timing *timing,
                      const struct timing *other)
{
    double logs[MOST_ROUNDS];
    for (uint32_t round = 0; round < progress->rounds; round++)
        logs[round] = log(timing->ns[round] / other->ns[round]);
    return cs_slower(cs_contrast_of(logs, progress->rounds));
}

/* Rules are decided later, under promises that are not known now. So a candidate is dropped only
 * for a faster one that is safe under any promises. */
static bool can_drop(const struct progress *progress, const struct timing *timing)
{
    const enum cs_tuned op = progress->benchmark->load->what.op;
    const struct cs_promises none = {.valid_types =
                                         true}; /* Without it, some get no rule at all. */
    const size_t baselines = cs_safety_allows_sizes(op, none) ? progress->count : 1;
    for (size_t i = 0; i < baselines && timing->candidate->choice.algorithm != CS_OTHER_COMPONENT;
         i++) {
        const struct cs_choice *baseline = &progress->timings[i].candidate->choice;
        if (baseline->algorithm != CS_OTHER_COMPONENT && !cs_safety_needs(op, baseline, none) &&
            is_slower(progress, timing, &progress->timings[i]))
            return true;
    }
    return false;
}

static void drop_slow_candidates(struct progress *progress)
{
    for (size_t i = progress->count - 1; i > 0; i--)
        if (progress->timings[i].candidate->failed || can_drop(progress, &progress->timings[i]))
            progress->timings[i] = progress->timings[--progress->count];
}

static bool goes_on(const struct progress *progress)
{
    if (progress->count < 2 || progress->timings[0].candidate->failed)
        return false;
    if (progress->rounds < CS_LEAST_ROUNDS)
        return progress->elapsed_ns < progress->benchmark->limit_ns;
    return progress->rounds < MOST_ROUNDS &&
           progress->elapsed_ns < progress->benchmark->allowance_ns;
}

static void time_candidates(struct progress *progress)
{
    /* Times are of no use without the built-in choice and something to compare it with. */
    if (progress->count < 2 || progress->timings[0].candidate->choice.algorithm)
        return;
    choose_iterations(progress);
    do {
        run_round(progress);
        drop_slow_candidates(progress);
    } while (goes_on(progress));
}

bool cs_benchmark_run(const struct cs_benchmark *benchmark)
{
    const struct cs_team *team = &benchmark->subset->team;
    struct cs_test_call call;
    if (!cs_test_call_open(&call, benchmark->load, team, benchmark->memory))
        return false;
    struct progress progress = {benchmark, &call, .allowed_ns = benchmark->timeout_ns,
                                .started_ns = cs_now_ns()};
    progress.watchdog = cs_watchdog_start(team->rank ? NULL : report_hang, &progress);
    check_candidates(&progress);
    if (benchmark->timed)
        time_candidates(&progress);
    cs_watchdog_stop(progress.watchdog);
    cs_tune_log_add(benchmark->record, progress.times.at, progress.times.count);
    free(progress.times.at);
    cs_test_call_close(&call);
    return true;
}
