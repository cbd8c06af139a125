/* Probes a job's links. Rank 0 plans the rounds, the pairs of each round measure at the same time,
 * and rank 0 judges the results. */
#include "formats/runtime/links/naming.h"
#include "formats/runtime/links/pair.h"
#include "formats/runtime/links/plan.h"

#include <time.h>

enum {
    MAX_TRIES = 3,      /* a link counts as slow only if it is slow this many times */
    MAX_PASSES = 12,    /* retries improve the typical speed, so further links may then look slow */
    RETRY_ROUNDS = 256, /* retries are spread over so many rounds, not to slow each other down */
    FIRST_SLEEP_NS = 20000,
    LONGEST_SLEEP_NS = 1000000,
};

/* One link to measure. Tasks and their outcomes are sent between ranks as raw bytes. */
struct task {
    uint32_t round, link;
    uint32_t ranks[2];
    uint32_t inside;
};

struct outcome {
    uint32_t link;
    struct cs_pair_result result;
};

static bool read_record(struct cs_cursor *in, void *record, size_t size)
{
    if (cs_left(in) < size)
        return false;
    memcpy(record, cs_get_bytes(in, size).at, size);
    return true;
}

/* A barrier that sleeps, so that idle ranks leave cores and memory to those that measure. */
static void sleeping_barrier(const struct cs_team *team)
{
    MPI_Request request;
    if (team->size == 1 || PMPI_Ibarrier(team->comm, &request) != MPI_SUCCESS)
        return;
    struct timespec delay = {.tv_nsec = FIRST_SLEEP_NS};
    for (int done = 0; PMPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) {
        nanosleep(&delay, NULL);
        delay.tv_nsec = CS_MIN(delay.tv_nsec + delay.tv_nsec / 4, LONGEST_SLEEP_NS);
    }
}

/* Appends this rank's host if it is the first rank there. */
static int describe_host(const struct cs_team *team, struct cs_buf *buf, struct cs_error *err)
{
    struct cs_team local = CS_TEAM_ALONE;
    uint64_t last_rank = team->rank;
    if (team->size > 1) {
        MPI_Comm comm;
        const int code =
            PMPI_Comm_split_type(team->comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &comm);
        const int status = code == MPI_SUCCESS ? 0 : cs_fail(err, "MPI cannot group ranks by host");
        if (cs_team_agree(team, status, err) < 0)
            return -1;
        local = cs_team_of(comm);
        cs_team_fold(&local, CS_FOLD_MAX, &last_rank, 1);
        PMPI_Comm_free(&comm);
    }
    struct cs_links_host host = {
        .first_rank = team->rank, .last_rank = (uint32_t)last_rank, .ranks = local.size};
    char name[MPI_MAX_PROCESSOR_NAME] = "";
    int length = 0;
    PMPI_Get_processor_name(name, &length);
    cs_links_copy_name(host.name, sizeof host.name, name, (size_t)length);
    if (local.rank == 0)
        cs_put_bytes(buf, &host, sizeof host);
    return 0;
}

static int set_kind(struct cs_links *map, struct cs_link *link, const struct cs_link_kind *kind,
                    struct cs_error *err)
{
    for (link->kind = 0; link->kind < map->kinds.count; link->kind++) {
        const struct cs_link_kind *known = &map->kinds.at[link->kind];
        if (known->transport == kind->transport && known->evidence == kind->evidence &&
            known->inside == kind->inside && strcmp(known->library, kind->library) == 0)
            return 0;
    }
    if (map->kinds.count == CS_LINKS_MAX_KINDS)
        return cs_fail(err, "the job has more than %d kinds of link", CS_LINKS_MAX_KINDS);
    return CS_PUSH(map->kinds, *kind) ? 0 : cs_fail_memory(err);
}

/* Fills the map with the hosts and the planned links, on rank 0. A link's kind is CS_NONE until it
 * has been measured. */
