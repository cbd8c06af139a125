#include "analyzer/replay/needs.h"

#include "analyzer/base/xalloc.h"
#include "formats/model/peers.h"

#include <errno.h>

static void put_runs(struct cs_buf *buf, const struct cs_span *runs, size_t count)
{
    cs_put(buf, count);
    for (size_t i = 0; i < count; i++) {
        cs_put(buf, runs[i].first);
        cs_put(buf, runs[i].count);
    }
}

/* Appends the peers of one side as runs, whatever their bytes. */
static bool add_runs(struct cs_cursor side, uint32_t peers, struct cs_spans *spans)
{
    struct cs_side_facts facts;
    const size_t first = spans->count;
    errno = 0;
    if (!cs_side_spans(side, peers, 0, spans, &facts)) {
        cs_xalloc_check(errno != ENOMEM); /* decoding does not say why it failed */
        return false;
    }
    size_t end = first;
    for (size_t i = first; i < spans->count; i++) {
        struct cs_span *last = end > first ? &spans->at[end - 1] : NULL;
        if (last && last->first + last->count == spans->at[i].first)
            last->count += spans->at[i].count;
        else
            spans->at[end++] = (struct cs_span){spans->at[i].first, spans->at[i].count, 0};
    }
    spans->count = end;
    return true;
}

static bool put_by_counts(struct cs_buf *buf, uint32_t peers, bool rooted, struct cs_cursor body,
                          struct cs_spans *spans)
{
    spans->count = 0;
    cs_xalloc_check(CS_RESERVE(*spans, 1));
    if (!add_runs(cs_body_side(body, CS_RECV), peers, spans))
        return false;
    const size_t sources = spans->count;
    /* Destinations add nothing if they are all sources too. */
    const bool from_all = sources == 1 && spans->at->count == peers;
    if (!from_all && !add_runs(cs_body_side(body, CS_SEND), peers, spans))
        return false;
    const bool same = spans->count == 2 * sources &&
                      !memcmp(spans->at, spans->at + sources, sources * sizeof *spans->at);
    cs_put(buf, CS_NEED_CERTAIN | (rooted ? CS_NEED_ROOTED : 0));
    put_runs(buf, spans->at, sources);
    put_runs(buf, spans->at + sources, same ? 0 : spans->count - sources);
    return true;
}

static void put_by_rule(struct cs_buf *buf, const struct cs_head *head, bool is_root)
{
    const struct cs_op_info *op = &cs_ops[head->op];
    const bool rooted = cs_op_has_root(head->op);
    const bool may_lack_data =
        cs_op_has_matrix(head->op) && (op->traits & CS_VECTOR || op->flow == CS_FLOW_NEIGHBORS);
    const bool certain = op->flow == CS_FLOW_BARRIER || (head->received && !may_lack_data);
    const bool scans = op->flow == CS_FLOW_SCAN || op->flow == CS_FLOW_EXSCAN;
    const bool receives = !rooted || is_root != (op->flow == CS_FLOW_FROM_ROOT);
    const bool with_all = !rooted || is_root;
    const bool with_any = with_all || head->root >= 0;
    const struct cs_span peers = with_all ? (struct cs_span){0, CS_ALL_PEERS, 0}
                                          : (struct cs_span){(uint32_t)head->root, 1, 0};
    cs_put(buf, (certain ? CS_NEED_CERTAIN : 0) | (scans ? CS_NEED_EARLIER : 0) |
                    (rooted ? CS_NEED_ROOTED : 0));
    put_runs(buf, &peers, with_any && receives);
    put_runs(buf, &peers, with_any && !receives);
}

void cs_needs_put(struct cs_buf *buf, const struct cs_defs *defs, uint32_t rank,
                  const struct cs_head *head, struct cs_cursor body, struct cs_spans *spans)
{
    const bool counted = cs_op_has_matrix(head->op) && !(head->flags & CS_NO_COUNTS);
    if (!counted || !put_by_counts(buf, cs_comm_size(defs, &defs->comms.at[head->comm]),
                                   cs_op_has_root(head->op), body, spans))
        put_by_rule(buf, head, cs_root_rank(defs, rank, head) == rank);
}

void cs_needs_put_together(struct cs_buf *buf)
{
    cs_put(buf, CS_NEED_TOGETHER);
    put_runs(buf, &(struct cs_span){0, CS_ALL_PEERS, 0}, 1);
    put_runs(buf, NULL, 0);
}
