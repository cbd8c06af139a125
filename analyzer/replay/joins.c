#include "analyzer/replay/joins.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/replay/needs.h"

enum { MOST_DEPTH = 64 };

enum role { SOURCE, CERTAIN_SOURCE, DESTINATION };

void cs_joins_start(struct cs_joins *joins, uint32_t size, uint32_t split)
{
    const size_t nodes = 2 * (size_t)size;
    joins->size = size;
    joins->split = split;
    cs_xalloc_check(CS_RESERVE(joins->nodes, nodes) && CS_RESERVE(joins->complete, nodes));
    memset(joins->complete.at, 0, nodes * sizeof *joins->complete.at);
}

void cs_joins_free(struct cs_joins *joins)
{
    free(joins->nodes.at);
    free(joins->complete.at);
}

bool cs_joins_add(struct cs_joins *joins, const struct cs_post *post, size_t lanes)
{
    struct cs_post *nodes = joins->nodes.at;
    size_t node = (size_t)joins->size + post->member;
    if (joins->complete.at[node])
        return false;
    nodes[node] = *post;
    joins->complete.at[node] = true;
    for (; node > 1 && joins->complete.at[node ^ 1]; node /= 2) {
        nodes[node / 2] = nodes[node ^ 1];
        cs_post_merge(&nodes[node / 2], &nodes[node], lanes);
        joins->complete.at[node / 2] = true;
    }
    return true;
}

static void visit_subtree(const struct cs_joins *joins, size_t top, enum role role,
                          struct cs_join_query *query)
{
    size_t stack[MOST_DEPTH], count = 0;
    for (stack[count++] = top; count;) {
        const size_t node = stack[--count];
        const struct cs_post *post = joins->complete.at[node] ? &joins->nodes.at[node] : NULL;
        const bool leaf = node >= joins->size;
        if (post && role == DESTINATION && post->time <= query->entry)
            continue;
        if (post && post->time <= query->exit && (leaf || role != DESTINATION)) {
            cs_post_merge(&query->latest, post, query->lanes);
        } else if (!leaf) {
            stack[count++] = 2 * node;
            stack[count++] = 2 * node + 1;
        } else if (role == CERTAIN_SOURCE && post) {
            query->beyond = CS_MAX(query->beyond, post->time);
        } else if (role == CERTAIN_SOURCE) {
            query->missing = (uint32_t)(node - joins->size);
        }
    }
}

static void visit_members(const struct cs_joins *joins, size_t first, size_t end, enum role role,
                          struct cs_join_query *query)
{
    if (first == 0 && end == joins->size) {
        visit_subtree(joins, 1, role, query);
        return;
    }
    for (first += joins->size, end += joins->size; first < end; first /= 2, end /= 2) {
        if (first & 1)
            visit_subtree(joins, first++, role, query);
        if (end & 1)
            visit_subtree(joins, --end, role, query);
    }
}

/* Visits a list of runs of peers, without those from member `limit` on. */
static void visit_list(const struct cs_joins *joins, struct cs_cursor *in, uint32_t limit,
                       enum role role, struct cs_join_query *query)
{
    const size_t first_peer = query->member < joins->split ? joins->split : 0;
    const size_t peers_end =
        query->member >= joins->split && joins->split ? joins->split : joins->size;
    for (uint64_t runs = cs_get(in); runs; runs--) {
        const size_t first = first_peer + cs_get(in), count = cs_get(in);
        const size_t end = count == CS_ALL_PEERS ? peers_end : CS_MIN(first + count, peers_end);
        if (first == 0 && CS_MIN(end, limit) == joins->size && role != DESTINATION &&
            joins->complete.at[1] && joins->nodes.at[1].time <= query->exit) {
            query->all = true;
            query->latest = joins->nodes.at[1];
        } else {
            visit_members(joins, first, CS_MIN(end, limit), role, query);
        }
    }
}

void cs_joins_query(const struct cs_joins *joins, struct cs_cursor needs,
                    struct cs_join_query *query)
{
    const uint64_t flags = cs_get(&needs);
    query->latest = (struct cs_post){0};
    query->all = false;
    query->missing = CS_NONE;
    query->beyond = 0;
    if (flags & CS_NEED_TOGETHER &&
        !(joins->complete.at[1] && joins->nodes.at[1].time <= query->exit))
        return;
    visit_list(joins, &needs, flags & CS_NEED_EARLIER ? query->member : joins->size,
               flags & CS_NEED_CERTAIN ? CERTAIN_SOURCE : SOURCE, query);
    visit_list(joins, &needs, joins->size, DESTINATION, query);
    query->all = query->all && !(flags & CS_NEED_ROOTED);
}