static int start_map(struct cs_links *map, struct cs_cursor hosts, struct cs_links_plan *plan,
                     const struct cs_links_options *options, struct cs_error *err)
{
    static const struct cs_link_kind self = {CS_TRANSPORT_SELF, CS_EVIDENCE_INFERRED,
                                             .inside = true};
    cs_name_library(map->library);
    for (struct cs_links_host host; read_record(&hosts, &host, sizeof host);) {
        host.number = (uint32_t)map->hosts.count;
        if (!CS_PUSH(map->hosts, host))
            return cs_fail_memory(err);
    }
    if (cs_links_plan(plan, (uint32_t)map->hosts.count, options, err) < 0)
        return -1;
    CS_EACH (planned, *plan) {
        struct cs_link link = {planned->a, planned->b, .kind = CS_NONE};
        const bool lone = link.a == link.b && map->hosts.at[link.a].ranks == 1;
        if (lone && set_kind(map, &link, &self, err) < 0)
            return -1;
        if (!CS_PUSH(map->links, link))
            return cs_fail_memory(err);
    }
    CS_SORT(map->links, cs_link_compare);
    return 0;
}

static int plan_probes(const struct cs_team *team, const struct cs_links_options *options,
                       struct cs_links *map, struct cs_links_plan *plan, struct cs_error *err)
{
    struct cs_buf hosts = {0};
    int status = describe_host(team, &hosts, err);
    if (status == 0)
        status = cs_team_gather(team, &hosts, err);
    if (status == 0 && team->rank == 0)
        status = start_map(map, cs_cursor_of(&hosts), plan, options, err);
    cs_buf_free(&hosts);
    return cs_team_agree(team, status, err);
}

static bool needs_retry(const struct cs_links *map, const struct cs_planned_pair *planned)
{
    return planned->tries < MAX_TRIES &&
           cs_links_find(map, planned->a, planned->b)->odd == CS_ODD_SLOW;
}

/* Appends a task for each link that has not been measured yet, or that looks slow. */
static void write_tasks(const struct cs_links *map, struct cs_links_plan *plan,
                        struct cs_buf *tasks)
{
    size_t retries = 0;
    CS_EACH (planned, *plan)
        retries += needs_retry(map, planned);
    const size_t at_once = retries ? (retries - 1) / RETRY_ROUNDS + 1 : SIZE_MAX;
    uint32_t round = 0, planned_round = 0;
    size_t in_round = 0;
    CS_EACH (planned, *plan) {
        const struct cs_link *link = cs_links_find(map, planned->a, planned->b);
        if (link->kind != CS_NONE && !needs_retry(map, planned))
            continue;
        planned->tries++;
        if (planned->round != planned_round || in_round == at_once) {
            planned_round = planned->round;
            round++;
            in_round = 0;
        }
        in_round++;
        const struct cs_links_host *a = &map->hosts.at[link->a], *b = &map->hosts.at[link->b];
        const uint32_t index = (uint32_t)(link - map->links.at);
        const struct task task = {
            round, index, {a->first_rank, a == b ? a->last_rank : b->first_rank}, a == b};
        cs_put_bytes(tasks, &task, sizeof task);
    }
}

static void run_tasks(struct cs_prober *prober, struct cs_cursor tasks, struct cs_buf *outcomes)
{
    const uint32_t rank = prober->team.rank;
    uint32_t round = CS_NONE;
    for (struct task task; read_record(&tasks, &task, sizeof task); round = task.round) {
        if (task.round != round)
            sleeping_barrier(&prober->team);
        if (rank != task.ranks[0] && rank != task.ranks[1])
            continue;
        const bool leads = rank == task.ranks[0];
        const struct outcome outcome = {task.link,
                                        cs_pair_probe(prober, task.ranks[leads], task.inside)};
        if (leads)
            cs_put_bytes(outcomes, &outcome, sizeof outcome);
    }
    sleeping_barrier(&prober->team);
}

