/* Finds the odd links, and the hosts that cause them. */
#include "formats/runtime/links/links.h"

/* Placement and scheduling alone spread latencies by this much. */
enum { LATENCY_MARGIN_NS = 10000 };

/* What links one host has. */
struct host_links {
    uint64_t kinds;        /* a bit for each kind that it has a link of */
    uint32_t links;        /* to other hosts */
    uint32_t odd[CS_ODDS]; /* of those, by reason */
    bool listed;
};

/* Sets a kind's count and its typical and worst speeds. `values` has room for two per link. */
static void sum_up_kind(struct cs_links *map, uint32_t index, uint64_t *values)
{
    uint64_t *latencies = values, *rates = values + map->links.count;
    uint32_t count = 0;
    CS_EACH (link, map->links) {
        if (link->kind == index) {
            latencies[count] = link->speed.latency_ns;
            rates[count++] = link->speed.bytes_per_s;
        }
    }
    struct cs_link_kind *kind = &map->kinds.at[index];
    kind->links = count;
    if (!count)
        return;
    qsort(latencies, count, sizeof *values, cs_compare_u64);
    qsort(rates, count, sizeof *values, cs_compare_u64);
    kind->typical = (struct cs_link_speed){latencies[count / 4], rates[count - 1 - count / 4]};
    kind->worst = (struct cs_link_speed){latencies[count - 1], rates[0]};
}

static bool uses_tcp(const struct cs_link_kind *kind)
{
    return kind->transport == CS_TRANSPORT_TCP || kind->transport == CS_TRANSPORT_PART_TCP;
}

static bool comparable(const struct cs_link_kind *kind)
{
    return kind->transport == CS_TRANSPORT_SHM || kind->transport == CS_TRANSPORT_NOT_TCP ||
           (uses_tcp(kind) && !kind->inside);
}

/* Returns the commonest kind, but prefers to TCP any transport that half of the hosts have.
 * Libraries fall back on TCP, so one bad host in three already puts most links on it. */
static uint32_t usual_kind(const struct cs_links *map, const struct host_links *by_host,
                           bool inside)
{
    uint32_t usual = CS_NONE;
    uint64_t best = 0;
    for (uint32_t k = 0; k < map->kinds.count; k++) {
        const struct cs_link_kind *kind = &map->kinds.at[k];
        size_t hosts = 0;
        for (size_t h = 0; h < map->hosts.count; h++)
            hosts += by_host[h].kinds >> k & 1;
        const bool preferred = !uses_tcp(kind) && 2 * hosts >= map->hosts.count;
        const uint64_t score = (uint64_t)preferred << 32 | kind->links;
        if (kind->inside == inside && comparable(kind) && score > best) {
            best = score;
            usual = k;
        }
    }
    return usual;
}

static bool is_slow(struct cs_link_speed speed, struct cs_link_speed typical, double factor)
{
    return (double)speed.bytes_per_s * factor < (double)typical.bytes_per_s ||
           ((double)speed.latency_ns > (double)typical.latency_ns * factor &&
            speed.latency_ns > typical.latency_ns + LATENCY_MARGIN_NS);
}

static enum cs_odd reason_for(const struct cs_links *map, const struct cs_link *link,
                              const uint32_t usual[2], double slow)
{
    const struct cs_link_kind *kind = &map->kinds.at[link->kind];
    if (kind->transport == CS_TRANSPORT_FAILED)
        return CS_ODD_FAILED;
    if (kind->inside && uses_tcp(kind))
        return CS_ODD_TCP_INSIDE;
    if (comparable(kind) && strcmp(cs_link_transport(kind),
                                   cs_link_transport(&map->kinds.at[usual[kind->inside]])) != 0)
        return CS_ODD_TRANSPORT;
    return is_slow(link->speed, kind->typical, slow) ? CS_ODD_SLOW : CS_ODD_NONE;
}

/* Whether at least two, and three quarters, of the host's links are odd for this reason. */
static bool to_blame(const struct host_links *counts, enum cs_odd odd)
{
    return counts->odd[odd] >= 2 && 4 * counts->odd[odd] >= 3 * counts->links;
}

static void add_oddity(struct cs_links *map, size_t limit, struct cs_oddity oddity)
{
    map->oddity_count++;
    if (map->oddities.count < limit)
        map->oddities.at[map->oddities.count++] = oddity;
}

/* Lists either the hosts to blame, or the links that no such host explains. */
static void list_oddities(struct cs_links *map, struct host_links *by_host, const uint32_t usual[2],
                          enum cs_odd odd, bool hosts, size_t limit)
{
    for (uint32_t i = 0; i < map->links.count; i++) {
        const struct cs_link *link = &map->links.at[i];
        if (link->odd != odd)
            continue;
        const uint32_t kind = odd == CS_ODD_TRANSPORT ? usual[link->a == link->b] : link->kind;
        bool explained = false;
        for (int end = 0; end < 2 && link->a != link->b; end++) {
            const uint32_t host = end ? link->b : link->a;
            if (!to_blame(&by_host[host], odd))
                continue;
            if (hosts && !by_host[host].listed)
                add_oddity(map, limit, (struct cs_oddity){i, host, by_host[host].odd[odd], kind});
            explained = true;
            by_host[host].listed = hosts;
        }
        if (!hosts && !explained)
            add_oddity(map, limit, (struct cs_oddity){i, CS_NONE, 1, kind});
    }
}

static void find_oddities(struct cs_links *map, struct host_links *by_host, double slow)
{
    CS_EACH (link, map->links) {
        by_host[link->a].kinds |= (uint64_t)1 << link->kind;
        by_host[link->b].kinds |= (uint64_t)1 << link->kind;
    }
    const uint32_t usual[2] = {usual_kind(map, by_host, false), usual_kind(map, by_host, true)};
    CS_EACH (link, map->links) {
        link->odd = reason_for(map, link, usual, slow);
        for (int end = 0; end < 2 && link->a != link->b; end++) {
            struct host_links *counts = &by_host[end ? link->b : link->a];
            counts->links++;
            counts->odd[link->odd]++;
        }
    }
    map->oddities.count = map->oddity_count = 0;
    for (enum cs_odd odd = CS_ODD_NONE + 1; odd < CS_ODDS; odd++) {
        const size_t limit = map->oddities.count + CS_LINKS_MAX_LISTED;
        list_oddities(map, by_host, usual, odd, true, limit);
        list_oddities(map, by_host, usual, odd, false, limit);
    }
}

int cs_links_judge(struct cs_links *map, double slow, struct cs_error *err)
{
    map->host_count = (uint32_t)map->hosts.count;
    map->link_count = (uint32_t)map->links.count;
    map->ranks = 0;
    CS_EACH (host, map->hosts)
        map->ranks += host->ranks;
    uint64_t *values = calloc(map->links.count + 1, 2 * sizeof *values);
    struct host_links *by_host = calloc(map->hosts.count + 1, sizeof *by_host);
    const bool room = values && by_host && CS_RESERVE(map->oddities, CS_ODDS * CS_LINKS_MAX_LISTED);
    if (room) {
        for (uint32_t k = 0; k < map->kinds.count; k++)
            sum_up_kind(map, k, values);
        find_oddities(map, by_host, slow);
    }
    free(values);
    free(by_host);
    return room ? 0 : cs_fail_memory(err);
}
