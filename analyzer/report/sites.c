#include "analyzer/report/sites.h"

#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

#define COLUMNS                                                                                    \
    "id:site|op:operation|collective|calls:calls|time_s:time|time_share:share|wait_s:wait|"        \
    "bytes:bytes|reduced_bytes|site:where|function|file|line|module|build_id|offset|stack"

struct writing {
    struct cs_out *out;
    const struct cs_defs *defs;
    uint64_t time;
    bool by_function;
    struct cs_buf stack;
    const struct cs_frame *bare; /* the first row's frame that has no name */
};

static struct cs_name frame_text(const struct writing *w, const struct cs_frame *frame)
{
    return w->by_function && *frame->function ? cs_name_of("%s", frame->function)
                                              : cs_frame_text(frame);
}

static struct cs_name row_name(struct writing *w, const struct cs_site_node *row)
{
    const struct cs_frame *frame = cs_site_frame(w->defs, row->sum.site, row->level);
    w->bare = !w->bare && cs_frame_is_bare(frame) ? frame : w->bare;
    return frame ? frame_text(w, frame)
                 : cs_site_text(w->defs, row->level ? CS_NONE : row->sum.site);
}

/* The row's frames: "a < b", or a JSON array. In text, a caller's row is indented. */
static const char *stack_text(struct writing *w, const struct cs_site_node *row)
{
    const bool json = w->out->format == CS_JSON;
    w->stack.count = 0;
    cs_buf_printf(&w->stack, "%s", json ? "[" : "");
    if (row->depth && cs_out_for_people(w->out))
        cs_buf_printf(&w->stack, "%*s< ", 2 * (int)row->depth, "");
    for (uint32_t i = 0; i < row->frames; i++) {
        const struct cs_frame *frame = cs_site_frame(w->defs, row->sum.site, row->level + i);
        if (!frame)
            break;
        cs_buf_printf(&w->stack, "%s", !i ? "" : json ? ", " : " < ");
        cs_value_put(&w->stack, json ? CS_JSON : CS_TEXT, cs_text(frame_text(w, frame).text));
    }
    cs_buf_printf(&w->stack, "%s", json ? "]" : "");
    return cs_buf_text(&w->stack);
}

static struct cs_value known_text(const char *text)
{
    return cs_text(text && *text ? text : NULL);
}

/* A row of a tree has two more values than that of one site: its depth and its number of stacks. */
static void write_row(struct writing *w, const struct cs_site_node *row, bool in_tree)
{
    const struct cs_site_sum *t = &row->sum;
    const struct cs_frame *found = cs_site_frame(w->defs, t->site, row->level);
    const struct cs_frame frame = found ? *found : (struct cs_frame){0};
    const struct cs_name name = row_name(w, row);
    const char *stack = stack_text(w, row);
    const bool region = w->defs->foreign && t->site != CS_NONE && !row->level;
    const struct cs_value values[] = {
        cs_if(t->site != CS_NONE && row->stacks == 1, cs_id(t->site)),
        cs_if(!row->mixed, cs_text(t->op < CS_OPS ? cs_ops[t->op].name : t->region->name)),
        cs_if(!row->mixed, cs_flag(!t->region)),
        cs_count(t->totals.calls),
        cs_time_value(t->flags, t->totals.time),
        cs_share(t->totals.time, w->time),
        cs_wait_value(t->flags, t->totals.wait),
        cs_volume_value(w->out, t->flags, t->bytes, t->payload),
        cs_payload_value(t->flags, t->payload),
        cs_text(cs_out_for_people(w->out) && found ? stack : name.text),
        known_text(region ? name.text : frame.function),
        known_text(frame.file),
        cs_if(frame.line && !w->by_function, cs_id(frame.line)),
        known_text(frame.module),
        known_text(frame.build_id),
        cs_if(found && row->stacks == 1, cs_id(frame.offset)),
        cs_json(stack),
        cs_id(row->depth),
        cs_count(row->stacks)};
    cs_out_row(w->out, values, CS_COUNT(values) - (in_tree ? 0 : 2));
}

static void finish(struct writing *w, const struct cs_filter *filter, uint64_t rows, uint64_t most)
{
    cs_out_table_end(w->out);
    cs_more_note(w->out, rows, most, "site", "--limit 0");
    cs_no_calls_note(w->out, filter, rows);
    cs_bare_frame_note(w->out, w->bare);
    cs_buf_free(&w->stack);
}

void cs_sites_report(struct cs_out *out, const struct cs_query *query, const struct cs_sites *sites,
                     uint64_t most)
{
    struct writing w = {.out = out, .defs = query->defs, .time = sites->time};
    cs_out_table(out, "sites", "", COLUMNS);
    for (size_t i = 0; i < CS_MIN(sites->list.count, most); i++) {
        const struct cs_site_node row = {sites->list.at[i], .stacks = 1, .frames = CS_MAX_DEPTH};
        write_row(&w, &row, false);
    }
    finish(&w, query->filter, sites->list.count, most);
}

void cs_site_tree_report(struct cs_out *out, const struct cs_query *query,
                         const struct cs_sites *sites, const struct cs_site_tree *tree)
{
    struct writing w = {.out = out,
                        .defs = query->defs,
                        .time = sites->time,
                        .by_function = tree->options.by == CS_GROUP_BY_FUNCTION};
    cs_out_table(out, "sites", "", COLUMNS "|depth|stacks");
    CS_EACH (row, tree->rows)
        write_row(&w, row, true);
    finish(&w, query->filter, tree->row_count, tree->options.most);
    if (tree->options.by == CS_GROUP_BY_CALLER && !query->defs->foreign &&
        !cs_has_callers(query->defs))
        cs_out_say(out, "The trace has no callers: record it with 'run --stack 8'.");
}
