#include "analyzer/analysis/ending.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/report/names.h"

enum { TEXT_ROWS = 4 };

struct unfinished {
    const struct cs_request *query;
    size_t count;
};

static struct cs_value list_value(struct cs_ranges *ranks, bool json, struct cs_buf *text)
{
    cs_ranges_sort(ranks);
    if (!json)
        cs_ranges_print(ranks, SIZE_MAX, text);
    for (size_t i = 0; json && i < ranks->count; i++)
        for (uint64_t rank = ranks->at[i].first; rank <= ranks->at[i].last; rank++)
            cs_buf_printf(text, "%s%" PRIu64, text->count ? "," : "[", rank);
    if (json)
        cs_buf_printf(text, text->count ? "]" : "[]");
    return json ? cs_json(cs_buf_text(text)) : cs_text(cs_buf_text(text));
}

enum state { INSIDE, RETURNED, NEVER_REACHED, UNKNOWN, STATES };

/* A rank whose record stopped before the rank did may well have reached the call. */
static enum state state_of(const struct cs_member *member, const struct cs_rank *rank)
{
    if (member->present)
        return member->times.inside ? INSIDE : RETURNED;
    return rank->number[CS_RANK_ENDING] > CS_CUT ? UNKNOWN : NEVER_REACHED;
}

static void say_call(struct cs_out *out, const char *id, const char *site,
                     struct cs_ranges ranks[STATES])
{
    static const char *const words[STATES] = {[RETURNED] = "already left by",
                                              [NEVER_REACHED] = "never reached by",
                                              [UNKNOWN] = "no record of"};
    struct cs_buf others = {0};
    for (size_t i = RETURNED; i < STATES; i++)
        if (ranks[i].count)
            cs_buf_printf(&others, "; %s %s", words[i], cs_ranges_text(&ranks[i]).text);
    cs_out_say(out, "  %s at %s: ranks %s were inside%s", id, site,
               cs_ranges_text(&ranks[INSIDE]).text, cs_buf_text(&others));
    cs_buf_free(&others);
}

static void tell_call(struct unfinished *u, const struct cs_page *page,
                      const struct cs_instance *call, const struct cs_member *members)
{
    const struct cs_request *q = u->query;
    struct cs_ranges ranks[STATES] = {0};
    struct cs_buf texts[STATES] = {0};
    for (uint32_t i = 0; i < page->size; i++) {
        const uint32_t rank =
            cs_comm_rank(q->query->defs, &q->query->defs->comms.at[page->entry->comm], i);
        cs_xalloc_check(cs_ranges_add(
            &ranks[state_of(&members[i], &q->query->defs->ranks.at[rank])], rank, rank));
    }
    const struct cs_name id = cs_call_id(q->query->defs, page->entry, call->number);
    const struct cs_name site =
        cs_site_text(q->query->defs, cs_call_shape_site(&page->shapes.at[call->shape]));
    const bool json = q->out->format == CS_JSON;
    CS_ROW(q->out, cs_text(id.text), cs_text(site.text),
           list_value(&ranks[INSIDE], json, &texts[INSIDE]),
           list_value(&ranks[RETURNED], json, &texts[RETURNED]),
           list_value(&ranks[NEVER_REACHED], json, &texts[NEVER_REACHED]),
           list_value(&ranks[UNKNOWN], json, &texts[UNKNOWN]));
    if (u->count++ < TEXT_ROWS)
        say_call(q->out, id.text, site.text, ranks);
    for (size_t i = 0; i < STATES; i++) {
        cs_ranges_free(&ranks[i]);
        cs_buf_free(&texts[i]);
    }
}

static int find_unfinished(void *data, struct cs_page *page, struct cs_error *err)
{
    struct unfinished *u = data;
    bool any = false;
    CS_EACH (shape, page->shapes)
        any = any || shape->facts.inside;
    if (any && cs_page_load(u->query->query->index, page->entry, &(struct cs_filter){0},
                            CS_WITH_CALLS, page, err) < 0)
        return -1;
    CS_EACH (call, page->calls) {
        if (!page->shapes.at[call->shape].facts.inside)
            continue;
        const struct cs_member *members = cs_page_times(u->query->query->index, page, call, err);
        if (!members)
            return -1;
        tell_call(u, page, call, members);
    }
    return 0;
}

struct ending {
    struct cs_rank_span last;
    int64_t how;
    struct cs_ranges ranks;
};

