#include "analyzer/analysis/show.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/collective/ranks.h"

#include <math.h>

static bool passes(const struct cs_show *show, uint32_t member)
{
    return cs_filter_takes_rank(show->filter, cs_matrix_rank(show->matrix, member));
}

static struct cs_shown_member describe_member(const struct cs_show *show,
                                              const struct cs_members *members, uint32_t member)
{
    const struct cs_matrix *matrix = show->matrix;
    const struct cs_member *m = &members->at[member];
    const struct cs_role_in_call *role = &members->partners->members[member];
    const bool foreign = matrix->defs->foreign;
    const bool entered = m->present && !(show->facts->flags & CS_UNPLACED);
    const uint64_t transfer = cs_transfer(&m->totals);
    const uint64_t own = cs_matrix_cell(matrix, member, CS_RECV, member);
    const uint64_t arrived = cs_timed_bytes(matrix->op, role->received - own);
    return (struct cs_shown_member){
        .member = member,
        .rank = role->rank,
        .site = role->site,
        .waited_for = m->totals.wait ? cs_matrix_rank(matrix, m->culprit) : CS_NONE,
        .state = !m->present       ? CS_MEMBER_NOT_RECORDED
                 : m->times.inside ? CS_MEMBER_NEVER_RETURNED
                                   : CS_MEMBER_DONE,
        .entry_known = entered,
        .exit_known = entered && m->totals.calls,
        .bytes_known = m->present && show->facts->class != CS_CLASS_NONE &&
                       (foreign || matrix->rows.at[member].counted),
        .entry = m->times.entry,
        .exit = m->times.exit,
        .lateness = m->lateness,
        .flags = show->facts->flags | (m->totals.calls ? 0 : CS_NO_TIMES),
        .totals = m->totals,
        .sent = role->sent,
        .received = role->received,
        .send_bandwidth = entered ? cs_bandwidth(role->away, transfer) : NAN,
        .recv_bandwidth = entered && !foreign ? cs_bandwidth(arrived, transfer) : NAN,
    };
}

int cs_show_analyze(const struct cs_query *q, const char *id, struct cs_show *result,
                    struct cs_error *err)
{
    *result = (struct cs_show){.root = CS_NONE, .filter = q->filter};
    struct cs_page *page = &result->page;
    if (cs_page_find(q->index, id, page, err) < 0)
        return -1;
    result->call = page->calls.at;
    const struct cs_call_shape *shape = &page->shapes.at[result->call->shape];
    struct cs_members members;
    if (cs_page_members(q->index, page, result->call, &members, err) < 0 ||
        !(result->matrix = cs_page_matrix(q->index, page, shape, err)))
        return -1;
    cs_clocks_analyze(q->index, &result->clocks);
    result->facts = &shape->facts;
    result->site = cs_call_shape_site(shape);
    result->complete = shape->facts.present == result->matrix->size && !shape->facts.inside;
    for (uint32_t member = 0; member < result->matrix->size; member++) {
        if (result->root == CS_NONE)
            result->root = cs_matrix_root(result->matrix, member);
        if (passes(result, member))
            CS_ADD(result->members, describe_member(result, &members, member));
    }
    return 0;
}

void cs_show_free(struct cs_show *result)
{
    cs_page_free(&result->page);
    cs_clocks_free(&result->clocks);
    free(result->members.at);
    *result = (struct cs_show){0};
}

bool cs_show_has_row(const struct cs_show *show, uint32_t member)
{
    return show->matrix->rows.at[member].counted && passes(show, member);
}

bool cs_show_blocks(const struct cs_show *show, uint32_t member, enum cs_direction direction,
                    struct cs_blocks *blocks)
{
    return cs_show_has_row(show, member) &&
           cs_side_blocks(cs_body_side(show->matrix->rows.at[member].body, direction), blocks);
}

uint32_t cs_show_block_peer(const struct cs_show *show, uint32_t member,
                            const struct cs_block *block)
{
    const struct cs_peers peers = cs_matrix_peers(show->matrix, member);
    if (block->peer < 0 || block->peer >= peers.count)
        return CS_NONE;
    return cs_matrix_rank(show->matrix, peers.first + (uint32_t)block->peer);
}

static int compare_lateness(const void *a, const void *b)
{
    const struct cs_shown_member *x = a, *y = b;
    return x->lateness != y->lateness ? CS_ORDER(y->lateness, x->lateness)
                                      : CS_ORDER(x->member, y->member);
}

struct cs_shown_member *cs_show_latest_members(const struct cs_show *show)
{
    struct cs_shown_member *sorted = CS_NEW(struct cs_shown_member, show->members.count);
    for (size_t i = 0; i < show->members.count; i++)
        sorted[i] = show->members.at[i];
    qsort(sorted, show->members.count, sizeof *sorted, compare_lateness);
    return sorted;
}

size_t cs_show_largest_messages(const struct cs_show *show, struct cs_shown_message *largest,
                                size_t most)
{
    size_t count = 0;
    CS_EACH (sender, show->members) {
        const struct cs_row_spans row = cs_matrix_row(show->matrix, sender->member, CS_SEND);
        CS_EACH (span, row) {
            /* Of equal messages the first stay, so the rest of a span is dropped with one. */
            for (uint32_t i = 0; i < span->count; i++) {
                size_t place = count;
                while (place && largest[place - 1].bytes < span->bytes)
                    place--;
                if (place == most)
                    break;
                count = CS_MIN(count + 1, most);
                memmove(largest + place + 1, largest + place,
                        (count - 1 - place) * sizeof *largest);
                largest[place] = (struct cs_shown_message){
                    span->bytes, sender->rank, cs_matrix_rank(show->matrix, span->first + i)};
            }
        }
    }
    return count;
}
