/* The partners of each member: the ranks that it may have to wait for. */
#include "analyzer/base/xalloc.h"
#include "analyzer/collective/waits.h"

enum { CACHE_BYTES = 64 << 20 };

static void add_run(struct cs_partners *partners, struct cs_role_in_call *role, uint32_t first,
                    uint32_t count)
{
    struct cs_span *last = role->count ? &partners->spans.at[partners->spans.count - 1] : NULL;
    if (last && first <= last->first + last->count) {
        const uint32_t longer = CS_MAX(last->count, first + count - last->first);
        role->degree += longer - last->count;
        last->count = longer;
    } else if (count) {
        CS_ADD(partners->spans, (struct cs_span){first, count, 0});
        role->count++;
        role->degree += count;
    }
}

static void add_exchanges(struct cs_partners *partners, const struct cs_matrix *matrix,
                          uint32_t member)
{
    const struct cs_row_spans out = cs_matrix_row(matrix, member, CS_SEND);
    const struct cs_row_spans in = cs_matrix_row(matrix, member, CS_RECV);
    const struct cs_peers peers = cs_matrix_peers(matrix, member);
    uint32_t receivers = 0;
    CS_EACH (span, out)
        receivers += span->count;
    if (receivers == peers.count) {
        add_run(partners, &partners->members[member], peers.first, peers.count);
        return;
    }
    for (size_t i = 0, k = 0; i < out.count || k < in.count;) {
        const bool sends = k == in.count || (i < out.count && out.at[i].first <= in.at[k].first);
        const struct cs_span *span = sends ? &out.at[i++] : &in.at[k++];
        add_run(partners, &partners->members[member], span->first, span->count);
    }
}

/* Returns all members that the operation could involve, whatever the counts are. */
static struct cs_peers peers_by_rule(const struct cs_matrix *matrix, uint32_t member)
{
    struct cs_peers peers = cs_matrix_peers(matrix, member);
    const enum cs_flow flow = cs_ops[matrix->op].flow;
    const uint32_t root = cs_matrix_root(matrix, member);
    if (flow == CS_FLOW_SCAN || flow == CS_FLOW_EXSCAN)
        peers.count = member;
    else if (cs_op_has_root(matrix->op) && root != member)
        peers = (struct cs_peers){root, root != CS_NONE};
    return peers;
}

static void add_by_rule(struct cs_partners *partners, const struct cs_matrix *matrix,
                        uint32_t member)
{
    const struct cs_peers peers = peers_by_rule(matrix, member);
    add_run(partners, &partners->members[member], peers.first, peers.count);
}

/* Whether the member cannot leave before all of peers_by_rule() have entered. MPI may return at
 * once from a call that gives the member no data, unless it is a barrier. */
static bool needs_all_peers(const struct cs_matrix *matrix, uint32_t member)
{
    const struct cs_op_info *op = &cs_ops[matrix->op];
    const struct cs_row *row = &matrix->rows.at[member];
    if (op->flow == CS_FLOW_BARRIER)
        return true;
    if (cs_op_has_root(matrix->op) &&
        (cs_matrix_root(matrix, member) == member) == (op->flow == CS_FLOW_FROM_ROOT))
        return false;
    if (row->counted)
        return row->sides[CS_RECV].bytes > 0;
    return row->head.received && !(op->traits & CS_VECTOR) && op->flow != CS_FLOW_NEIGHBORS;
}

static void add_sources(struct cs_partners *partners, const struct cs_matrix *matrix,
                        uint32_t member)
{
    struct cs_spans *sources = &partners->sources;
    const size_t first = sources->count;
    if (cs_op_has_matrix(matrix->op) && matrix->rows.at[member].counted) {
        const struct cs_row_spans row = cs_matrix_row(matrix, member, CS_RECV);
        struct cs_span run = {0};
        CS_EACH (span, row) {
            if (run.count && run.first + run.count != span->first) {
                CS_ADD(*sources, run);
                run.count = 0;
            }
            run.first = run.count ? run.first : span->first;
            run.count += span->count;
        }
        if (run.count)
            CS_ADD(*sources, run);
    } else if (needs_all_peers(matrix, member)) {
        const struct cs_peers peers = peers_by_rule(matrix, member);
        if (peers.count)
            CS_ADD(*sources, (struct cs_span){peers.first, peers.count, 0});
    }
    partners->members[member].first_source = (uint32_t)first;
    partners->members[member].source_count = (uint32_t)(sources->count - first);
}

