#include "analyzer/query/placement.h"

#include "analyzer/cli/need.h"
#include "analyzer/query/tally.h"
#include "formats/base/text.h"

const char *const cs_binding_names[] = {NULL, "bound", "unbound", "shares a core"};

enum { MOST_CORES = 1 << 16 };

/* Each rank spreads a load of 1 evenly over its cores. Returns the highest load on any of them. */
static double load_cores(const struct cs_rank *rank, struct cs_map *loads, bool add,
                         uint64_t *cores)
{
    enum { UNIT = 720720 };
    struct cs_ranges set = {0};
    struct cs_error ignored;
    uint64_t most = 0;
    *cores = 0;
    if (cs_ranges_parse(&set, rank->text[CS_RANK_CORES], &ignored) == 0 &&
        set.at[set.count - 1].last < MOST_CORES)
        CS_EACH (range, set)
            *cores += range->last - range->first + 1;
    for (size_t i = 0; *cores && i < set.count; i++) {
        for (uint64_t core = set.at[i].first; core <= set.at[i].last; core++) {
            uint64_t *load = cs_need(cs_map_at(loads, (uint64_t)rank->host << 32 | core, 0));
            *load += add ? UNIT / *cores : 0;
            most = CS_MAX(most, *load);
        }
    }
    cs_ranges_free(&set);
    return (double)most / UNIT;
}

uint8_t *cs_find_bindings(const struct cs_defs *defs)
{
    uint8_t *states = CS_NEW(uint8_t, defs->ranks.count);
    struct cs_map loads = {0};
    uint64_t cores;
    CS_EACH (rank, defs->ranks)
        load_cores(rank, &loads, true, &cores);
    CS_EACH (rank, defs->ranks) {
        const double load = load_cores(rank, &loads, false, &cores);
        const bool everywhere = cores > 1 && (int64_t)cores == rank->number[CS_RANK_HOST_CORES];
        states[rank - defs->ranks.at] = !cores         ? CS_BINDING_UNKNOWN
                                        : load > 1.001 ? CS_SHARING
                                        : everywhere || load * (double)cores > 1.001 ? CS_UNBOUND
                                                                                     : CS_BOUND;
    }
    cs_map_free(&loads);
    return states;
}

bool cs_hosts_known(const struct cs_defs *defs)
{
    CS_EACH (host, defs->hosts)
        if (strcmp(*host, CS_NO_HOST) == 0)
            return false;
    return true;
}

struct cs_value cs_clock_uncertainty(const struct cs_defs *defs)
{
    int64_t most = 0;
    CS_EACH (rank, defs->ranks) {
        if (rank->number[CS_RANK_ENDING] == CS_ABSENT)
            continue;
        if (rank->number[CS_RANK_CLOCK_ERROR] == CS_UNKNOWN)
            return cs_unknown();
        most = CS_MAX(most, rank->number[CS_RANK_CLOCK_ERROR]);
    }
    return cs_ns(most);
}

void cs_clock_out(const struct cs_defs *defs, struct cs_out *out)
{
    const struct cs_value error = cs_clock_uncertainty(defs);
    cs_out_field(out, "clock_uncertainty_s", NULL, error);
    /* EZTrace, for one, counts each rank's time from that rank's own start. */
    if (defs->foreign && defs->ranks.count > 1)
        cs_out_say(
            out,
            "Lateness and waiting are only as good as the recording tool's alignment of clocks.");
    else if (error.unit == CS_UNIT_UNKNOWN && defs->hosts.count > 1)
        cs_out_say(out,
                   "The hosts' clocks were not compared, so lateness between hosts is uncertain.");
    else if (error.unit != CS_UNIT_UNKNOWN && error.whole)
        cs_out_say(out, "Each host's clock is within %s of rank 0's.", CS_WORD(error));
}

struct summing {
    const struct cs_query *query;
    struct cs_traffic *traffic;
    int64_t *numa;               /* by rank: the one NUMA node that it is bound to, or -1 */
    CS_ARRAY(uint32_t) run_ends; /* by member: the next one on another host or NUMA node */
    CS_ARRAY(uint64_t) columns;
};

static bool wants_matrix(void *data, CS_UNUSED const struct cs_page *page,
                         const struct cs_kind *kind)
{
    struct summing *s = data;
    s->traffic->uncounted += kind->facts.class == CS_CLASS_UNKNOWN ? kind->totals.calls : 0;
    return kind->facts.nonzero;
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
            if (chosen)
                add_span(s, matrix, member, span, calls * span->bytes);
        }
    }
    uint64_t bytes = 0;
    for (uint32_t member = 0; member < matrix->size; member++) {
        const uint32_t rank = cs_matrix_rank(matrix, member);
        bytes += s->columns.at[member];
        s->traffic->received[rank] += cs_filter_takes_rank(s->query->filter, rank) ? bytes : 0;
    }
}

int cs_find_traffic(const struct cs_query *q, struct cs_traffic *traffic, struct cs_error *err)
{
    const size_t ranks = q->defs->ranks.count, hosts = q->defs->hosts.count;
    *traffic =
        (struct cs_traffic){.sent = CS_NEW(uint64_t, ranks), .received = CS_NEW(uint64_t, ranks)};
    traffic->between = hosts <= CS_MOST_MATRIX_HOSTS ? CS_NEW(uint64_t, hosts * hosts) : NULL;
    struct summing s = {.query = q, .traffic = traffic, .numa = CS_NEW(int64_t, ranks)};
    for (size_t i = 0; i < ranks; i++) {
        uint64_t node;
        s.numa[i] = cs_parse_number(q->defs->ranks.at[i].text[CS_RANK_NUMA_NODES], &node)
                        ? (int64_t)node
                        : -1;
    }
    const int status =
        cs_scan_matrices(q, (struct cs_matrix_scan){wants_matrix, add_matrix, &s}, err);
    free(s.numa);
    free(s.run_ends.at);
    free(s.columns.at);
    return status;
}

void cs_traffic_free(struct cs_traffic *traffic)
{
    free(traffic->sent);
    free(traffic->received);
    free(traffic->between);
    *traffic = (struct cs_traffic){0};
}
