#include "analyzer/report/listing.h"

#include "analyzer/collective/classify.h"
#include "analyzer/collective/ranks.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

void cs_listing_table(struct cs_out *out, const struct cs_defs *defs,
                      const struct cs_listing *listing, const char *key, const char *heading,
                      uint64_t skip)
{
    cs_out_table(
        out, key, heading,
        "id:call|comm|op|number|size|start_s:start|duration_s:duration|time_s|wait_s:wait|"
        "transfer_s|lateness_s:lateness|last_rank:last|bytes:bytes|reduced_bytes|bandwidth|"
        "class:class|label|pattern|site:site|complete");
    struct cs_name site = cs_site_text(defs, CS_NONE), pattern = cs_pattern_id(0);
    struct cs_listed_call named = {.site = CS_NONE};
    for (size_t i = skip; i < listing->calls.count && !cs_out_broken(out); i++) {
        const struct cs_listed_call *c = &listing->calls.at[i];
        const bool entered = !(c->flags & CS_UNPLACED);
        const uint64_t transfer = cs_transfer(&c->call.totals);
        if (c->site != named.site)
            site = cs_site_text(defs, named.site = c->site);
        if (c->pattern != named.pattern)
            pattern = cs_pattern_id(named.pattern = c->pattern);
        CS_ROW(
            out, cs_text(cs_call_id(defs, c->page, c->call.number).text),
            cs_text(defs->comms.at[c->page->comm].id), cs_text(cs_ops[c->page->op].name),
            cs_id(c->call.number), cs_id(c->size), cs_if(entered, cs_stamp(c->call.start)),
            cs_time_value(c->flags, c->call.span), cs_time_value(c->flags, c->call.totals.time),
            cs_wait_value(c->flags, c->call.totals.wait), cs_wait_value(c->flags, transfer),
            cs_wait_value(c->flags, c->call.lateness), cs_if(entered, cs_id(c->call.last)),
            cs_volume_value(out, c->flags, c->bytes, c->payload),
            cs_payload_value(c->flags, c->payload),
            cs_if(entered, cs_rate(cs_bandwidth(cs_timed_bytes(c->page->op, c->away), transfer))),
            cs_text(cs_class_names[c->class]), cs_text(cs_label_names[c->label]),
            cs_text(pattern.text), cs_text(site.text), cs_flag(c->whole));
    }
    cs_out_table_end(out);
}

void cs_listing_report(struct cs_out *out, const struct cs_query *query,
                       const struct cs_listing *listing, uint64_t skip)
{
    cs_out_field(out, "total", NULL, cs_count(listing->total));
    cs_listing_table(out, query->defs, listing, "calls", "", skip);
    cs_no_calls_note(out, query->filter, listing->total);
    cs_more_note(out, listing->total, listing->most, "call",
                 listing->sort == CS_BY_START ? "--limit 0; --sort wait puts the worst first"
                                              : "--limit 0");
}
