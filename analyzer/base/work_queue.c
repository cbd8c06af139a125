#include "analyzer/base/work_queue.h"

static uint64_t events_in(const struct cs_defs *defs, struct cs_location_range range)
{
    uint64_t events = 0;
    for (uint64_t i = range.first; i < range.end; i++)
        events += defs->locations.at[i].events;
    return events;
}

static struct cs_location_range first_rank_of(const struct cs_defs *defs,
                                              struct cs_location_range range)
{
    const struct cs_location *locations = defs->locations.at;
    uint64_t end = range.first;
    while (end < range.end && locations[end].rank == locations[range.first].rank)
        end++;
    return (struct cs_location_range){range.first, end};
}

static double cost_of(const struct cs_defs *defs, struct cs_location_range range)
{
    enum { OPENING = 500 }; /* a location costs as much as this many events */
    return (double)events_in(defs, range) + OPENING * (double)(range.end - range.first);
}

/* Where the range is cut so that about `fraction` of its cost lies before. */
static uint64_t cut_at(const struct cs_defs *defs, struct cs_location_range range, double fraction)
{
    for (double wanted = fraction * cost_of(defs, range); range.first < range.end;) {
        const struct cs_location_range rank = first_rank_of(defs, range);
        const double cost = cost_of(defs, rank);
        if (fraction < 1 && cost / 2 >= wanted)
            break;
        wanted -= cost;
        range.first = rank.end;
    }
    return range.first;
}

struct cs_location_range cs_work_queue_fixed(const struct cs_team *team, const struct cs_defs *defs)
{
    const struct cs_location_range all = {0, defs->locations.count};
    return (struct cs_location_range){cut_at(defs, all, (double)team->rank / team->size),
                                      cut_at(defs, all, (team->rank + 1.0) / team->size)};
}

static int neighbor(const struct cs_work_queue *queue, uint32_t ahead)
{
    return (int)((queue->team->rank + ahead) % queue->team->size);
}

static void expect_question(struct cs_work_queue *queue)
{
    PMPI_Irecv(&queue->wanted, 1, MPI_INT, neighbor(queue, queue->team->size - 1), CS_TAG_QUESTION,
               queue->team->comm, &queue->question);
}

static void send_question(const struct cs_work_queue *queue, int wanted)
{
    PMPI_Send(&wanted, 1, MPI_INT, neighbor(queue, 1), CS_TAG_QUESTION, queue->team->comm);
}

/* Gives away what is left from `cut` on. A process that gets nothing does not ask again. */
static void answer(struct cs_work_queue *queue, uint64_t cut)
{
    if (!queue->wanted)
        return;
    const struct cs_location_range given = {cut, queue->left.end};
    queue->left.end = cut;
    queue->events -= events_in(queue->defs, given);
    if (given.first < given.end)
        expect_question(queue);
    PMPI_Send(&given, 2, MPI_UINT64_T, neighbor(queue, queue->team->size - 1), CS_TAG_ANSWER,
              queue->team->comm);
}

/* Asks the next process for work. This one answers questions while it waits, since a ring of idle
 * processes would otherwise wait for ever. */
static void ask(struct cs_work_queue *queue)
{
    struct cs_location_range given;
    MPI_Request requests[2];
    PMPI_Irecv(&given, 2, MPI_UINT64_T, neighbor(queue, 1), CS_TAG_ANSWER, queue->team->comm,
               requests);
    send_question(queue, true);
    for (int which = 1; which == 1;) {
        requests[1] = queue->question;
        PMPI_Waitany(2, requests, &which, MPI_STATUS_IGNORE);
        queue->question = requests[1];
        if (which == 1)
            answer(queue, queue->left.end);
    }
    queue->left = given;
    queue->events += events_in(queue->defs, given);
    queue->asking = given.first < given.end;
}

static void end_before_abort(void *queue)
{
    cs_work_queue_end(queue);
}

void cs_work_queue_start(struct cs_work_queue *queue, const struct cs_team *team,
                         const struct cs_defs *defs)
{
    *queue = (struct cs_work_queue){.left = cs_work_queue_fixed(team, defs),
                                    .team = team,
                                    .defs = defs,
                                    .question = MPI_REQUEST_NULL,
                                    .asking = team->size > 1};
    queue->events = events_in(defs, queue->left);
    cs_team_set_abort_handler(team, end_before_abort, queue);
    if (queue->asking)
        expect_question(queue);
}

bool cs_work_queue_take(struct cs_work_queue *queue, struct cs_location_range *rank)
{
    if (queue->left.first == queue->left.end && queue->asking)
        ask(queue);
    const struct cs_location_range held = queue->left;
    *rank = first_rank_of(queue->defs, held);
    queue->left.first = rank->end;
    int asked = 0;
    if (queue->question != MPI_REQUEST_NULL)
        PMPI_Test(&queue->question, &asked, MPI_STATUS_IGNORE);
    if (asked)
        answer(queue, CS_MAX(cut_at(queue->defs, held, 0.5), rank->end));
    return rank->first < rank->end;
}

void cs_work_queue_end(struct cs_work_queue *queue)
{
    cs_team_clear_abort_handler(queue->team);
    if (queue->asking)
        send_question(queue, false);
    if (queue->question == MPI_REQUEST_NULL)
        return;
    PMPI_Wait(&queue->question, MPI_STATUS_IGNORE);
    answer(queue, queue->left.end);
}
