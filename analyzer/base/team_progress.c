#include "analyzer/base/team_progress.h"

#include "analyzer/base/units.h"
#include "formats/base/clock.h"

enum { POLL_NS = CS_SECOND / 100, IDLE_NS = CS_SECOND / 2000, LINE_NS = 2 * CS_SECOND };

static void finish_before_abort(void *shared)
{
    cs_team_progress_finish(shared);
}

void cs_team_progress_start(struct cs_team_progress *shared, const struct cs_team *team,
                            const char *what, uint64_t share)
{
    cs_team_fold(team, CS_FOLD_SUM, &share, 1);
    *shared = (struct cs_team_progress){.team = team,
                                        .progress = cs_progress_start(what, share, team->rank == 0),
                                        .request = MPI_REQUEST_NULL};
    shared->line_due_ns = shared->progress.started_ns + LINE_NS;
    cs_team_set_abort_handler(team, finish_before_abort, shared);
}

/* Under a launcher there is no terminal, so progress is printed as lines, at growing intervals. */
static void show(struct cs_team_progress *shared, uint64_t done)
{
    const struct cs_progress *p = &shared->progress;
    const uint64_t now = cs_now_ns(), spent = now - p->started_ns;
    cs_progress_show(&shared->progress, done);
    if (p->enabled || shared->team->rank || !done || now < shared->line_due_ns)
        return;
    cs_note("%s %s/%s, %s left", p->what, CS_WORD(cs_count(done)), CS_WORD(cs_count(p->total)),
            CS_WORD(cs_ns((double)spent * (double)(p->total - done) / (double)done)));
    shared->line_due_ns = now + CS_MAX(LINE_NS, spent / 8);
}

/* Starts the next reduction once the last has completed. All ranks get the same sums, so they all
 * stop after the same reduction. */
static bool all_finished(struct cs_team_progress *shared, bool finished)
{
    int arrived;
    PMPI_Test(&shared->request, &arrived, MPI_STATUS_IGNORE);
    if (!arrived)
        return false;
    if (shared->sums[1] == shared->team->size)
        return true;
    show(shared, shared->sums[0]);
    shared->sums[0] = shared->done;
    shared->sums[1] = finished;
    PMPI_Iallreduce(MPI_IN_PLACE, shared->sums, 2, MPI_UINT64_T, MPI_SUM, shared->team->comm,
                    &shared->request);
    return false;
}

void cs_team_progress_tick(struct cs_team_progress *shared)
{
    shared->done++;
    if (shared->team->size == 1) {
        cs_progress_show(&shared->progress, shared->done);
    } else if (cs_now_ns() >= shared->due_ns) {
        all_finished(shared, false);
        shared->due_ns = cs_now_ns() + POLL_NS;
    }
}

uint64_t cs_team_progress_finish(struct cs_team_progress *shared)
{
    cs_team_clear_abort_handler(shared->team);
    while (shared->team->size > 1 && !all_finished(shared, true))
        nanosleep(&(struct timespec){.tv_nsec = IDLE_NS}, NULL);
    cs_progress_end(&shared->progress);
    return shared->team->size > 1 ? shared->sums[0] : shared->done;
}
