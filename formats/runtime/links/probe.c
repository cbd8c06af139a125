/* The probe: rank 0 plans, the pairs of each round measure at once, and rank 0 judges. */
#include "formats/runtime/links/naming.h"
#include "formats/runtime/links/pair.h"
#include "formats/runtime/links/plan.h"

#include <time.h>

enum {
    MAX_TRIES = 3,        /* a link is slow only if it stays so when measured again, and again */
    MAX_PASSES = 12,      /* better figures raise the standard, which can make new suspects */
    SUSPECT_ROUNDS = 256, /* suspects spread over this many, lest they slow each other */
    FIRST_NAP_NS = 20000,
    LONGEST_NAP_NS = 1000000,
};

/* These two travel between ranks as they are. */
struct order {
    uint32_t round, link;
    uint32_t ranks[2];
    uint32_t inside;
};

struct answer {
    uint32_t link;
    struct cs_pair_result result;
};

static bool take(struct cs_cursor *in, void *record, size_t size)
{
    if (cs_left(in) < size)
        return false;
    memcpy(record, cs_get_bytes(in, size).at, size);
    return true;
}

/* A barrier that sleeps, so that idle ranks leave cores and memory to those that measure. */
static void rest(const struct cs_team *team)
{
    MPI_Request request;
    if (team->size == 1 || PMPI_Ibarrier(team->comm, &request) != MPI_SUCCESS)
        return;
    struct timespec nap = {.tv_nsec = FIRST_NAP_NS};
    for (int done = 0; PMPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done;) {
        nanosleep(&nap, NULL);
        nap.tv_nsec = CS_MIN(nap.tv_nsec + nap.tv_nsec / 4, LONGEST_NAP_NS);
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

/* On rank 0. Links that are still to be measured have no kind. */
static int lay_out(struct cs_links *map, struct cs_cursor hosts, struct cs_links_plan *plan,
                   const struct cs_links_options *options, struct cs_error *err)
{
    static const struct cs_link_kind self = {CS_TRANSPORT_SELF, CS_EVIDENCE_INFERRED,
                                             .inside = true};
    cs_name_library(map->library);
    for (struct cs_links_host host; take(&hosts, &host, sizeof host);) {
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

static int survey(const struct cs_team *team, const struct cs_links_options *options,
                  struct cs_links *map, struct cs_links_plan *plan, struct cs_error *err)
{
    struct cs_buf hosts = {0};
    int status = describe_host(team, &hosts, err);
    if (status == 0)
        status = cs_team_gather(team, &hosts, err);
    if (status == 0 && team->rank == 0)
        status = lay_out(map, cs_cursor_of(&hosts), plan, options, err);
    cs_buf_free(&hosts);
    return cs_team_agree(team, status, err);
}

static bool is_suspect(const struct cs_links *map, const struct cs_planned_pair *planned)
{
    return planned->tries < MAX_TRIES &&
           cs_links_find(map, planned->a, planned->b)->odd == CS_ODD_SLOW;
}

/* Orders the links that are new or look slow to be measured. */
static void write_orders(const struct cs_links *map, struct cs_links_plan *plan,
                         struct cs_buf *orders)
{
    size_t suspects = 0;
    CS_EACH (planned, *plan)
        suspects += is_suspect(map, planned);
    const size_t at_once = suspects ? (suspects - 1) / SUSPECT_ROUNDS + 1 : SIZE_MAX;
    uint32_t round = 0, planned_round = 0;
    size_t in_round = 0;
    CS_EACH (planned, *plan) {
        const struct cs_link *link = cs_links_find(map, planned->a, planned->b);
        if (link->kind != CS_NONE && !is_suspect(map, planned))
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
        const struct order order = {
            round, index, {a->first_rank, a == b ? a->last_rank : b->first_rank}, a == b};
        cs_put_bytes(orders, &order, sizeof order);
    }
}

static void follow_orders(struct cs_prober *prober, struct cs_cursor orders, struct cs_buf *answers)
{
    const uint32_t rank = prober->team.rank;
    uint32_t round = CS_NONE;
    for (struct order order; take(&orders, &order, sizeof order); round = order.round) {
        if (order.round != round)
            rest(&prober->team);
        if (rank != order.ranks[0] && rank != order.ranks[1])
            continue;
        const bool leads = rank == order.ranks[0];
        const struct answer answer = {order.link,
                                      cs_pair_probe(prober, order.ranks[leads], order.inside)};
        if (leads)
            cs_put_bytes(answers, &answer, sizeof answer);
    }
    rest(&prober->team);
}

/* A link that is measured again keeps its kind and its best figures. */
static int read_answers(struct cs_links *map, struct cs_cursor answers, struct cs_error *err)
{
    for (struct answer answer; take(&answers, &answer, sizeof answer);) {
        struct cs_link *link = &map->links.at[answer.link];
        const struct cs_link_speed speed = answer.result.speed;
        if (link->kind == CS_NONE) {
            link->speed = speed;
            if (set_kind(map, link, &answer.result.kind, err) < 0)
                return -1;
        } else if (speed.latency_ns) {
            link->speed.latency_ns = CS_MIN(link->speed.latency_ns, speed.latency_ns);
            link->speed.bytes_per_s = CS_MAX(link->speed.bytes_per_s, speed.bytes_per_s);
        }
    }
    return 0;
}

/* Returns 1 if it measured anything, else 0 or -1. */
static int run_pass(struct cs_prober *prober, struct cs_links_plan *plan, double slow,
                    struct cs_links *map, struct cs_error *err)
{
    const struct cs_team *team = &prober->team;
    struct cs_buf orders = {0}, answers = {0};
    write_orders(map, plan, &orders);
    int status = cs_team_spread(team, &orders, err);
    const bool busy = status == 0 && orders.count;
    if (busy) {
        follow_orders(prober, cs_cursor_of(&orders), &answers);
        status = cs_team_gather(team, &answers, err);
    }
    if (status == 0 && team->rank == 0 &&
        (read_answers(map, cs_cursor_of(&answers), err) < 0 || cs_links_judge(map, slow, err) < 0))
        status = -1;
    cs_buf_free(&orders);
    cs_buf_free(&answers);
    return cs_team_agree(team, status, err) < 0 ? -1 : busy;
}

/* A split, since a duplicate would run the application's attribute callbacks. */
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

/* A message that was given up may still arrive. It must find its buffer, and must not meet a new
 * communicator under the old one's id, so both then stay. */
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
        status = survey(&prober.team, options, map, &plan, err);
    for (int pass = 0; status >= 0 && pass < MAX_PASSES; pass++)
        if ((status = run_pass(&prober, &plan, options->slow, map, err)) == 0)
            break;
    close_prober(&prober, team);
    free(plan.at);
    if (status < 0)
        cs_links_free(map);
    return CS_MIN(status, 0);
}
