/* `collscope sites`: time, waiting and bytes by call site. */
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/request.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_SITES = 30 };

struct summing {
    const struct cs_request *q;
    struct cs_tallies sites; /* by region, then site; `messages` holds the call last counted */
    uint64_t serial;
};

static struct cs_tally *tally_of(struct summing *s, uint64_t op, uint32_t site)
{
    return cs_tallies_at(&s->sites, op << 32 | site);
}

static bool has_several_sites(const struct cs_call_shape *shape)
{
    struct cs_cursor in = shape->sites;
    return cs_left(&in) && (cs_get(&in), cs_left(&in));
}

/* Members that make one call from different places each count for their own. */
static int split_call(struct summing *s, struct cs_page *page, const struct cs_instance *call,
                      struct cs_error *err)
{
    struct cs_members members;
    if (cs_page_members(s->q->query->index, page, call, &members, err) < 0)
        return -1;
    s->serial++;
    for (uint32_t i = 0; i < page->size; i++) {
        const struct cs_role_in_call *role = &members.partners->members[i];
        if (!members.at[i].present || !cs_filter_takes_site(s->q->query->filter, role->site) ||
            !cs_filter_takes_rank(s->q->query->filter, role->rank))
            continue;
        struct cs_tally *tally = tally_of(s, page->entry->op, role->site);
        cs_tally_add_flags(tally, &page->shapes.at[call->shape]);
        struct cs_totals totals = members.at[i].totals;
        totals.calls = tally->messages != s->serial;
        tally->messages = s->serial;
        cs_totals_add(&tally->totals, &totals);
        tally->bytes += role->sent;
        tally->payload += role->reduced;
    }
    return 0;
}

static int add_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct summing *s = data;
    const bool by_rank = s->q->query->filter->ranks.count;
    bool split = false;
    CS_EACH (shape, page->shapes) {
        if (shape->totals.calls && (by_rank || has_several_sites(shape))) {
            split = true;
        } else if (shape->totals.calls) {
            struct cs_tally *tally = tally_of(s, page->entry->op, cs_call_shape_site(shape));
            cs_tally_add(tally, page, shape);
            tally->messages = 0;
        }
    }
    if (split && cs_page_load(s->q->query->index, page->entry, s->q->query->filter, CS_WITH_CALLS,
                              page, err) < 0)
        return -1;
    for (size_t i = 0; split && i < page->calls.count; i++)
        if ((by_rank || has_several_sites(&page->shapes.at[page->calls.at[i].shape])) &&
            split_call(s, page, &page->calls.at[i], err) < 0)
            return -1;
    return 0;
}

/* The index has the other calls only by function and site. They are keyed behind the operations. */
static void add_others(struct summing *s)
{
    const struct cs_filter *f = s->q->query->filter;
    if (f->comms || f->calls.count || f->by_time || f->ranks.count || f->classes)
        return;
    CS_EACH (other, s->q->query->index->head->others) {
        const uint16_t op = s->q->query->defs->regions.at[other->region].op;
        if ((f->by_op && (op == CS_OPS || !f->ops[op])) || !cs_filter_takes_site(f, other->site) ||
            op == CS_OP_init || op == CS_OP_init_thread || op == CS_OP_finalize)
            continue;
        struct cs_tally *tally = tally_of(s, CS_OPS + other->region, (uint32_t)other->site);
        tally->totals = (struct cs_totals){.calls = other->calls, .time = other->time};
        tally->bytes = other->bytes;
        tally->flags = cs_other_flags(s->q->query->defs, other->region);
    }
}

static void print_stack(const struct cs_defs *defs, uint32_t site, bool json, struct cs_buf *text)
{
    text->count = 0;
    cs_buf_printf(text, "%s", json ? "[" : "");
    for (uint32_t i = 0; site < defs->sites.count && i < defs->sites.at[site].depth; i++) {
        const struct cs_name frame =
            cs_frame_text(&defs->frames.at[defs->sites.at[site].first + i]);
        cs_buf_printf(text, "%s", !i ? "" : json ? ", " : " < ");
        cs_value_put(text, json ? CS_JSON : CS_TEXT, cs_text(frame.text));
    }
    cs_buf_printf(text, "%s", json ? "]" : "");
}

static struct cs_value known_text(const char *text)
{
    return cs_text(text && *text ? text : NULL);
}

static void write_site(const struct cs_request *q, const struct cs_tally *t, uint64_t time,
                       struct cs_buf *stack)
{
    const struct cs_defs *defs = q->query->defs;
    const uint32_t site = (uint32_t)t->key, op = (uint32_t)(t->key >> 32);
    const bool text = q->out->format == CS_TEXT, framed = site < defs->sites.count;
    const struct cs_region *region = op < CS_OPS ? NULL : &defs->regions.at[op - CS_OPS];
    const struct cs_frame frame =
        framed ? defs->frames.at[defs->sites.at[site].first] : (struct cs_frame){0};
    const struct cs_name name = cs_site_text(defs, site);
    print_stack(defs, site, q->out->format == CS_JSON, stack);
    CS_ROW(q->out, cs_if(site != CS_NONE, cs_id(site)),
           cs_text(!region               ? cs_ops[op].name
                   : region->op < CS_OPS ? cs_ops[region->op].name
                                         : region->name),
           cs_flag(!region), cs_count(t->totals.calls), cs_time_value(t->flags, t->totals.time),
           cs_share(t->totals.time, time), cs_wait_value(t->flags, t->totals.wait),
           cs_volume_value(q->out, t->flags, t->bytes, t->payload),
           cs_payload_value(t->flags, t->payload),
           cs_text(text && framed ? cs_buf_text(stack) : name.text),
           known_text(defs->foreign && site != CS_NONE ? name.text : frame.function),
           known_text(frame.file), cs_if(frame.line, cs_id(frame.line)), known_text(frame.module),
           known_text(frame.build_id), cs_if(framed, cs_id(frame.offset)),
           cs_json(cs_buf_text(stack)));
}

static int report(const struct cs_request *q, struct cs_error *err)
{
    struct summing s = {.q = q};
    const int status =
        cs_index_scan(q->query->index, q->query->filter, CS_SHAPES_ONLY, add_page, &s, err);
    if (status == 0) {
        struct cs_buf stack = {0};
        uint64_t time = 0;
        add_others(&s);
        cs_tallies_sort(&s.sites);
        CS_EACH (t, s.sites)
            time += t->totals.time;
        cs_out_table(
            q->out, "sites", "",
            "id:site|op:operation|collective|calls:calls|time_s:time|time_share:share|wait_s:wait|"
            "bytes:bytes|reduced_bytes|site:where|function|file|line|module|build_id|offset|stack");
        for (size_t i = 0; i < cs_out_rows(q->out, s.sites.count, TEXT_SITES); i++)
            write_site(q, &s.sites.at[i], time, &stack);
        cs_out_table_end(q->out);
        cs_more_note(q->out, s.sites.count, TEXT_SITES, "site", "--csv");
        if (!cs_no_match_note(q->out, q->query->filter, s.sites.count) && !s.sites.count)
            cs_out_say(q->out, "No calls.");
        cs_buf_free(&stack);
    }
    cs_tallies_free(&s.sites);
    return status;
}

const struct cs_command cs_command_sites = {
    .name = "sites",
    .usage = "TRACE",
    .summary = "list time, waiting and bytes by call site",
    .least_words = 1,
    .most_words = 1,
    .options = {cs_filter_options, cs_json_options, cs_csv_options},
    .table = "sites",
    .run = cs_run_report,
    .report = report,
};
