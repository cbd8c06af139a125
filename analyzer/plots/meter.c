#include "analyzer/plots/meter.h"

#include "analyzer/base/units.h"
#include "formats/base/clock.h"

enum { POLL_NS = CS_SECOND / 100, IDLE_NS = CS_SECOND / 2000, LINE_NS = 2 * CS_SECOND };

static void give_up(void *meter)
{
    cs_meter_finish(meter);
}

void cs_meter_start(struct cs_meter *m, const struct cs_team *team, const char *what,
                    uint64_t share)
{
    cs_team_fold(team, CS_FOLD_SUM, &share, 1);
    *m = (struct cs_meter){.team = team,
                           .progress = cs_progress_start(what, share, team->rank == 0),
                           .request = MPI_REQUEST_NULL};
    m->line_due_ns = m->progress.started_ns + LINE_NS;
    cs_team_before_abort(team, give_up, m);
}

/* A launcher hides the terminal, so there progress comes as lines, ever further apart. */
static void show(struct cs_meter *m, uint64_t done)
{
    const struct cs_progress *p = &m->progress;
    const uint64_t now = cs_now_ns(), spent = now - p->started_ns;
    cs_progress_show(&m->progress, done);
    if (p->enabled || m->team->rank || !done || now < m->line_due_ns)
        return;
    cs_note("%s %s/%s, %s left", p->what, CS_WORD(cs_count(done)), CS_WORD(cs_count(p->total)),
            CS_WORD(cs_ns((double)spent * (double)(p->total - done) / (double)done)));
    m->line_due_ns = now + CS_MAX(LINE_NS, spent / 8);
}

/* Starts the next sum once the last is in. All ranks get the same sums, and so stop at the same. */
static bool all_finished(struct cs_meter *m, bool finished)
{
    int arrived;
    PMPI_Test(&m->request, &arrived, MPI_STATUS_IGNORE);
    if (!arrived)
        return false;
    if (m->sums[1] == m->team->size)
        return true;
    show(m, m->sums[0]);
    m->sums[0] = m->done;
    m->sums[1] = finished;
    PMPI_Iallreduce(MPI_IN_PLACE, m->sums, 2, MPI_UINT64_T, MPI_SUM, m->team->comm, &m->request);
    return false;
}

void cs_meter_tick(struct cs_meter *m)
{
    m->done++;
    if (m->team->size == 1) {
        cs_progress_show(&m->progress, m->done);
    } else if (cs_now_ns() >= m->due_ns) {
        all_finished(m, false);
        m->due_ns = cs_now_ns() + POLL_NS;
    }
}

uint64_t cs_meter_finish(struct cs_meter *m)
{
    cs_team_released();
    while (m->team->size > 1 && !all_finished(m, true))
        nanosleep(&(struct timespec){.tv_nsec = IDLE_NS}, NULL);
    cs_progress_end(&m->progress);
    return m->team->size > 1 ? m->sums[0] : m->done;
}
