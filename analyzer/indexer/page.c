#include "analyzer/indexer/page.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/collective/ids.h"

enum { SHAPE_BYTES_KEPT = 2 << 20, SMALL_MATRIX = 64 };

/* Each hash is seeded with its member's number, so their sum identifies the call's shape. */
static inline uint64_t shape_key(const struct cs_walk *walk,
                                 const struct cs_listed_description *listed)
{
    uint64_t key = 0;
    CS_EACH (member, walk->members)
        if (CS_LIKELY(member->present))
            key += listed[member->times.description].hash *
                   (1 + 2 * (uint64_t)member->times.inside + 4 * (uint64_t)member->times.plain);
    return key;
}

/* Goes through the rows of the present call, for b->uncached_partners and, if its shape is `fresh`,
 * for store_shape(). False if they are malformed. */
static bool read_rows(struct cs_page_builder *b, const struct cs_listed_description *listed,
                      const struct cs_page_entry *page, bool fresh)
{
    struct cs_matrix *matrix = &b->matrix;
    cs_matrix_start(matrix, b->defs, (uint32_t)page->comm, (uint32_t)page->op);
    matrix->bytes.count = 0;
    cs_partners_free(b->uncached_partners);
    b->uncached_partners = cs_partners_start(matrix);
    if (fresh)
        cs_classify_start(&b->classifier, matrix);
    for (uint32_t i = 0; i < matrix->size; i++) {
        const struct cs_member *member = &b->walk.members.at[i];
        const struct cs_cursor bytes =
            member->present ? listed[member->times.description].bytes : (struct cs_cursor){0};
        matrix->spans.count = 0;
        if (!cs_matrix_decode_row(matrix, i, bytes))
            return false;
        cs_partners_add_row(b->uncached_partners, matrix, i);
        if (fresh) {
            cs_classify_add_row(&b->classifier, i);
            cs_put_blob(&matrix->bytes, bytes.at, cs_left(&bytes));
        }
    }
    cs_xalloc_check(!matrix->bytes.failed);
    return true;
}

/* Returns where its bytes are, and whether its members agree, as offset << 32 | size << 1 | agreed.
 */
static uint64_t store_shape(struct cs_page_builder *b, uint64_t key)
{
    struct cs_call_shape shape;
    cs_classify_finish(&b->classifier, &shape);
    uint32_t recorded = 0;
    CS_EACH (member, b->walk.members) {
        shape.facts.inside += member->present && member->times.inside;
        recorded += member->present && !member->times.plain;
    }
    if (recorded && recorded < b->matrix.size && cs_ops[b->matrix.op].flow != CS_FLOW_NEIGHBORS)
        shape.facts.flags |= CS_UNMATCHED;
    shape.facts.key = key;
    shape.facts.descriptions = cs_part_add(b->part, &b->matrix.bytes);
    const size_t offset = b->shape_bytes.count;
    cs_call_shape_put(&b->shape_bytes, &shape);
    cs_xalloc_check(!b->shape_bytes.failed);
    return (uint64_t)offset << 32 | (b->shape_bytes.count - offset) << 1 |
           !(shape.facts.flags & CS_DISAGREES);
}

/* Sets call->shape. NULL if the descriptions are malformed. */
static const struct cs_partners *find_shape(struct cs_page_builder *b, uint64_t key,
                                            const struct cs_listed_description *listed,
                                            const struct cs_page_entry *page, uint32_t *shape)
{
    const struct cs_partners *partners = cs_partners_find(&b->partners, key);
    const uint64_t *place = cs_map_find(&b->page_shapes_by_key, key);
    const uint64_t *stored = place ? NULL : cs_map_find(&b->shapes_by_key, key);
    const bool fresh = !place && !stored;
    if ((!partners || fresh) && !read_rows(b, listed, page, fresh))
        return NULL;
    if (!place) {
        stored =
            stored ? stored : cs_xalloc(cs_map_add(&b->shapes_by_key, key, store_shape(b, key)));
        place = cs_xalloc(cs_map_add(&b->page_shapes_by_key, key, b->page_shapes.count));
        CS_ADD(b->page_shapes,
               (struct cs_page_shape){*stored >> 32, (uint32_t)*stored >> 1, *stored & 1, {0}});
    }
    *shape = (uint32_t)*place;
    if (partners)
        return partners;
    /* In a run whose calls all differ, caching would cost more than a small matrix does. */
    if (fresh && b->matrix.size <= SMALL_MATRIX)
        return b->uncached_partners;
    partners = cs_partners_keep(&b->partners, key, b->uncached_partners);
    b->uncached_partners = NULL;
    return partners;
}

