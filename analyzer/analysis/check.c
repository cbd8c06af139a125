#include "analyzer/analysis/check.h"

#include "analyzer/base/xalloc.h"
#include "formats/base/hash.h"

void cs_check_add(struct cs_check *check, const struct cs_fault *fault)
{
    if (check->fault_count++ < CS_MOST_FAULTS)
        CS_ADD(check->faults, *fault);
}

void cs_check_free(struct cs_check *check)
{
    free(check->faults.at);
    *check = (struct cs_check){0};
}

struct checking {
    struct cs_index *index;
    struct cs_check *check;
    struct cs_blocks blocks;
    struct cs_map sums;
    struct cs_fault fault;
};

static bool find_root_fault(const struct cs_matrix *m, struct cs_fault *fault)
{
    for (uint32_t member = 0, first = CS_NONE; member < m->size; member++) {
        const uint32_t root = cs_matrix_root(m, member);
        first = first == CS_NONE && root != CS_NONE ? member : first;
        if (root != CS_NONE && root != cs_matrix_root(m, first)) {
            *fault = (struct cs_fault){CS_FAULT_ROOTS, .rank = cs_matrix_rank(m, first),
                                       .peer = cs_matrix_rank(m, member)};
            return true;
        }
    }
    return false;
}

static bool find_size_fault(const struct cs_matrix *m, struct cs_fault *fault)
{
    for (uint32_t member = 0, first = CS_NONE; member < m->size; member++) {
        if (!cs_row_reduces(m, &m->rows.at[member]))
            continue;
        first = first == CS_NONE ? member : first;
        const uint64_t own = m->rows.at[member].sides[CS_SEND].bytes,
                       first_bytes = m->rows.at[first].sides[CS_SEND].bytes;
        if (own != first_bytes) {
            *fault = (struct cs_fault){CS_FAULT_REDUCED_SIZE, .rank = cs_matrix_rank(m, first),
                                       .peer = cs_matrix_rank(m, member), .value = first_bytes,
                                       .other = own};
            return true;
        }
    }
    return false;
}

/* The first member whose sends are not what the others expect, or CS_NONE. Each receiver has a
 * random weight, so that comparing weighted sums takes one step per span, not one per cell. */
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

static bool find_cell_fault(const struct cs_matrix *m, struct cs_fault *fault)
{
    const uint32_t from = find_odd_sender(m);
    for (uint32_t to = 0; from != CS_NONE && to < m->size; to++) {
        const uint64_t sent = cs_matrix_cell(m, from, CS_SEND, to),
                       expected = cs_matrix_cell(m, to, CS_RECV, from);
        if (sent == expected || !m->rows.at[to].counted)
            continue;
        *fault = (struct cs_fault){CS_FAULT_BLOCK_SIZE, .rank = cs_matrix_rank(m, from),
                                   .peer = cs_matrix_rank(m, to), .value = sent, .other = expected};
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
        c->fault =
            (struct cs_fault){CS_FAULT_CHECKSUM, .rank = cs_matrix_rank(m, (uint32_t)(pair >> 32)),
                              .peer = cs_matrix_rank(m, (uint32_t)pair)};
}

/* Sets c->fault, to CS_FAULT_NONE if the shape is sound. */
static int check_shape(struct checking *c, const struct cs_page *page,
                       const struct cs_call_shape *shape, struct cs_error *err)
{
    const struct cs_matrix_summary *facts = &shape->facts;
    c->fault.kind = CS_FAULT_NONE;
    if (facts->flags & CS_UNMATCHED) {
        c->fault = (struct cs_fault){CS_FAULT_UNMATCHED, .value = page->size};
    } else if (facts->flags & (CS_DISAGREES | CS_CHECKSUMMED)) {
        const struct cs_matrix *m = cs_page_matrix(c->index, page, shape, err);
        if (!m)
            return -1;
        if (!(facts->flags & CS_DISAGREES))
            find_data_fault(c, m);
        else if (!find_root_fault(m, &c->fault) && !find_size_fault(m, &c->fault) &&
                 !find_cell_fault(m, &c->fault))
            c->fault = (struct cs_fault){.kind = CS_FAULT_DISAGREEMENT};
    }
    return 0;
}

static int check_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct checking *c = data;
    for (uint32_t i = 0; i < page->shapes.count; i++) {
        const struct cs_call_shape *shape = &page->shapes.at[i];
        const uint64_t calls = shape->totals.calls;
        c->check->calls += calls;
        c->check->partial_calls +=
            shape->facts.present < page->size || shape->facts.inside ? calls : 0;
        /* What a reduction delivers is not what was sent, so its hashes serve only --against. */
        if (shape->facts.flags & CS_CHECKSUMMED && cs_op_has_matrix(page->entry->op))
            c->check->checksummed_calls += calls;
        if (check_shape(c, page, shape, err) < 0 ||
            (c->fault.kind && !page->calls.count &&
             cs_page_load(c->index, page->entry, &(struct cs_filter){0}, CS_WITH_CALLS, page, err) <
                 0))
            return -1;
        for (size_t k = 0; c->fault.kind && k < page->calls.count; k++) {
            if (page->calls.at[k].shape != i)
                continue;
            c->fault.call = cs_call_id(c->index->defs, page->entry, page->calls.at[k].number);
            c->fault.repeated = calls > 1;
            cs_check_add(c->check, &c->fault);
            break;
        }
    }
    return 0;
}

int cs_check_analyze(struct cs_index *index, struct cs_check *check, struct cs_error *err)
{
    struct checking c = {.index = index, .check = check};
    for (struct cs_cursor in = cs_cursor_of(&index->head->flaws); cs_left(&in);)
        cs_check_add(check, &(struct cs_fault){CS_FAULT_ARCHIVE, .text = cs_get_text(&in)});
    const int status =
        cs_index_scan(index, &(struct cs_filter){0}, CS_SHAPES_ONLY, check_page, &c, err);
    free(c.blocks.at);
    cs_map_free(&c.sums);
    return status;
}
