#include "analyzer/analysis/listing.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/collective/classify.h"
#include "analyzer/collective/ranks.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

static uint64_t sort_key(const struct cs_listing *listing, const struct cs_instance *call,
                         uint64_t bytes)
{
    const uint64_t keys[] = {
        call->start, listing->total, ~call->totals.time, ~call->totals.wait, ~call->lateness,
        ~call->span, ~bytes};
    return listing->reversed ? ~keys[listing->sort] : keys[listing->sort];
}

int cs_listed_compare(const void *a, const void *b)
{
    const struct cs_listed_call *x = a, *y = b;
    if (x->key != y->key)
        return CS_ORDER(x->key, y->key);
    return x->page != y->page ? CS_ORDER(x->page, y->page)
                              : CS_ORDER(x->call.number, y->call.number);
}

static void trim(struct cs_listing *listing)
{
    size_t ordered = 1;
    while (ordered < listing->calls.count &&
           cs_listed_compare(&listing->calls.at[ordered - 1], &listing->calls.at[ordered]) < 0)
        ordered++;
    if (ordered < listing->calls.count)
        CS_SORT(listing->calls, cs_listed_compare);
    if (listing->calls.count > listing->most) {
        listing->calls.count = listing->most;
        listing->bar = listing->calls.at[listing->most].key;
        listing->full = true;
    }
}

int cs_listing_add(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct cs_listing *listing = data;
    const size_t count = page->calls.count;
    const uint64_t before = listing->total;
    /* Keys that fall through the page are taken from its end, so that most are dropped at once. */
    const bool backwards = listing->reversed && listing->sort <= CS_BY_ID;
    for (size_t i = 0; i < count; i++) {
        const size_t place = backwards ? count - 1 - i : i;
        const struct cs_instance *call = &page->calls.at[place];
        const struct cs_call_shape *shape = &page->shapes.at[call->shape];
        const struct cs_facts *facts = &shape->facts;
        listing->total = before + place;
        const uint64_t key = sort_key(listing, call, facts->bytes + facts->payload);
        if (listing->full && (key > listing->bar || (key == listing->bar && !backwards)))
            continue;
        CS_ADD(listing->calls,
               (struct cs_listed_call){key, page->entry, *call, facts->bytes, facts->payload,
                                       facts->away, facts->pattern, cs_call_shape_site(shape),
                                       page->size, (uint16_t)facts->flags, (uint8_t)facts->class,
                                       (uint8_t)facts->label,
                                       facts->present == page->size && !facts->inside});
        if (listing->calls.count / 2 > listing->most && listing->calls.count > 64)
            trim(listing);
    }
    listing->total = before + count;
    return 0;
}

void cs_listing_out(struct cs_listing *listing, const struct cs_request *q, const char *key,
                    const char *heading, uint64_t skip)
{
    trim(listing);
    cs_out_table(
        q->out, key, heading,
        "id:call|comm|op|number|size|start_s:start|duration_s:duration|time_s|wait_s:wait|"
        "transfer_s|lateness_s:lateness|last_rank:last|bytes:bytes|reduced_bytes|bandwidth|"
        "class:class|label|pattern|site:site|complete");
    struct cs_name site = cs_site_text(q->query->defs, CS_NONE), pattern = cs_pattern_id(0);
    struct cs_listed_call named = {.site = CS_NONE};
    for (size_t i = skip; i < listing->calls.count && !cs_out_broken(q->out); i++) {
        const struct cs_listed_call *c = &listing->calls.at[i];
        const bool entered = !(c->flags & CS_UNPLACED);
        const uint64_t transfer = cs_transfer(&c->call.totals);
        if (c->site != named.site)
            site = cs_site_text(q->query->defs, named.site = c->site);
        if (c->pattern != named.pattern)
            pattern = cs_pattern_id(named.pattern = c->pattern);
        CS_ROW(
            q->out, cs_text(cs_call_id(q->query->defs, c->page, c->call.number).text),
            cs_text(q->query->defs->comms.at[c->page->comm].id), cs_text(cs_ops[c->page->op].name),
            cs_id(c->call.number), cs_id(c->size), cs_if(entered, cs_stamp(c->call.start)),
            cs_time_value(c->flags, c->call.span), cs_time_value(c->flags, c->call.totals.time),
            cs_wait_value(c->flags, c->call.totals.wait), cs_wait_value(c->flags, transfer),
            cs_wait_value(c->flags, c->call.lateness), cs_if(entered, cs_id(c->call.last)),
            cs_volume_value(q->out, c->flags, c->bytes, c->payload),
            cs_payload_value(c->flags, c->payload),
            cs_if(entered, cs_rate(cs_bandwidth(cs_timed_bytes(c->page->op, c->away), transfer))),
            cs_text(cs_class_names[c->class]), cs_text(cs_label_names[c->label]),
            cs_text(pattern.text), cs_text(site.text), cs_flag(c->whole));
    }
    cs_out_table_end(q->out);
    free(listing->calls.at);
    listing->calls.at = NULL;
}

void cs_call_set_add(struct cs_call_set *set, const struct cs_page_entry *page, uint64_t number)
{
    const struct cs_page_entry *last =
        set->series.count ? set->series.at[set->series.count - 1].page : NULL;
    if (!last || cs_entry_series(last) != cs_entry_series(page))
        CS_ADD(set->series, (struct cs_series_calls){page, {0}});
    cs_xalloc_check(cs_ranges_add(&set->series.at[set->series.count - 1].numbers, number, number));
}

void cs_call_set_print(const struct cs_call_set *set, const struct cs_defs *defs, size_t most,
                       struct cs_buf *text)
{
    for (size_t i = 0; i < set->series.count && i < most; i++) {
        const struct cs_page_entry *page = set->series.at[i].page;
        cs_buf_printf(text, "%s", i ? " " : "");
        if (defs)
            cs_buf_printf(text,
                          "%s:", cs_series_id(defs, page->comm, page->op, page->instance).text);
        cs_ranges_print(&set->series.at[i].numbers, most, text);
    }
    if (set->series.count > most)
        cs_buf_printf(text, " ...");
}

void cs_call_set_free(struct cs_call_set *set)
{
    CS_EACH (series, set->series)
        cs_ranges_free(&series->numbers);
    free(set->series.at);
    *set = (struct cs_call_set){0};
}
