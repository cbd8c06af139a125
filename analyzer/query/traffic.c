/* How far the bytes went: between hosts, and by distance. */
#include "analyzer/cli/need.h"
#include "analyzer/query/placement.h"
#include "analyzer/query/tally.h"
#include "formats/base/text.h"

/* The members of the matrix at hand that are on one host. */
struct lodgers {
    uint64_t count;
    uint64_t to_each; /* what those of them that send one size to all give to each member */
};

struct summing {
    const struct cs_query *query;
    struct cs_traffic *traffic;
    int64_t *numa; /* by rank: the one NUMA node that it is bound to, or -1 */
    uint32_t
        *nodes; /* by rank: the first rank that is bound to the same one NUMA node, or itself */
    CS_ARRAY(uint32_t) run_ends; /* by member: the next one on another host or NUMA node */
    CS_ARRAY(uint64_t) columns;

    /* All zeros between matrices. */
    struct lodgers *on_host;
    uint32_t *on_node;
    CS_ARRAY(uint32_t) hosts; /* those that have lodgers */
};

static enum cs_wanted wants_matrix(void *data, CS_UNUSED const struct cs_page *page,
                                   const struct cs_kind *kind)
{
    struct summing *s = data;
    s->traffic->uncounted += kind->facts.class == CS_CLASS_UNKNOWN ? kind->totals.calls : 0;
    return kind->facts.nonzero ? CS_WANT_SENDS : CS_WANT_NOTHING;
}

static void add_span(struct summing *s, const struct cs_matrix *matrix, uint32_t member,
                     const struct cs_span *span, uint64_t bytes)
{
    const struct cs_defs *defs = s->query->defs;
    const uint32_t from = cs_matrix_rank(matrix, member), end = span->first + span->count;
    const uint32_t host = defs->ranks.at[from].host;
    for (uint32_t peer = span->first, next; peer < end; peer = next) {
        next = CS_MIN(s->run_ends.at[peer], end);
        const uint32_t to = cs_matrix_rank(matrix, peer), other = defs->ranks.at[to].host;
        const bool own = member >= peer && member < next;
        const enum cs_distance distance = other != host ? CS_NETWORK
                                          : s->numa[from] >= 0 && s->numa[from] == s->numa[to]
                                              ? CS_SAME_NUMA
                                              : CS_SAME_HOST;
        s->traffic->by_distance[CS_SAME_RANK] += own * bytes;
        s->traffic->by_distance[distance] += (next - peer - own) * bytes;
        if (s->traffic->between)
            s->traffic->between[host * defs->hosts.count + other] += (next - peer) * bytes;
    }
    s->traffic->sent[from] += span->count * bytes;
}

static void count_lodgers(struct summing *s, const struct cs_matrix *matrix)
{
    for (uint32_t member = 0; member < matrix->size; member++) {
        const uint32_t rank = cs_matrix_rank(matrix, member);
        const uint32_t host = s->query->defs->ranks.at[rank].host;
        if (!s->on_host[host].count++)
            CS_ADD(s->hosts, host);
        s->on_node[s->nodes[rank]]++;
    }
}

/* A row of a regular collective takes one step, however the ranks are spread over the hosts. */
static void add_even_row(struct summing *s, const struct cs_matrix *matrix, uint32_t member,
                         uint64_t bytes)
{
    if (!s->hosts.count)
        count_lodgers(s, matrix);
    const uint32_t rank = cs_matrix_rank(matrix, member);
    struct lodgers *host = &s->on_host[s->query->defs->ranks.at[rank].host];
    const uint64_t within[CS_DISTANCES] = {1, s->on_node[s->nodes[rank]], host->count,
                                           matrix->size};
    for (size_t i = 0; i < CS_DISTANCES; i++)
        s->traffic->by_distance[i] += (within[i] - (i ? within[i - 1] : 0)) * bytes;
    s->traffic->sent[rank] += matrix->size * bytes;
    host->to_each += bytes;
}

static void settle_even_rows(struct summing *s, const struct cs_matrix *matrix)
{
    uint64_t *between = s->traffic->between;
    CS_EACH (from, s->hosts)
        for (size_t i = 0; between && s->on_host[*from].to_each && i < s->hosts.count; i++)
            between[*from * s->query->defs->hosts.count + s->hosts.at[i]] +=
                s->on_host[*from].to_each * s->on_host[s->hosts.at[i]].count;
    CS_EACH (host, s->hosts)
        s->on_host[*host] = (struct lodgers){0};
    for (uint32_t member = 0; s->hosts.count && member < matrix->size; member++)
        s->on_node[s->nodes[cs_matrix_rank(matrix, member)]] = 0;
    s->hosts.count = 0;
}