struct cs_partners *cs_partners_start(const struct cs_matrix *matrix)
{
    struct cs_partners *partners = cs_xalloc(calloc(1, sizeof *partners));
    cs_xalloc_check(CS_RESERVE(partners->spans, 1)); /* so that even an empty row has an address */
    partners->size = matrix->size;
    partners->members = CS_NEW(struct cs_role_in_call, matrix->size);
    return partners;
}

void cs_partners_add_row(struct cs_partners *partners, const struct cs_matrix *matrix,
                         uint32_t member)
{
    const bool has_matrix = cs_op_has_matrix(matrix->op);
    const struct cs_row *row = &matrix->rows.at[member];
    struct cs_role_in_call *role = &partners->members[member];
    role->rank = cs_matrix_rank(matrix, member);
    role->site = row->present ? row->head.site : CS_NONE;
    role->first = (uint32_t)partners->spans.count;
    partners->flags |= row->head.flags;
    (has_matrix && row->counted ? add_exchanges : add_by_rule)(partners, matrix, member);
    if (matrix->defs->hosts.count > 1) /* one host has no clocks to test */
        add_sources(partners, matrix, member);
    uint64_t sums[2] = {0};
    for (enum cs_direction d = CS_SEND; d <= CS_RECV; d++) {
        const struct cs_row_spans spans = cs_matrix_row(matrix, member, d);
        CS_EACH (span, spans)
            sums[d] += span->bytes * span->count;
    }
    const bool totals_only = has_matrix && !row->counted;
    role->sent = totals_only ? row->head.sent : sums[CS_SEND];
    role->received = totals_only ? row->head.received : sums[CS_RECV];
    role->reduced = cs_row_reduces(matrix, row) ? row->sides[CS_SEND].bytes : 0;
    role->away =
        cs_timed_bytes(matrix->op, sums[CS_SEND] - cs_matrix_cell(matrix, member, CS_SEND, member));
}

struct cs_partners *cs_partners_create(const struct cs_matrix *matrix)
{
    struct cs_partners *partners = cs_partners_start(matrix);
    for (uint32_t member = 0; member < matrix->size; member++)
        cs_partners_add_row(partners, matrix, member);
    return partners;
}

void cs_partners_free(struct cs_partners *partners)
{
    if (!partners)
        return;
    free(partners->members);
    free(partners->spans.at);
    free(partners->sources.at);
    free(partners);
}

const struct cs_partners *cs_partners_find(const struct cs_partner_cache *cache, uint64_t key)
{
    const uint64_t *found = cs_map_find(&cache->by_key, key);
    return found ? (const struct cs_partners *)(uintptr_t)*found : NULL;
}

void cs_partner_cache_free(struct cs_partner_cache *cache)
{
    for (size_t i = 0; cache->by_key.count && i <= cache->by_key.mask; i++)
        if (cache->by_key.slots[i].used)
            cs_partners_free((struct cs_partners *)(uintptr_t)cache->by_key.slots[i].value);
    cs_map_free(&cache->by_key);
    cache->bytes = 0;
}

const struct cs_partners *cs_partners_keep(struct cs_partner_cache *cache, uint64_t key,
                                           struct cs_partners *partners)
{
    enum { OVERHEAD = 4096 }; /* also caps the number of small ones */
    if (cache->bytes > CACHE_BYTES)
        cs_partner_cache_free(cache);
    cache->bytes += OVERHEAD + partners->size * sizeof *partners->members +
                    (partners->spans.room + partners->sources.room) * sizeof *partners->spans.at;
    cs_xalloc(cs_map_add(&cache->by_key, key, (uintptr_t)partners));
    return partners;
}
