#include "analyzer/analysis/traffic.h"

#include "analyzer/analysis/matrices.h"
#include "analyzer/analysis/tally.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/query/messages.h"
#include "formats/base/text.h"

/* The members of the matrix at hand that are on one host. */
struct host_members {
    uint64_t count;
    uint64_t to_each; /* what those of them that send one size to all give to each member */
};

/* Where a member of the matrix at hand is. */
struct place {
    uint32_t host, node;
    uint32_t run_end; /* the next member on another host or node */
};

struct summing {
    const struct cs_query *query;
    struct cs_traffic *traffic;
    /* By rank: the first rank on the same NUMA node, or CS_NONE unless it is bound to one node. */
    uint32_t *nodes;
    CS_ARRAY(struct place) places;
    CS_ARRAY(uint64_t) columns; /* each column's sum, less that of the column before it */

    /* These describe the matrix at hand, and are cleared after each. */
    struct host_members *on_host;
    uint32_t *on_node;
    CS_ARRAY(uint32_t) hosts; /* those that have members */
};

static enum cs_wanted wants_matrix(void *data, CS_UNUSED const struct cs_page *page,
                                   const struct cs_call_shape *shape)
{
    struct summing *s = data;
    s->traffic->calls += shape->totals.calls;
    s->traffic->uncounted += shape->facts.class == CS_CLASS_UNKNOWN ? shape->totals.calls : 0;
    return shape->facts.nonzero ? CS_WANT_SENDS : CS_WANT_NOTHING;
}

static void find_places(struct summing *s, const struct cs_matrix *matrix)
{
    cs_xalloc_check(CS_RESERVE(s->places, matrix->size));
    s->places.count = matrix->size;
    for (uint32_t member = matrix->size; member--;) {
        const uint32_t rank = cs_matrix_rank(matrix, member);
        struct place *place = &s->places.at[member];
        *place = (struct place){s->query->defs->ranks.at[rank].host, s->nodes[rank], member + 1};
        if (member + 1 < matrix->size && place[1].host == place->host &&
            place[1].node == place->node)
            place->run_end = place[1].run_end;
    }
}

/* `within` has the bytes that go at most each distance. */
static void add_sender(struct summing *s, uint32_t rank, const uint64_t within[CS_DISTANCES])
{
    for (size_t i = 0; i < CS_DISTANCES; i++)
        s->traffic->by_distance[i] += within[i] - (i ? within[i - 1] : 0);
    s->traffic->sent[rank] += within[CS_NETWORK];
}

static void add_row(struct summing *s, const struct cs_matrix *matrix, uint32_t member,
                    uint64_t calls)
{
    const struct cs_row_spans row = cs_matrix_row(matrix, member, CS_SEND);
    const struct place *places = s->places.at, from = places[member];
    uint64_t *to_hosts =
        s->traffic->between ? &s->traffic->between[from.host * s->query->defs->hosts.count] : NULL;
    uint64_t on_node = 0, on_host = 0, all = 0;
    CS_EACH (span, row) {
        for (uint32_t peer = span->first, end = peer + span->count, next; peer < end; peer = next) {
            const struct place to = places[peer];
            next = span->count == 1 ? end : CS_MIN(to.run_end, end);
            const uint64_t bytes = (next - peer) * calls * span->bytes;
            on_node += to.node == from.node ? bytes : 0;
            on_host += to.host == from.host ? bytes : 0;
            all += bytes;
            if (to_hosts)
                to_hosts[to.host] += bytes;
        }
    }
    const uint64_t own = calls * cs_matrix_cell(matrix, member, CS_SEND, member);
    add_sender(s, cs_matrix_rank(matrix, member),
               (uint64_t[]){own, from.node == CS_NONE ? own : on_node, on_host, all});
}

static void count_members(struct summing *s)
{
    CS_EACH (place, s->places) {
        if (!s->on_host[place->host].count++)
            CS_ADD(s->hosts, place->host);
        if (place->node != CS_NONE)
            s->on_node[place->node]++;
    }
}

/* A row of a regular collective takes one step, however the ranks are spread over the hosts. */
static void add_even_row(struct summing *s, const struct cs_matrix *matrix, uint32_t member,
                         uint64_t bytes)
{
    if (!s->hosts.count)
        count_members(s);
    const struct place from = s->places.at[member];
    struct host_members *host = &s->on_host[from.host];
    const uint64_t on_node = from.node == CS_NONE ? 1 : s->on_node[from.node];
    add_sender(s, cs_matrix_rank(matrix, member),
               (uint64_t[]){bytes, on_node * bytes, host->count * bytes, matrix->size * bytes});
    host->to_each += bytes;
}

/* Adds the rows that add_even_row() has summed by host to the host-by-host matrix. */
static void finish_even_rows(struct summing *s)
{
    uint64_t *between = s->traffic->between;
    CS_EACH (from, s->hosts)
        for (size_t i = 0; between && s->on_host[*from].to_each && i < s->hosts.count; i++)
            between[*from * s->query->defs->hosts.count + s->hosts.at[i]] +=
                s->on_host[*from].to_each * s->on_host[s->hosts.at[i]].count;
    CS_EACH (host, s->hosts)
        s->on_host[*host] = (struct host_members){0};
    CS_EACH (place, s->places)
        if (place->node != CS_NONE)
            s->on_node[place->node] = 0;
    s->hosts.count = 0;
}

