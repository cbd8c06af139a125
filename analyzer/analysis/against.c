/* Compares two runs call by call. */
#include "analyzer/analysis/check.h"
#include "analyzer/base/xalloc.h"
#include "formats/base/hash.h"

struct comparing {
    struct cs_index *indexes[2];
    struct cs_map first_pages; /* of the second index, by the hash of the series's id */
    struct cs_page page;       /* of the second */
    struct cs_map equal;       /* pairs of shapes */
    struct cs_blocks blocks[2];
    uint64_t first_time;
    struct cs_fault first, difference;
};

static uint64_t series_hash(const struct cs_index *index, const struct cs_page_entry *entry)
{
    return cs_hash_text(cs_series_id(index->defs, entry->comm, entry->op, entry->instance).text, 0);
}

/* Finds the same call in the second run, or NULL. Calls are asked for in order, so the search in
 * each series goes on from the page of the last one. */
static int find_counterpart(struct comparing *c, uint64_t series, uint64_t number,
                            const struct cs_indexed_call **counterpart, struct cs_error *err)
{
    const struct cs_index_head *head = c->indexes[1]->head;
    uint64_t *place = cs_map_find(&c->first_pages, series);
    *counterpart = NULL;
    while (place && *place + 1 < head->pages.count && head->pages.at[*place].last < number &&
           series_hash(c->indexes[1], &head->pages.at[*place + 1]) == series)
        ++*place;
    if (!place)
        return 0;
    if (c->page.entry != &head->pages.at[*place] &&
        cs_page_load(c->indexes[1], &head->pages.at[*place], &(struct cs_filter){0}, CS_WITH_CALLS,
                     &c->page, err) < 0)
        return -1;
    *counterpart = bsearch(&number, c->page.calls.at, c->page.calls.count, sizeof **counterpart,
                           cs_compare_u64);
    return 0;
}

static void compare_side(struct comparing *c, const struct cs_matrix *const m[2], uint32_t member,
                         enum cs_direction direction)
{
    const struct cs_cursor sides[2] = {cs_body_side(m[0]->rows.at[member].body, direction),
                                       cs_body_side(m[1]->rows.at[member].body, direction)};
    /* Expanding the equal sides of a regular collective would take ranks^2 steps. */
    if (cs_left(&sides[0]) == cs_left(&sides[1]) &&
        memcmp(sides[0].at, sides[1].at, cs_left(&sides[0])) == 0)
        return;
    for (size_t k = 0; k < 2; k++)
        if (!cs_side_blocks(sides[k], &c->blocks[k]))
            c->blocks[k].count = 0;
    const struct cs_peers peers = cs_matrix_peers(m[0], member);
    const bool hashed = c->blocks[0].has_checksums && c->blocks[1].has_checksums;
    for (size_t i = 0; i < CS_MAX(c->blocks[0].count, c->blocks[1].count); i++) {
        const struct cs_block none = {.peer = CS_NO_PEER};
        const struct cs_block *a = i < c->blocks[0].count ? &c->blocks[0].at[i] : &none;
        const struct cs_block *b = i < c->blocks[1].count ? &c->blocks[1].at[i] : &none;
        const bool sized = a->peer == b->peer && a->count * a->size == b->count * b->size;
        if (sized && (!hashed || a->checksum == b->checksum))
            continue;
        const bool has_peer = a->peer >= 0 && a->peer < peers.count;
        c->difference = (struct cs_fault){
            .kind = sized                ? CS_DIFFERS_IN_CONTENTS
                    : a->peer != b->peer ? CS_DIFFERS_IN_PEER
                                         : CS_DIFFERS_IN_SIZE,
            .rank = cs_matrix_rank(m[0], member),
            .peer = has_peer ? cs_matrix_rank(m[0], peers.first + (uint32_t)a->peer) : CS_NONE,
            .value = (uint64_t)(a->count * a->size),
            .other = (uint64_t)(b->count * b->size),
            .direction = direction,
        };
        return;
    }
}