static void tell_ending(const struct cs_request *q, struct ending *e, bool said)
{
    const char *function = e->last.region && e->last.region <= q->query->defs->regions.count
                               ? q->query->defs->regions.at[e->last.region - 1].name
                               : NULL;
    const struct cs_name site = cs_site_text(q->query->defs, (uint32_t)e->last.site - 1);
    struct cs_buf text = {0};
    CS_ROW(q->out, list_value(&e->ranks, q->out->format == CS_JSON, &text),
           cs_text(cs_ending_names[e->how]), cs_text(function), cs_if(function, cs_text(site.text)),
           cs_flag(e->last.inside));
    if (said)
        cs_out_say(q->out, "  ranks %s: %s%s%s%s%s", cs_ranges_text(&e->ranks).text,
                   cs_ending_names[e->how],
                   !function        ? ""
                   : e->last.inside ? " inside "
                                    : " after ",
                   function ? function : "", function ? " at " : "", function ? site.text : "");
    cs_buf_free(&text);
    cs_ranges_free(&e->ranks);
}

/* Ranks that ended alike share a row. */
static void tell_endings(const struct cs_request *q, bool finished)
{
    CS_ARRAY(struct ending) endings = {0};
    struct cs_map places = {0};
    for (uint32_t rank = 0; rank < q->query->defs->ranks.count && !finished; rank++) {
        const struct cs_rank_span last = q->query->index->head->spans.at[rank];
        const int64_t how =
            CS_MAX(q->query->defs->ranks.at[rank].number[CS_RANK_ENDING], CS_FINISHED);
        const uint64_t *place = cs_xalloc(cs_map_at(
            &places, last.site << 32 | last.region << 8 | last.inside << 4 | (uint64_t)how,
            endings.count));
        if (*place >= endings.count)
            CS_ADD(endings, (struct ending){last, how, {0}});
        cs_xalloc_check(cs_ranges_add(&endings.at[*place].ranks, rank, rank));
    }
    cs_out_table(q->out, "endings", NULL, "ranks|ending|function|site|inside");
    for (size_t i = 0; i < endings.count; i++)
        tell_ending(q, &endings.at[i], i < 2 * TEXT_ROWS);
    cs_out_table_end(q->out);
    if (endings.count > 2 * TEXT_ROWS)
        cs_out_say(q->out, "  %zu more with --table endings.", endings.count - 2 * TEXT_ROWS);
    free(endings.at);
    cs_map_free(&places);
}

void cs_completeness_out(const struct cs_defs *defs, struct cs_out *out)
{
    cs_out_field(out, "complete", NULL, cs_flag(cs_defs_complete(defs)));
    cs_out_field(out, "missed", NULL, cs_text(cs_defs_property(defs, CS_PROPERTY_MISSED)));
}

void cs_missed_note(const struct cs_defs *defs, struct cs_out *out)
{
    const char *cause = cs_defs_property(defs, CS_PROPERTY_MISSED);
    if (!cause)
        return;
    struct cs_buf text = {0};
    cs_buf_printf(&text, "The trace is incomplete, because calls were missed: %s", cause);
    cs_out_paragraph(out, "", cs_buf_text(&text));
    cs_buf_free(&text);
}

static bool all_ranks_finished(const struct cs_defs *defs)
{
    CS_EACH (rank, defs->ranks)
        if (rank->number[CS_RANK_ENDING] > CS_FINISHED)
            return false;
    return true;
}

int cs_ending_out(const struct cs_request *q, struct cs_error *err)
{
    const bool finished = all_ranks_finished(q->query->defs);
    struct unfinished u = {q, 0};
    cs_missed_note(q->query->defs, q->out);
    if (!finished) {
        cs_out_gap(q->out);
        cs_out_say(q->out, "The trace is incomplete. Where it ends:");
    }
    cs_out_table(q->out, "unfinished", NULL, "call|site|inside|returned|never_reached|unknown");
    if (!finished && cs_index_scan(q->query->index, &(struct cs_filter){0}, CS_SHAPES_ONLY,
                                   find_unfinished, &u, err) < 0)
        return -1;
    cs_out_table_end(q->out);
    if (u.count > TEXT_ROWS)
        cs_out_say(q->out, "  %zu more with --table unfinished.", u.count - TEXT_ROWS);
    tell_endings(q, finished);
    return 0;
}
