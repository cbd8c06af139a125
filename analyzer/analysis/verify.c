#include "analyzer/analysis/verify.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/report/names.h"
#include "formats/base/hash.h"

enum { MOST_FAULTS = 100 };

void cs_verdict_add(struct cs_verdict *verdict, const char *format, ...)
{
    if (verdict->fault_count++ >= MOST_FAULTS)
        return;
    va_list list;
    va_start(list, format);
    cs_buf_vprintf(&verdict->faults, format, list);
    va_end(list);
    cs_put_text(&verdict->faults, "");
}

struct checking {
    struct cs_index *index;
    struct cs_verdict *verdict;
    struct cs_blocks blocks;
    struct cs_map sums;
    struct cs_buf fault;
};

static bool find_root_fault(const struct cs_matrix *m, struct cs_buf *fault)
{
    for (uint32_t member = 0, first = CS_NONE; member < m->size; member++) {
        const uint32_t root = cs_matrix_root(m, member);
        first = first == CS_NONE && root != CS_NONE ? member : first;
        if (root != CS_NONE && root != cs_matrix_root(m, first)) {
            cs_buf_printf(fault, "ranks %" PRIu32 " and %" PRIu32 " name different roots",
                          cs_matrix_rank(m, first), cs_matrix_rank(m, member));
            return true;
        }
    }
    return false;
}

static bool find_size_fault(const struct cs_matrix *m, struct cs_buf *fault)
{
    for (uint32_t member = 0, first = CS_NONE; member < m->size; member++) {
        if (!cs_row_reduces(m, &m->rows.at[member]))
            continue;
        first = first == CS_NONE ? member : first;
        const uint64_t own = m->rows.at[member].sides[CS_SEND].bytes,
                       other = m->rows.at[first].sides[CS_SEND].bytes;
        if (own != other) {
            cs_buf_printf(
                fault, "rank %" PRIu32 " reduces %" PRIu64 " bytes, but rank %" PRIu32 " %" PRIu64,
                cs_matrix_rank(m, first), other, cs_matrix_rank(m, member), own);
            return true;
        }
    }
    return false;
}

/* The first member whose sends are not what the others expect, or CS_NONE. Each receiver has a
 * random weight, so that weighted sums tell this in time for the spans, not for the cells. */
static uint32_t find_odd_sender(const struct cs_matrix *m)
{
    uint64_t *weight_before = CS_NEW(uint64_t, m->size + 1), *steps = CS_NEW(uint64_t, m->size + 1);
    for (uint32_t to = 0; to < m->size; to++) {
        const uint64_t weight = m->rows.at[to].counted ? cs_hash_number(to, 0) | 1 : 0;
        const struct cs_row_spans row = cs_matrix_row(m, to, CS_RECV);
        weight_before[to + 1] = weight_before[to] + weight;
        CS_EACH (span, row) {
            steps[span->first] += weight * span->bytes;
            steps[span->first + span->count] -= weight * span->bytes;
        }
    }
    uint32_t odd = CS_NONE;
    uint64_t expected = 0;
    for (uint32_t from = 0; from < m->size && odd == CS_NONE; from++) {
        const struct cs_row_spans row = cs_matrix_row(m, from, CS_SEND);
        uint64_t sent = 0;
        CS_EACH (span, row)
            sent += span->bytes *
                    (weight_before[span->first + span->count] - weight_before[span->first]);
        expected += steps[from];
        odd = m->rows.at[from].counted && sent != expected ? from : CS_NONE;
    }
    free(weight_before);
    free(steps);
    return odd;
}

static bool find_cell_fault(const struct cs_matrix *m, struct cs_buf *fault)
{
    const uint32_t from = find_odd_sender(m);
    for (uint32_t to = 0; from != CS_NONE && to < m->size; to++) {
        const uint64_t sent = cs_matrix_cell(m, from, CS_SEND, to),
                       expected = cs_matrix_cell(m, to, CS_RECV, from);
        if (sent == expected || !m->rows.at[to].counted)
            continue;
        cs_buf_printf(fault,
                      "rank %" PRIu32 " sends %" PRIu64 " bytes to rank %" PRIu32
                      ", which expects %" PRIu64,
                      cs_matrix_rank(m, from), sent, cs_matrix_rank(m, to), expected);
        return true;
    }
    return false;
}