static void add_matrix(void *data, const struct cs_matrix *matrix, uint64_t calls)
{
    struct summing *s = data;
    const struct cs_rank *ranks = s->query->defs->ranks.at;
    cs_must(CS_RESERVE(s->run_ends, matrix->size) && CS_RESERVE(s->columns, matrix->size + 1));
    memset(s->columns.at, 0, (matrix->size + 1) * sizeof *s->columns.at);
    for (uint32_t member = matrix->size, after = 0; member--;
         after = cs_matrix_rank(matrix, member)) {
        const uint32_t rank = cs_matrix_rank(matrix, member);
        const bool alike = member + 1 < matrix->size && ranks[rank].host == ranks[after].host &&
                           s->numa[rank] == s->numa[after];
        s->run_ends.at[member] = alike ? s->run_ends.at[member + 1] : member + 1;
    }
    for (uint32_t member = 0; member < matrix->size; member++) {
        const struct cs_row_spans row = cs_matrix_row(matrix, member, CS_SEND);
        const bool chosen = cs_filter_takes_rank(s->query->filter, cs_matrix_rank(matrix, member));
        CS_EACH (span, row) {
            s->columns.at[span->first] += calls * span->bytes;
            s->columns.at[span->first + span->count] -= calls * span->bytes;
            if (chosen && span->count == matrix->size)
                add_even_row(s, matrix, member, calls * span->bytes);
            else if (chosen)
                add_span(s, matrix, member, span, calls * span->bytes);
        }
    }
    settle_even_rows(s, matrix);
    uint64_t bytes = 0;
    for (uint32_t member = 0; member < matrix->size; member++) {
        const uint32_t rank = cs_matrix_rank(matrix, member);
        bytes += s->columns.at[member];
        s->traffic->received[rank] += cs_filter_takes_rank(s->query->filter, rank) ? bytes : 0;
    }
}

static void find_nodes(struct summing *s)
{
    const struct cs_defs *defs = s->query->defs;
    struct cs_map firsts = {0};
    for (uint32_t i = 0; i < defs->ranks.count; i++) {
        const struct cs_rank *rank = &defs->ranks.at[i];
        uint64_t node;
        const bool bound =
            cs_parse_number(rank->text[CS_RANK_NUMA_NODES], &node) && node <= UINT32_MAX;
        s->numa[i] = bound ? (int64_t)node : -1;
        s->nodes[i] = bound ? (uint32_t) * (uint64_t *)cs_need(cs_map_at(
                                               &firsts, (uint64_t)rank->host << 32 | node, i))
                            : i;
    }
    cs_map_free(&firsts);
}

int cs_find_traffic(const struct cs_query *q, struct cs_traffic *traffic, struct cs_error *err)
{
    const size_t ranks = q->defs->ranks.count, hosts = q->defs->hosts.count;
    *traffic =
        (struct cs_traffic){.sent = CS_NEW(uint64_t, ranks), .received = CS_NEW(uint64_t, ranks)};
    traffic->between = hosts <= CS_MOST_MATRIX_HOSTS ? CS_NEW(uint64_t, hosts * hosts) : NULL;
    struct summing s = {.query = q,
                        .traffic = traffic,
                        .numa = CS_NEW(int64_t, ranks),
                        .nodes = CS_NEW(uint32_t, ranks),
                        .on_host = CS_NEW(struct lodgers, hosts),
                        .on_node = CS_NEW(uint32_t, ranks)};
    find_nodes(&s);
    const int status =
        cs_scan_matrices(q, (struct cs_matrix_scan){wants_matrix, add_matrix, &s}, err);
    void *const blocks[] = {s.numa,    s.nodes,   s.run_ends.at, s.columns.at,
                            s.on_host, s.on_node, s.hosts.at};
    for (size_t i = 0; i < CS_COUNT(blocks); i++)
        free(blocks[i]);
    return status;
}

void cs_traffic_free(struct cs_traffic *traffic)
{
    free(traffic->sent);
    free(traffic->received);
    free(traffic->between);
    *traffic = (struct cs_traffic){0};
}
