#include "analyzer/analysis/tally.h"

#include "analyzer/base/xalloc.h"

void cs_tally_add_flags(struct cs_tally *tally, const struct cs_call_shape *shape)
{
    const uint64_t flags =
        shape->facts.flags | (shape->facts.flags & CS_NO_TIMES ? CS_NO_ENTRY : 0);
    const uint64_t before = tally->totals.calls ? tally->flags : CS_UNPLACED;
    /* Times are lacking only if they are in every call. */
    tally->flags = ((before | flags) & ~(uint64_t)CS_UNPLACED) | (before & flags);
}

void cs_tally_add(struct cs_tally *tally, const struct cs_page *page,
                  const struct cs_call_shape *shape)
{
    const struct cs_matrix_summary *facts = &shape->facts;
    const uint64_t calls = shape->totals.calls;
    if (!tally->totals.calls) {
        tally->comm = (uint32_t)page->entry->comm;
        tally->op = (uint32_t)page->entry->op;
        tally->site = cs_call_shape_site(shape);
        tally->class = (uint32_t)facts->class;
        tally->label = (uint32_t)facts->label;
        tally->size = page->size;
    }
    tally->label = tally->label == facts->label ? tally->label : CS_LABEL_NONE;
    cs_tally_add_flags(tally, shape);
    cs_totals_add(&tally->totals, &shape->totals);
    tally->bytes += calls * facts->bytes;
    tally->counted_bytes += facts->cells ? calls * facts->bytes : 0;
    tally->payload += calls * facts->payload;
    tally->away += calls * facts->away;
    tally->messages += calls * facts->cells;
    if (facts->nonzero && (!tally->nonzero || facts->least_nonzero < tally->least_nonzero))
        tally->least_nonzero = facts->least_nonzero;
    tally->nonzero += calls * facts->nonzero;
    tally->most = CS_MAX(tally->most, facts->most);
}

uint64_t cs_other_flags(const struct cs_defs *defs, uint64_t region)
{
    const uint16_t op = defs->regions.at[region].op;
    /* Such a collective has no record of its sizes, and another tool may record none of a send. */
    if (cs_op_is_blocking_collective(op))
        return CS_NO_ENTRY | CS_NO_BYTES | CS_NO_PAYLOAD;
    return CS_NO_ENTRY |
           (defs->foreign && op < CS_OPS && cs_ops[op].traits & CS_SENDS ? CS_NO_BYTES : 0);
}

struct cs_tally *cs_tallies_at(struct cs_tallies *tallies, uint64_t key)
{
    const uint64_t *place = cs_xalloc(cs_map_at(&tallies->by_key, key, tallies->count));
    if (*place == tallies->count)
        CS_ADD(*tallies, (struct cs_tally){.key = key});
    return &tallies->at[*place];
}

static int compare_tallies(const void *a, const void *b)
{
    const struct cs_tally *x = a, *y = b;
    if (x->totals.time != y->totals.time)
        return CS_ORDER(y->totals.time, x->totals.time);
    return x->bytes != y->bytes ? CS_ORDER(y->bytes, x->bytes) : CS_ORDER(x->key, y->key);
}

void cs_tallies_sort(struct cs_tallies *tallies)
{
    CS_SORT(*tallies, compare_tallies);
    cs_map_free(&tallies->by_key);
}

void cs_tallies_free(struct cs_tallies *tallies)
{
    free(tallies->at);
    cs_map_free(&tallies->by_key);
    *tallies = (struct cs_tallies){0};
}

static int count_calls(void *calls, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    CS_EACH (shape, page->shapes)
        *(uint64_t *)calls += shape->totals.calls;
    return 0;
}

int cs_count_calls(struct cs_index *index, const struct cs_filter *filter, uint64_t *calls,
                   struct cs_error *err)
{
    *calls = 0;
    return cs_index_scan(index, filter, CS_SHAPES_ONLY, count_calls, calls, err);
}
