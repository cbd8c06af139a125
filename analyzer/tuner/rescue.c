/* Ranks need no message to learn of trouble: every call is followed by a barrier, in which the
 * others run out of time too. Then all meet on the subset's spare communicator. */
#include "analyzer/tuner/rescue.h"

#include "analyzer/cli/value.h"
#include "analyzer/tuner/guard.h"
#include "formats/base/clock.h"

#include <unistd.h>

enum { MEETING_S = 3 }; /* for the review, on top of the time that other ranks take to come */

struct attempt {
    struct cs_benchmark benchmark;
    struct cs_course course;
    int outcome; /* this rank's, from cs_guard_run() */
    bool spoiled;
    struct cs_error reason;
};

static void run(void *data)
{
    struct attempt *attempt = data;
    cs_benchmark_run(&attempt->benchmark, &attempt->course);
}

static int describe(const struct attempt *attempt, struct cs_error *reason)
{
    if (attempt->outcome == CS_GUARD_LATE)
        return cs_fail(reason, "hung: no answer in %s", CS_WORD(cs_ns(attempt->course.allowed_ns)));
    return cs_fail(reason, "crashed on rank %u: %s", attempt->benchmark.subset->team.rank,
                   strsignal(attempt->outcome));
}

/* A crash makes the other ranks late, so it is the reason if there is one. */
static void review(void *data)
{
    struct attempt *attempt = data;
    struct cs_subset *subset = attempt->benchmark.subset;
    const struct cs_course *course = &attempt->course;
    enum { STEP = CS_COUNT(subset->candidates->at) };
    uint64_t worst[] = {attempt->outcome != 0, attempt->outcome > 0,
                        course->turns * STEP + course->suspect};
    cs_team_fold(&subset->spare, CS_FOLD_MAX, worst, CS_COUNT(worst));
    if (!(attempt->spoiled = worst[0]))
        return;
    const bool witness = worst[1] ? attempt->outcome > 0 : attempt->outcome != 0;
    cs_team_agree(&subset->spare, witness ? describe(attempt, &attempt->reason) : 0,
                  &attempt->reason);
    struct cs_candidate *culprit =
        &subset->candidates[attempt->benchmark.what->op].at[worst[2] % STEP];
    if (!culprit->failed)
        cs_benchmark_fail(&attempt->benchmark, culprit, attempt->reason.text);
    culprit->comm = MPI_COMM_NULL;
    cs_subset_renew(subset);
}

/* MPI_Abort() would need the library that has just stopped working. Launchers end a job whose rank
 * exits early. */
static _Noreturn void give_up(const struct attempt *attempt)
{
    const struct cs_benchmark *benchmark = &attempt->benchmark;
    const struct cs_candidate *suspect =
        &benchmark->subset->candidates[benchmark->what->op].at[attempt->course.suspect];
    if (benchmark->subset->team.rank == 0)
        cs_note("MPI does not recover from %s %s%s", cs_tuned[benchmark->what->op].name,
                suspect->choice.name,
                benchmark->record->checkpoint.regular ? "; the same command continues without it"
                                                      : "");
    else /* let rank 0 speak first */
        sleep(MEETING_S + (unsigned)(attempt->course.allowed_ns / CS_SECOND));
    _exit(1);
}

bool cs_rescue_benchmark(const struct cs_benchmark *benchmark, const struct cs_load *load,
                         uint64_t memory)
{
    for (;;) {
        struct cs_test_call call;
        if (!cs_test_call_open(&call, load, &benchmark->subset->team, memory))
            return false;
        struct attempt attempt = {*benchmark, .course.allowed_ns = benchmark->timeout_ns};
        attempt.benchmark.call = &call;
        attempt.outcome = cs_guard_run(run, &attempt, benchmark->timeout_ns);
        if (cs_guard_run(review, &attempt,
                         2 * attempt.course.allowed_ns + (uint64_t)MEETING_S * CS_SECOND))
            give_up(&attempt);
        if (!attempt.spoiled) { /* else the call's buffers are abandoned */
            cs_record_add(benchmark->record, attempt.course.times.at, attempt.course.times.count);
            cs_test_call_close(&call);
        }
        free(attempt.course.times.at);
        if (!attempt.spoiled)
            return true;
    }
}
