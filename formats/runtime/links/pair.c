#include "formats/runtime/links/pair.h"

#include "formats/base/clock.h"
#include "formats/runtime/links/naming.h"
#include "formats/runtime/links/sockets.h"

#include <sched.h>

enum {
    SMALL_BYTES = 8,
    SMALL_TRIPS = 32,
    LARGE_TRIPS = 4,
    NOISE_BYTES = CS_PAIR_BYTES / 16, /* control messages stay far below this */
    SPIN_NS = 3000, /* after this a waiting rank yields, in case its peer needs the core */
};

struct pair {
    struct cs_prober *prober;
    int peer;
    bool leads, failed;
};

static bool completes(MPI_Request *request, uint64_t timeout_ns)
{
    const uint64_t start = cs_now_ns();
    for (int done = 0; PMPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS;) {
        if (done)
            return true;
        const uint64_t waited = cs_now_ns() - start;
        if (waited > timeout_ns)
            break;
        if (waited > SPIN_NS)
            sched_yield();
    }
    return false;
}

/* Does nothing once the pair has failed. */
static void transfer(struct pair *pair, bool sends, int size)
{
    if (pair->failed)
        return;
    struct cs_prober *prober = pair->prober;
    MPI_Comm comm = prober->team.comm;
    MPI_Request request = MPI_REQUEST_NULL;
    const int code =
        sends
            ? PMPI_Isend(prober->buffer, size, MPI_BYTE, pair->peer, CS_TAG_PROBE, comm, &request)
            : PMPI_Irecv(prober->buffer, size, MPI_BYTE, pair->peer, CS_TAG_PROBE, comm, &request);
    if (code == MPI_SUCCESS && completes(&request, prober->timeout_ns))
        return;
    pair->failed = prober->abandoned = true;
    if (code != MPI_SUCCESS || request == MPI_REQUEST_NULL)
        return;
    if (!sends)
        PMPI_Cancel(&request);
    PMPI_Request_free(&request);
}

/* Returns half the time of a round trip, and never 0. */
static uint64_t round_trip(struct pair *pair, int size)
{
    const uint64_t start = cs_now_ns();
    transfer(pair, pair->leads, size);
    transfer(pair, !pair->leads, size);
    return (cs_now_ns() - start) / 2 + 1;
}

/* Measures the speed, and returns how this rank got its messages. Other traffic can only add to
 * times and to counters, so the least of each is used. */
static enum cs_transport measure(struct pair *pair, struct cs_link_speed *speed)
{
    uint64_t small_ns = UINT64_MAX, large_ns = UINT64_MAX;
    for (int i = 0; i < SMALL_TRIPS; i++) {
        const uint64_t ns = round_trip(pair, SMALL_BYTES);
        small_ns = CS_MIN(small_ns, ns);
    }
    struct cs_map seen = {0};
    int64_t least = cs_tcp_received(&seen) < 0 ? -1 : INT64_MAX;
    for (int i = 0; i < LARGE_TRIPS; i++) {
        round_trip(pair, SMALL_BYTES); /* now both have read their counters */
        const uint64_t ns = round_trip(pair, CS_PAIR_BYTES);
        const int64_t bytes = cs_tcp_received(&seen);
        large_ns = CS_MIN(large_ns, ns);
        least = CS_MIN(least, bytes);
    }
    cs_map_free(&seen);
    *speed = (struct cs_link_speed){small_ns, (uint64_t)CS_PAIR_BYTES * CS_SECOND / large_ns};
    if (least < NOISE_BYTES)
        return least < 0 ? CS_TRANSPORT_UNKNOWN : CS_TRANSPORT_NOT_TCP;
    return least < CS_PAIR_BYTES ? CS_TRANSPORT_PART_TCP : CS_TRANSPORT_TCP;
}

/* Tells the leading rank what its peer saw, and there combines the two directions. */
static enum cs_transport both_ways(struct pair *pair, enum cs_transport mine)
{
    pair->prober->buffer[0] = (uint8_t)mine;
    transfer(pair, !pair->leads, 1);
    const unsigned theirs = pair->prober->buffer[0];
    if (pair->failed)
        return CS_TRANSPORT_FAILED;
    if (mine == CS_TRANSPORT_UNKNOWN || theirs == CS_TRANSPORT_UNKNOWN)
        return CS_TRANSPORT_UNKNOWN;
    return mine == theirs ? mine : CS_TRANSPORT_PART_TCP;
}

static enum cs_transport transport_of_btl(const char *name)
{
    if (!strcmp(name, "vader") || !strcmp(name, "sm") || !strcmp(name, "smcuda"))
        return CS_TRANSPORT_SHM;
    return strcmp(name, "tcp") == 0 ? CS_TRANSPORT_TCP : CS_TRANSPORT_NOT_TCP;
}

/* TCP traffic that the kernel counted decides. Otherwise the MPI library's report is used, and
 * without one the transport is inferred. */
static struct cs_link_kind classify(enum cs_transport seen, const struct cs_route *route,
                                    bool inside)
{
    struct cs_link_kind kind = {seen, CS_EVIDENCE_OBSERVED, .inside = inside};
    memcpy(kind.library, route->name, sizeof kind.library);
    if (seen == CS_TRANSPORT_TCP || seen == CS_TRANSPORT_PART_TCP)
        return kind;
    if (route->exact) {
        kind.transport = transport_of_btl(route->name);
        kind.evidence = CS_EVIDENCE_REPORTED;
    } else if (seen == CS_TRANSPORT_UNKNOWN) {
        kind.evidence = CS_EVIDENCE_NONE;
    } else if (inside) {
        kind.transport = CS_TRANSPORT_SHM;
        kind.evidence = CS_EVIDENCE_INFERRED;
    }
    return kind;
}

struct cs_pair_result cs_pair_probe(struct cs_prober *prober, uint32_t peer, bool inside)
{
    struct pair pair = {prober, (int)peer, .leads = prober->team.rank < peer};
    struct cs_link_speed speed;
    const enum cs_transport seen = both_ways(&pair, measure(&pair, &speed));
    if (seen == CS_TRANSPORT_FAILED)
        return (struct cs_pair_result){.kind = {seen, CS_EVIDENCE_OBSERVED, .inside = inside}};
    const struct cs_route route = cs_name_route(prober->team.comm, peer);
    return (struct cs_pair_result){classify(seen, &route, inside), speed};
}
