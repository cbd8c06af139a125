#include "analyzer/analysis/listing.h"

#include "analyzer/base/xalloc.h"

static uint64_t sort_key(const struct cs_listing *listing, const struct cs_indexed_call *call,
                         uint64_t bytes)
{
    const uint64_t keys[] = {
        call->start, listing->total, ~call->totals.time, ~call->totals.wait, ~call->lateness,
        ~call->span, ~bytes};
    return listing->reversed ? ~keys[listing->sort] : keys[listing->sort];
}

static int compare_calls(const void *a, const void *b)
{
    const struct cs_listed_call *x = a, *y = b;
    if (x->key != y->key)
        return CS_ORDER(x->key, y->key);
    return x->page != y->page ? CS_ORDER(x->page, y->page)
                              : CS_ORDER(x->call.number, y->call.number);
}

void cs_listing_trim(struct cs_listing *listing)
{
    size_t ordered = 1;
    while (ordered < listing->calls.count &&
           compare_calls(&listing->calls.at[ordered - 1], &listing->calls.at[ordered]) < 0)
        ordered++;
    if (ordered < listing->calls.count)
        CS_SORT(listing->calls, compare_calls);
    if (listing->calls.count > listing->most) {
        listing->calls.count = listing->most;
        listing->cutoff = listing->calls.at[listing->most].key;
        listing->full = true;
    }
}

int cs_listing_add(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct cs_listing *listing = data;
    const size_t count = page->calls.count;
    const uint64_t before = listing->total;
    /* If later calls sort first, start with the last, so that the cutoff drops most at once. */
    const bool backwards = listing->reversed && listing->sort <= CS_BY_ID;
    for (size_t i = 0; i < count; i++) {
        const size_t place = backwards ? count - 1 - i : i;
        const struct cs_indexed_call *call = &page->calls.at[place];
        const struct cs_call_shape *shape = &page->shapes.at[call->shape];
        const struct cs_matrix_summary *facts = &shape->facts;
        listing->total = before + place;
        const uint64_t key = sort_key(listing, call, facts->bytes + facts->payload);
        if (listing->full && (key > listing->cutoff || (key == listing->cutoff && !backwards)))
            continue;
        CS_ADD(listing->calls,
               (struct cs_listed_call){key, page->entry, *call, facts->bytes, facts->payload,
                                       facts->away, facts->pattern, cs_call_shape_site(shape),
                                       page->size, (uint16_t)facts->flags, (uint8_t)facts->class,
                                       (uint8_t)facts->label,
                                       facts->present == page->size && !facts->inside});
        if (listing->calls.count / 2 > listing->most && listing->calls.count > 64)
            cs_listing_trim(listing);
    }
    listing->total = before + count;
    return 0;
}

int cs_listing_analyze(const struct cs_query *query, struct cs_listing *listing,
                       struct cs_error *err)
{
    if (cs_index_scan(query->index, query->filter, CS_WITH_CALLS, cs_listing_add, listing, err) < 0)
        return -1;
    cs_listing_trim(listing);
    return 0;
}

void cs_listing_free(struct cs_listing *listing)
{
    free(listing->calls.at);
    *listing = (struct cs_listing){0};
}
