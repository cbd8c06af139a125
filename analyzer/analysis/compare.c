#include "analyzer/analysis/compare.h"

#include "analyzer/base/xalloc.h"

/* The shape of the one call that the page has. */
static const struct cs_call_shape *shape_of(const struct cs_page *page)
{
    return &page->shapes.at[page->calls.at->shape];
}

/* How a call of `page` with the facts `other` relates to the one call of `reference`. */
static enum cs_relation relate(const struct cs_page *reference, const struct cs_page *page,
                               const struct cs_matrix_summary *other)
{
    const struct cs_matrix_summary *own = &shape_of(reference)->facts;
    if (page->entry->op != reference->entry->op || page->size != reference->size)
        return CS_RELATION_DIFFERENT;
    if ((own->flags | other->flags) & CS_NO_COUNTS || own->present < page->size ||
        other->present < page->size)
        return CS_RELATION_UNKNOWN;
    if (own->content == other->content)
        return CS_RELATION_IDENTICAL;
    if (own->class != CS_CLASS_NONE && own->structure == other->structure)
        return CS_RELATION_SAME_STRUCTURE;
    return own->pattern == other->pattern ? CS_RELATION_SAME_PATTERN : CS_RELATION_DIFFERENT;
}

static int add_page(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct cs_compare *result = data;
    result->calls += page->calls.count;
    CS_EACH (reference, result->references) {
        CS_EACH (call, page->calls) {
            if (page->entry == reference->page.entry &&
                call->number == reference->page.calls.at->number)
                continue;
            const enum cs_relation relation =
                relate(&reference->page, page, &page->shapes.at[call->shape].facts);
            reference->counts[relation]++;
            cs_call_set_add(&reference->calls[relation], page->entry, call->number);
        }
    }
    return 0;
}

/* Walks one member's row in both matrices, run by run. Returns false if the visitor stopped. */
static bool visit_row(const struct cs_compare *result, uint32_t member,
                      cs_difference_visitor *visitor, void *data)
{
    struct cs_row_spans rows[2] = {cs_matrix_row(&result->first, member, CS_SEND),
                                   cs_matrix_row(result->second, member, CS_SEND)};
    for (uint32_t peer = 0, end; rows[0].count || rows[1].count; peer = end) {
        struct cs_cell_difference run = {.from = member, .first_to = peer};
        end = result->first.size;
        for (size_t k = 0; k < 2; k++) {
            const struct cs_span *span = rows[k].count ? rows[k].at : NULL;
            run.bytes[k] = span && span->first <= peer ? span->bytes : 0;
            end = span ? CS_MIN(end, run.bytes[k] ? span->first + span->count : span->first) : end;
        }
        run.count = end - peer;
        if (run.bytes[0] != run.bytes[1] && !visitor(data, &run))
            return false;
        for (size_t k = 0; k < 2; k++)
            if (rows[k].count && rows[k].at && rows[k].at->first + rows[k].at->count <= end)
                rows[k].at++, rows[k].count--;
    }
    return true;
}

void cs_compare_differences(const struct cs_compare *result, cs_difference_visitor *visitor,
                            void *data)
{
    for (uint32_t member = 0; member < result->first.size; member++)
        if (!visit_row(result, member, visitor, data))
            return;
}

static bool count_cells(void *cells, const struct cs_cell_difference *difference)
{
    *(uint64_t *)cells += difference->count;
    return true;
}

static int compare_pair(const struct cs_query *q, struct cs_compare *result, struct cs_error *err)
{
    const struct cs_page *first = &result->references.at[0].page;
    const struct cs_page *second = &result->references.at[1].page;
    result->relation = relate(first, second, &shape_of(second)->facts);
    result->has_cells = first->size == second->size &&
                        shape_of(first)->facts.class < CS_CLASS_NONE &&
                        shape_of(second)->facts.class < CS_CLASS_NONE;
    if (!result->has_cells)
        return 0;
    /* The index holds one matrix at a time, so the first is copied. */
    const struct cs_matrix *loaded = cs_page_matrix(q->index, first, shape_of(first), err);
    if (!loaded)
        return -1;
    cs_put_bytes(&result->first.bytes, loaded->bytes.at, loaded->bytes.count);
    cs_xalloc_check(
        cs_matrix_decode(&result->first, q->defs, (uint32_t)first->entry->comm, loaded->op));
    result->second = cs_page_matrix(q->index, second, shape_of(second), err);
    if (!result->second)
        return -1;
    cs_compare_differences(result, count_cells, &result->differing_cells);
    return 0;
}

int cs_compare_analyze(const struct cs_query *q, const char *const *ids, size_t count,
                       struct cs_compare *result, struct cs_error *err)
{
    *result =
        (struct cs_compare){.references = {CS_NEW(struct cs_reference_call, count), count, count}};
    for (size_t i = 0; i < count; i++)
        if (cs_page_find(q->index, ids[i], &result->references.at[i].page, err) < 0)
            return -1;
    if (cs_index_scan(q->index, q->filter, CS_WITH_CALLS, add_page, result, err) < 0)
        return -1;
    return count == 2 ? compare_pair(q, result, err) : 0;
}

void cs_compare_free(struct cs_compare *result)
{
    CS_EACH (reference, result->references) {
        cs_page_free(&reference->page);
        for (size_t r = 0; r < CS_RELATIONS; r++)
            cs_call_set_free(&reference->calls[r]);
    }
    free(result->references.at);
    cs_matrix_free(&result->first);
    *result = (struct cs_compare){0};
}
