/* Ranks need no message to learn of trouble: every call is followed by a barrier, in which the
 * others run out of time too. Then all meet on the ring's spare communicator. */
#include "analyzer/tuner/rescue.h"

#include "analyzer/cli/value.h"
#include "analyzer/tuner/guard.h"
#include "formats/base/clock.h"

#include <unistd.h>

enum { MEETING_S = 3 }; /* for the review, on top of the time that other ranks take to come */

struct attempt {
    struct cs_race race;
    struct cs_course course;
    int outcome; /* this rank's, from cs_guard_run() */
    bool spoiled;
    struct cs_error reason;
};

static void run(void *data)
{
    struct attempt *attempt = data;
    cs_race_run(&attempt->race, &attempt->course);
}

static int describe(const struct attempt *attempt, struct cs_error *reason)
{
    if (attempt->outcome == CS_GUARD_LATE)
        return cs_fail(reason, "hung: no answer in %s", CS_WORD(cs_ns(attempt->course.allowed_ns)));
    return cs_fail(reason, "crashed on rank %u: %s", attempt->race.ring->team.rank,
                   strsignal(attempt->outcome));
}

/* A crash makes the other ranks late, so it is the reason if there is one. */
static void review(void *data)
{
    struct attempt *attempt = data;
    struct cs_ring *ring = attempt->race.ring;
    const struct cs_course *course = &attempt->course;
    enum { STEP = CS_COUNT(ring->fields->at) };
    uint64_t worst[] = {attempt->outcome != 0, attempt->outcome > 0,
                        course->turns * STEP + course->suspect};
    cs_team_fold(&ring->spare, CS_FOLD_MAX, worst, CS_COUNT(worst));
    if (!(attempt->spoiled = worst[0]))
        return;
    const bool witness = worst[1] ? attempt->outcome > 0 : attempt->outcome != 0;
    cs_team_agree(&ring->spare, witness ? describe(attempt, &attempt->reason) : 0,
                  &attempt->reason);
    struct cs_entrant *culprit = &ring->fields[attempt->race.what->op].at[worst[2] % STEP];
    if (!culprit->failed)
        cs_race_fail(&attempt->race, culprit, attempt->reason.text);
    culprit->comm = MPI_COMM_NULL;
    cs_ring_renew(ring);
}

/* MPI_Abort() would need the library that has just stopped working. Launchers end a job whose rank
 * exits early. */
static _Noreturn void give_up(const struct attempt *attempt)
{
    const struct cs_race *race = &attempt->race;
    const struct cs_entrant *suspect =
        &race->ring->fields[race->what->op].at[attempt->course.suspect];
    if (race->ring->team.rank == 0)
        cs_note("MPI does not recover from %s %s%s", cs_tuned[race->what->op].name,
                suspect->choice.name,
                race->record->ledger.regular ? "; the same command continues without it" : "");
    else /* let rank 0 speak first */
        sleep(MEETING_S + (unsigned)(attempt->course.allowed_ns / CS_SECOND));
    _exit(1);
}

bool cs_rescue_race(const struct cs_race *race, const struct cs_load *load, uint64_t memory)
{
    for (;;) {
        struct cs_exercise exercise;
        if (!cs_exercise_open(&exercise, load, &race->ring->team, memory))
            return false;
        struct attempt attempt = {*race, .course.allowed_ns = race->timeout_ns};
        attempt.race.exercise = &exercise;
        attempt.outcome = cs_guard_run(run, &attempt, race->timeout_ns);
        if (cs_guard_run(review, &attempt,
                         2 * attempt.course.allowed_ns + (uint64_t)MEETING_S * CS_SECOND))
            give_up(&attempt);
        if (!attempt.spoiled) { /* else the exercise's buffers are abandoned */
            cs_record_add(race->record, attempt.course.times.at, attempt.course.times.count);
            cs_exercise_close(&exercise);
        }
        free(attempt.course.times.at);
        if (!attempt.spoiled)
            return true;
    }
}
