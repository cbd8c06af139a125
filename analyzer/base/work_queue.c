#include "analyzer/base/work_queue.h"

static uint64_t events_in(const struct cs_defs *defs, struct cs_stretch stretch)
{
    uint64_t events = 0;
    for (uint64_t i = stretch.first; i < stretch.end; i++)
        events += defs->locations.at[i].events;
    return events;
}

static struct cs_stretch first_rank_of(const struct cs_defs *defs, struct cs_stretch stretch)
{
    const struct cs_location *locations = defs->locations.at;
    uint64_t end = stretch.first;
    while (end < stretch.end && locations[end].rank == locations[stretch.first].rank)
        end++;
    return (struct cs_stretch){stretch.first, end};
}

static double cost_of(const struct cs_defs *defs, struct cs_stretch stretch)
{
    enum { OPENING = 500 }; /* a location costs as much as this many events */
    return (double)events_in(defs, stretch) + OPENING * (double)(stretch.end - stretch.first);
}

/* Where the stretch is cut so that about `fraction` of its cost lies before. */
static uint64_t cut_at(const struct cs_defs *defs, struct cs_stretch stretch, double fraction)
{
    for (double wanted = fraction * cost_of(defs, stretch); stretch.first < stretch.end;) {
        const struct cs_stretch rank = first_rank_of(defs, stretch);
        const double cost = cost_of(defs, rank);
        if (fraction < 1 && cost / 2 >= wanted)
            break;
        wanted -= cost;
        stretch.first = rank.end;
    }
    return stretch.first;
}

struct cs_stretch cs_work_queue_fixed(const struct cs_team *team, const struct cs_defs *defs)
{
    const struct cs_stretch all = {0, defs->locations.count};
    return (struct cs_stretch){cut_at(defs, all, (double)team->rank / team->size),
                               cut_at(defs, all, (team->rank + 1.0) / team->size)};
}

static int neighbour(const struct cs_work_queue *d, uint32_t ahead)
{
    return (int)((d->team->rank + ahead) % d->team->size);
}

static void expect_question(struct cs_work_queue *d)
{
    PMPI_Irecv(&d->wanted, 1, MPI_INT, neighbour(d, d->team->size - 1), CS_TAG_QUESTION,
               d->team->comm, &d->question);
}

static void send_question(const struct cs_work_queue *d, int wanted)
{
    PMPI_Send(&wanted, 1, MPI_INT, neighbour(d, 1), CS_TAG_QUESTION, d->team->comm);
}

/* Gives away what is left from `cut` on. Who gets nothing asks no more. */
static void answer(struct cs_work_queue *d, uint64_t cut)
{
    if (!d->wanted)
        return;
    const struct cs_stretch given = {cut, d->left.end};
    d->left.end = cut;
    d->events -= events_in(d->defs, given);
    if (given.first < given.end)
        expect_question(d);
    PMPI_Send(&given, 2, MPI_UINT64_T, neighbour(d, d->team->size - 1), CS_TAG_ANSWER,
              d->team->comm);
}

/* It goes on answering while it waits, or a ring of idle processes would wait for ever. */
static void ask(struct cs_work_queue *d)
{
    struct cs_stretch given;
    MPI_Request requests[2];
    PMPI_Irecv(&given, 2, MPI_UINT64_T, neighbour(d, 1), CS_TAG_ANSWER, d->team->comm, requests);
    send_question(d, true);
    for (int which = 1; which == 1;) {
        requests[1] = d->question;
        PMPI_Waitany(2, requests, &which, MPI_STATUS_IGNORE);
        d->question = requests[1];
        if (which == 1)
            answer(d, d->left.end);
    }
    d->left = given;
    d->events += events_in(d->defs, given);
    d->asking = given.first < given.end;
}

static void give_up(void *queue)
{
    cs_work_queue_end(queue);
}

void cs_work_queue_start(struct cs_work_queue *d, const struct cs_team *team,
                         const struct cs_defs *defs)
{
    *d = (struct cs_work_queue){.left = cs_work_queue_fixed(team, defs),
                                .team = team,
                                .defs = defs,
                                .question = MPI_REQUEST_NULL,
                                .asking = team->size > 1};
    d->events = events_in(defs, d->left);
    cs_team_before_abort(team, give_up, d);
    if (d->asking)
        expect_question(d);
}

bool cs_work_queue_take(struct cs_work_queue *d, struct cs_stretch *rank)
{
    if (d->left.first == d->left.end && d->asking)
        ask(d);
    const struct cs_stretch held = d->left;
    *rank = first_rank_of(d->defs, held);
    d->left.first = rank->end;
    int asked = 0;
    if (d->question != MPI_REQUEST_NULL)
        PMPI_Test(&d->question, &asked, MPI_STATUS_IGNORE);
    if (asked)
        answer(d, CS_MAX(cut_at(d->defs, held, 0.5), rank->end));
    return rank->first < rank->end;
}

void cs_work_queue_end(struct cs_work_queue *d)
{
    cs_team_released();
    if (d->asking)
        send_question(d, false);
    if (d->question == MPI_REQUEST_NULL)
        return;
    PMPI_Wait(&d->question, MPI_STATUS_IGNORE);
    answer(d, d->left.end);
}