static void add_matrix(void *data, const struct cs_matrix *matrix, uint64_t calls)
{
    struct summing *s = data;
    find_places(s, matrix);
    cs_xalloc_check(CS_RESERVE(s->columns, matrix->size + 1));
    uint64_t *const columns = memset(s->columns.at, 0, (matrix->size + 1) * sizeof *s->columns.at);
    for (uint32_t member = 0; member < matrix->size; member++) {
        const struct cs_row_spans row = cs_matrix_row(matrix, member, CS_SEND);
        CS_EACH (span, row) {
            const uint64_t bytes = calls * span->bytes;
            columns[span->first] += bytes;
            columns[span->first + span->count] -= bytes;
        }
        if (!cs_filter_takes_rank(s->query->filter, cs_matrix_rank(matrix, member)))
            continue;
        if (row.at && row.count && row.at->count == matrix->size)
            add_even_row(s, matrix, member, calls * row.at->bytes);
        else
            add_row(s, matrix, member, calls);
    }
    finish_even_rows(s);
    uint64_t bytes = 0;
    for (uint32_t member = 0; member < matrix->size; member++) {
        const uint32_t rank = cs_matrix_rank(matrix, member);
        bytes += columns[member];
        s->traffic->received[rank] += cs_filter_takes_rank(s->query->filter, rank) ? bytes : 0;
    }
}

static void add_messages(void *data, const struct cs_message_batch *batch)
{
    struct summing *s = data;
    const struct cs_defs *defs = s->query->defs;
    const uint32_t from = batch->key->ranks[CS_SEND], to = batch->key->ranks[CS_RECV];
    const uint32_t from_host = defs->ranks.at[from].host, to_host = defs->ranks.at[to].host;
    const uint64_t bytes = batch->repeated ? 0 : batch->sums.bytes;
    s->traffic->messages += batch->sums.count;
    s->traffic->received[to] += cs_filter_takes_rank(s->query->filter, to) ? bytes : 0;
    if (!cs_filter_takes_rank(s->query->filter, from))
        return;
    const bool same_node = s->nodes[from] != CS_NONE && s->nodes[from] == s->nodes[to];
    s->traffic->by_distance[from == to             ? CS_SAME_RANK
                            : same_node            ? CS_SAME_NUMA
                            : from_host == to_host ? CS_SAME_HOST
                                                   : CS_NETWORK] += bytes;
    s->traffic->sent[from] += bytes;
    if (s->traffic->between)
        s->traffic->between[from_host * defs->hosts.count + to_host] += bytes;
}

static void find_nodes(struct summing *s)
{
    const struct cs_defs *defs = s->query->defs;
    struct cs_map firsts = {0};
    for (uint32_t i = 0; i < defs->ranks.count; i++) {
        const struct cs_rank *rank = &defs->ranks.at[i];
        uint64_t node;
        s->nodes[i] = CS_NONE;
        if (cs_parse_number(rank->text[CS_RANK_NUMA_NODES], &node) && node <= UINT32_MAX)
            s->nodes[i] =
                (uint32_t) *
                (uint64_t *)cs_xalloc(cs_map_at(&firsts, (uint64_t)rank->host << 32 | node, i));
    }
    cs_map_free(&firsts);
}

static void sum_up(const struct cs_query *q, struct cs_traffic *traffic)
{
    for (size_t i = 0; i < CS_DISTANCES; i++)
        traffic->total += traffic->by_distance[i];
    /* Another tool's archive says of no collective where its bytes went. */
    traffic->known = q->defs->foreign
                         ? traffic->messages && !traffic->uncounted
                         : (traffic->calls || traffic->messages || !q->filter->narrows) &&
                               (traffic->total || !traffic->uncounted);
    traffic->covered_hosts = CS_NEW(bool, q->defs->hosts.count);
    for (uint32_t rank = 0; rank < q->defs->ranks.count; rank++)
        if (cs_query_covers_rank(q, rank))
            traffic->covered_hosts[q->defs->ranks.at[rank].host] = true;
}

int cs_traffic_analyze(const struct cs_query *q, struct cs_traffic *traffic, struct cs_error *err)
{
    const size_t ranks = q->defs->ranks.count, hosts = q->defs->hosts.count;
    *traffic =
        (struct cs_traffic){.sent = CS_NEW(uint64_t, ranks), .received = CS_NEW(uint64_t, ranks)};
    traffic->between = hosts <= CS_MOST_MATRIX_HOSTS ? CS_NEW(uint64_t, hosts * hosts) : NULL;
    struct summing s = {.query = q,
                        .traffic = traffic,
                        .nodes = CS_NEW(uint32_t, ranks),
                        .on_host = CS_NEW(struct host_members, hosts),
                        .on_node = CS_NEW(uint32_t, ranks)};
    find_nodes(&s);
    int status = cs_scan_matrices(q, (struct cs_matrix_scan){wants_matrix, add_matrix, &s}, err);
    if (status == 0)
        status = cs_scan_messages(q, CS_SHAPES_ONLY, add_messages, &s, err);
    void *const blocks[] = {s.nodes, s.places.at, s.columns.at, s.on_host, s.on_node, s.hosts.at};
    for (size_t i = 0; i < CS_COUNT(blocks); i++)
        free(blocks[i]);
    sum_up(q, traffic);
    return status;
}

void cs_traffic_free(struct cs_traffic *traffic)
{
    free(traffic->sent);
    free(traffic->received);
    free(traffic->between);
    free(traffic->covered_hosts);
    *traffic = (struct cs_traffic){0};
}