static struct cs_extent store(struct cs_page_builder *b)
{
    cs_xalloc_check(!b->bytes.failed);
    const struct cs_extent extent = cs_part_add(b->part, &b->bytes);
    b->bytes.count = 0;
    return extent;
}

static void store_page(struct cs_page_builder *b, const struct cs_segment *segments, size_t count,
                       struct cs_page_entry *page)
{
    page->sections[CS_CALLS] = store(b);
    CS_EACH (shape, b->page_shapes) {
        cs_put_bytes(&b->bytes, b->shape_bytes.at + shape->offset, shape->size);
        cs_put_numbers(&b->bytes, &shape->totals, sizeof shape->totals);
    }
    page->sections[CS_SHAPES] = store(b);
    for (size_t i = 0; i < count; i++)
        cs_segment_put(&b->bytes, &segments[i]);
    page->sections[CS_SEGMENTS] = store(b);
    b->page_shapes.count = 0;
    cs_map_clear(&b->page_shapes_by_key);
    if (b->shape_bytes.count > SHAPE_BYTES_KEPT) {
        b->shape_bytes.count = 0;
        cs_map_clear(&b->shapes_by_key);
    }
}

int cs_page_build(struct cs_page_builder *b, const struct cs_segment *segments, size_t count,
                  const struct cs_listed_description *listed, struct cs_page_entry *page,
                  struct cs_error *err)
{
    cs_walk_start(&b->walk, segments, count, cs_comm_size(b->defs, &b->defs->comms.at[page->comm]));
    page->first = b->walk.next;
    page->start = UINT64_MAX;
    const struct cs_partners *partners = NULL;
    struct cs_indexed_call call = {0}, before = {0};
    for (uint64_t last_key = 0; cs_walk_step(&b->walk);) {
        const uint64_t key = shape_key(&b->walk, listed);
        call.number = b->walk.number;
        if ((key != last_key || !partners) &&
            !(partners = find_shape(b, key, listed, page, &call.shape))) {
            cs_xalloc_check(errno != ENOMEM); /* decoding does not say why it failed */
            return cs_fail(
                err,
                "the description of call %s is malformed, or has a block of 2^48 bytes or more",
                cs_call_id(b->defs, page, call.number).text);
        }
        last_key = key;
        cs_find_waits(partners, b->walk.members.at, &b->arrivals, &call);
        cs_rank_stats_add(b->stats, partners, b->walk.members.at, &call);
        if (b->page_shapes.at[call.shape].agreed)
            cs_causality_add(&b->causality, partners, b->walk.members.at, &call);
        cs_totals_add(&b->page_shapes.at[call.shape].totals, &call.totals);
        cs_indexed_call_put(&b->bytes, &call, &before);
        before.number = call.number;
        before.start = call.start;
        page->start = CS_MIN(page->start, call.start);
        page->end = CS_MAX(page->end, call.start + call.span);
    }
    page->last = call.number;
    store_page(b, segments, count, page);
    return 0;
}

void cs_page_builder_free(struct cs_page_builder *b)
{
    cs_map_free(&b->shapes_by_key);
    cs_map_free(&b->page_shapes_by_key);
    cs_buf_free(&b->shape_bytes);
    cs_buf_free(&b->bytes);
    cs_partner_cache_free(&b->partners);
    cs_partners_free(b->uncached_partners);
    cs_causality_free(&b->causality);
    cs_walk_free(&b->walk);
    cs_classifier_free(&b->classifier);
    cs_matrix_free(&b->matrix);
    free(b->page_shapes.at);
    free(b->arrivals.at);
}