/* Sums by pair, because a neighbour that is listed twice may take its blocks in either order. */
static void find_data_fault(struct checking *c, const struct cs_matrix *m)
{
    cs_map_clear(&c->sums);
    for (uint32_t k = 0; k < 2 * m->size; k++) {
        const uint32_t member = k / 2;
        const struct cs_peers peers = cs_matrix_peers(m, member);
        if (!m->rows.at[member].sides[k % 2].has_checksums ||
            !cs_side_blocks(cs_body_side(m->rows.at[member].body, k % 2), &c->blocks))
            continue;
        CS_EACH (block, c->blocks) {
            const uint64_t peer = peers.first + (uint64_t)block->peer;
            if (!block->checksum || block->peer < 0 || block->peer >= peers.count ||
                !m->rows.at[peer].sides[!(k % 2)].has_checksums)
                continue;
            uint64_t *sum = cs_xalloc(cs_map_at(
                &c->sums, k % 2 ? peer << 32 | member : (uint64_t)member << 32 | peer, 0));
            if (!(*sum += k % 2 ? -block->checksum : block->checksum))
                cs_map_remove(&c->sums, sum);
        }
    }
    uint64_t pair = UINT64_MAX;
    for (size_t i = 0; c->sums.count && i <= c->sums.mask; i++)
        pair = c->sums.slots[i].used ? CS_MIN(pair, c->sums.slots[i].key) : pair;
    if (c->sums.count)
        cs_buf_printf(&c->fault,
                      "the block that rank %" PRIu32 " sent is not the one that rank %" PRIu32
                      " received",
                      cs_matrix_rank(m, (uint32_t)(pair >> 32)), cs_matrix_rank(m, (uint32_t)pair));
}

/* Leaves c->fault empty if the shape is sound. */
static int check_shape(struct checking *c, const struct cs_page *page,
                       const struct cs_call_shape *shape, struct cs_error *err)
{
    const struct cs_facts *facts = &shape->facts;
    c->fault.count = 0;
    if (facts->flags & CS_UNMATCHED) {
        cs_buf_printf(&c->fault, "only some of its %" PRIu32 " members have it on record",
                      page->size);
    } else if (facts->flags & (CS_DISAGREES | CS_CHECKSUMMED)) {
        const struct cs_matrix *m = cs_page_matrix(c->index, page, shape, err);
        if (!m)
            return -1;
        if (!(facts->flags & CS_DISAGREES))
            find_data_fault(c, m);
        else if (!find_root_fault(m, &c->fault) && !find_size_fault(m, &c->fault) &&
                 !find_cell_fault(m, &c->fault))
            cs_buf_printf(&c->fault, "its members disagree");
    }
    return 0;
}

static int check_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct checking *c = data;
    for (uint32_t i = 0; i < page->shapes.count; i++) {
        const struct cs_call_shape *shape = &page->shapes.at[i];
        const uint64_t calls = shape->totals.calls;
        c->verdict->calls += calls;
        c->verdict->partial_calls +=
            shape->facts.present < page->size || shape->facts.inside ? calls : 0;
        /* What a reduction delivers is not what was sent, so its hashes serve only --against. */
        if (shape->facts.flags & CS_CHECKSUMMED && cs_op_has_matrix(page->entry->op))
            c->verdict->checksummed_calls += calls;
        if (check_shape(c, page, shape, err) < 0 ||
            (c->fault.count && !page->calls.count &&
             cs_page_load(c->index, page->entry, &(struct cs_filter){0}, CS_WITH_CALLS, page, err) <
                 0))
            return -1;
        for (size_t k = 0; c->fault.count && k < page->calls.count; k++) {
            if (page->calls.at[k].shape != i)
                continue;
            cs_verdict_add(c->verdict, "%s: %s%s",
                           cs_call_id(c->index->defs, page->entry, page->calls.at[k].number).text,
                           cs_buf_text(&c->fault), calls > 1 ? "; later calls do the same" : "");
            break;
        }
    }
    return 0;
}

int cs_verify_calls(struct cs_index *index, struct cs_verdict *verdict, struct cs_error *err)
{
    struct checking c = {.index = index, .verdict = verdict};
    for (struct cs_cursor in = cs_cursor_of(&index->head->flaws); cs_left(&in);)
        cs_verdict_add(verdict, "%s", cs_get_text(&in));
    const int status =
        cs_index_scan(index, &(struct cs_filter){0}, CS_SHAPES_ONLY, check_page, &c, err);
    free(c.blocks.at);
    cs_map_free(&c.sums);
    cs_buf_free(&c.fault);
    return status;
}