static void compare_member(struct comparing *c, const struct cs_matrix *const m[2], uint32_t member)
{
    const uint32_t rank = cs_matrix_rank(m[0], member), other = cs_matrix_rank(m[1], member);
    if (rank != other)
        c->difference =
            (struct cs_fault){CS_DIFFERS_IN_RANK, .member = member, .value = rank, .other = other};
    else if (m[0]->rows.at[member].counted != m[1]->rows.at[member].counted)
        c->difference = (struct cs_fault){CS_DIFFERS_IN_RECORD, .rank = rank};
}

/* Sends come first, since what is received only follows from them. */
static int compare_shapes(struct comparing *c, const struct cs_page *page,
                          const struct cs_call_shape *shape, const struct cs_call_shape *other,
                          struct cs_error *err)
{
    const uint64_t pair =
        cs_hash_number(page->entry->comm, cs_hash_number(shape->facts.key, other->facts.key));
    if (cs_map_find(&c->equal, pair))
        return 0;
    const struct cs_matrix *m[2];
    if (!(m[0] = cs_page_matrix(c->indexes[0], page, shape, err)) ||
        !(m[1] = cs_page_matrix(c->indexes[1], &c->page, other, err)))
        return -1;
    if (m[0]->size != m[1]->size)
        c->difference =
            (struct cs_fault){CS_DIFFERS_IN_MEMBERS, .value = m[0]->size, .other = m[1]->size};
    for (uint32_t member = 0; member < m[0]->size && !c->difference.kind; member++)
        compare_member(c, m, member);
    for (uint32_t k = 0; k < 2 * m[0]->size && !c->difference.kind; k++)
        compare_side(c, m, k % m[0]->size, k / m[0]->size);
    if (!c->difference.kind && !(shape->facts.flags & CS_CHECKSUMMED))
        cs_xalloc(cs_map_add(&c->equal, pair, 0));
    return 0;
}

static int compare_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct comparing *c = data;
    const uint64_t series = series_hash(c->indexes[0], page->entry);
    CS_EACH (call, page->calls) {
        const struct cs_indexed_call *counterpart;
        /* Calls are ordered by their last entry, because one rank may enter a call early while
         * the others are still in the call that causes the difference. */
        const uint64_t time = call->start + call->lateness;
        if (time >= c->first_time)
            continue;
        c->difference.kind = CS_FAULT_NONE;
        if (find_counterpart(c, series, call->number, &counterpart, err) < 0 ||
            (counterpart && compare_shapes(c, page, &page->shapes.at[call->shape],
                                           &c->page.shapes.at[counterpart->shape], err) < 0))
            return -1;
        if (!counterpart)
            c->difference =
                (struct cs_fault){CS_DIFFERS_IN_CALLS, .text = c->indexes[1]->anchor.text};
        if (c->difference.kind) {
            c->first_time = time;
            c->first = c->difference;
            c->first.call = cs_call_id(c->indexes[0]->defs, page->entry, call->number);
        }
    }
    return 0;
}

static int compare_runs(struct cs_index *index, struct cs_index *other, struct cs_check *check,
                        struct cs_error *err)
{
    struct comparing c = {.indexes = {index, other}, .first_time = UINT64_MAX};
    for (size_t i = 0; i < other->head->pages.count; i++)
        cs_xalloc(cs_map_at(&c.first_pages, series_hash(other, &other->head->pages.at[i]), i));
    const int status =
        cs_index_scan(index, &(struct cs_filter){0}, CS_WITH_CALLS, compare_page, &c, err);
    if (c.first.kind)
        cs_check_add(check, &c.first);
    cs_map_free(&c.first_pages);
    cs_map_free(&c.equal);
    cs_page_free(&c.page);
    free(c.blocks[0].at);
    free(c.blocks[1].at);
    return status;
}

int cs_check_against(struct cs_index *index, struct cs_index *other, struct cs_check *check,
                     struct cs_error *err)
{
    if (index->defs->foreign || other->defs->foreign)
        return cs_fail(err, "%s: another tool wrote it, so it has no blocks to compare",
                       (index->defs->foreign ? index : other)->anchor.text);
    check->compared = true;
    const uint64_t before = check->fault_count;
    if (compare_runs(index, other, check, err) < 0)
        return -1;
    /* The other way round finds calls that only the second run has. */
    return check->fault_count == before ? compare_runs(other, index, check, err) : 0;
}