/* A link that is measured again keeps its kind and its best figures. */
static int read_outcomes(struct cs_links *map, struct cs_cursor outcomes, struct cs_error *err)
{
    for (struct outcome outcome; read_record(&outcomes, &outcome, sizeof outcome);) {
        struct cs_link *link = &map->links.at[outcome.link];
        const struct cs_link_speed speed = outcome.result.speed;
        if (link->kind == CS_NONE) {
            link->speed = speed;
            if (set_kind(map, link, &outcome.result.kind, err) < 0)
                return -1;
        } else if (speed.latency_ns) {
            link->speed.latency_ns = CS_MIN(link->speed.latency_ns, speed.latency_ns);
            link->speed.bytes_per_s = CS_MAX(link->speed.bytes_per_s, speed.bytes_per_s);
        }
    }
    return 0;
}

/* Collective. Returns 1 if any link was measured, 0 if none was left, or -1 on failure. */
static int run_pass(struct cs_prober *prober, struct cs_links_plan *plan, double slow,
                    struct cs_links *map, struct cs_error *err)
{
    const struct cs_team *team = &prober->team;
    struct cs_buf tasks = {0}, outcomes = {0};
    write_tasks(map, plan, &tasks);
    int status = cs_team_spread(team, &tasks, err);
    const bool busy = status == 0 && tasks.count;
    if (busy) {
        run_tasks(prober, cs_cursor_of(&tasks), &outcomes);
        status = cs_team_gather(team, &outcomes, err);
    }
    if (status == 0 && team->rank == 0 &&
        (read_outcomes(map, cs_cursor_of(&outcomes), err) < 0 ||
         cs_links_judge(map, slow, err) < 0))
        status = -1;
    cs_buf_free(&tasks);
    cs_buf_free(&outcomes);
    return cs_team_agree(team, status, err) < 0 ? -1 : busy;
}

/* The communicator is made by a split, since a duplicate would run the application's attribute
 * callbacks. */
static int open_prober(struct cs_prober *prober, const struct cs_team *team, struct cs_error *err)
{
    prober->buffer = calloc(1, CS_PAIR_BYTES);
    int status = prober->buffer ? 0 : cs_fail_memory(err);
    if (team->size == 1)
        return status;
    MPI_Errhandler handler;
    PMPI_Comm_get_errhandler(team->comm, &handler);
    PMPI_Comm_set_errhandler(team->comm, MPI_ERRORS_RETURN); /* the new one inherits this */
    if (PMPI_Comm_split(team->comm, 0, 0, &prober->team.comm) != MPI_SUCCESS) {
        prober->team.comm = MPI_COMM_NULL;
        status = cs_fail(err, "MPI cannot make another communicator");
    }
    PMPI_Comm_set_errhandler(team->comm, handler);
    PMPI_Errhandler_free(&handler);
    return cs_team_agree(team, status, err);
}

/* A message that was given up may still arrive. It must find its buffer, and must not be
 * delivered to a new communicator that reuses this one's id. So neither is freed in that case. */
static void close_prober(struct cs_prober *prober, const struct cs_team *team)
{
    uint64_t abandoned = prober->abandoned;
    cs_team_fold(team, CS_FOLD_MAX, &abandoned, 1);
    if (!prober->abandoned)
        free(prober->buffer);
    if (!abandoned && prober->team.comm != MPI_COMM_NULL)
        PMPI_Comm_free(&prober->team.comm);
}

int cs_links_probe(const struct cs_team *team, const struct cs_links_options *options,
                   struct cs_links *map, struct cs_error *err)
{
    *map = (struct cs_links){0};
    struct cs_prober prober = {{team->rank, team->size, MPI_COMM_NULL, team->ops},
                               .timeout_ns = options->timeout_ns};
    struct cs_links_plan plan = {0};
    int status = open_prober(&prober, team, err);
    if (status == 0)
        status = plan_probes(&prober.team, options, map, &plan, err);
    for (int pass = 0; status >= 0 && pass < MAX_PASSES; pass++)
        if ((status = run_pass(&prober, &plan, options->slow, map, err)) == 0)
            break;
    close_prober(&prober, team);
    free(plan.at);
    if (status < 0)
        cs_links_free(map);
    return CS_MIN(status, 0);
}
