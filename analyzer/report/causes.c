#include "analyzer/report/causes.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/report/endings.h"
#include "analyzer/report/names.h"

enum { MOST_RANGES = 4 };

const char *cs_place_function(const struct cs_defs *defs, struct cs_place place)
{
    return place.region < defs->regions.count ? defs->regions.at[place.region].name : "unknown";
}

/* The site, or the function where the site is not known. */
static struct cs_name place_text(const struct cs_defs *defs, struct cs_place place)
{
    return place.site == CS_NONE ? cs_name_of("%s", cs_place_function(defs, place))
                                 : cs_site_distinct_text(defs, (uint32_t)place.site);
}

/* Another tool's sites are whole functions, which do not tell two calls apart. */
static struct cs_name call_text(const struct cs_defs *defs, struct cs_place place, bool in_full)
{
    return place.site != CS_NONE && (in_full || defs->foreign)
               ? cs_name_of("%s in %s", cs_place_function(defs, place),
                            place_text(defs, place).text)
               : place_text(defs, place);
}

struct cs_name cs_activity_text(const struct cs_defs *defs, const struct cs_activity *activity)
{
    if (activity->in_call)
        return cs_name_of("inside %s", call_text(defs, activity->before, true).text);
    return cs_name_of("after %s, before %s", call_text(defs, activity->after, false).text,
                      call_text(defs, activity->before, false).text);
}

static void print_ranks(const struct cs_replay_results *replay, const struct cs_cause *cause,
                        size_t most, struct cs_buf *text)
{
    struct cs_ranges ranks = {0};
    for (uint64_t i = 0; i < cause->rank_count; i++) {
        const uint64_t rank = replay->cause_ranks.at[cause->first_rank + i];
        cs_xalloc_check(cs_ranges_add(&ranks, rank, rank));
    }
    cs_ranges_print(&ranks, most, text);
    cs_ranges_free(&ranks);
}

void cs_hops_print(const struct cs_index_head *head, const struct cs_cause *cause,
                   struct cs_buf *text)
{
    for (uint64_t i = 0; i < cause->hop_count; i++) {
        const struct cs_hop *hop = &head->replay.hops.at[cause->first_hop + i];
        const char *function = cs_place_function(&head->defs, hop->place);
        cs_buf_printf(text, "%s -> %s", hop->skipped ? " -> ..." : "",
                      function + (strncmp(function, "MPI_", 4) ? 0 : 4));
        if (hop->rank != CS_NONE)
            cs_buf_printf(text, " on rank %" PRIu64, hop->rank);
        else if (hop->comm < head->defs.comms.count)
            cs_buf_printf(text, " on %s", cs_comm_text(&head->defs, hop->comm).text);
    }
}

void cs_chain_print(const struct cs_index_head *head, const struct cs_cause *cause,
                    struct cs_buf *text)
{
    const bool in_call = cause->activity.in_call;
    cs_buf_printf(text, cause->rank_count == 1 ? "rank " : "ranks ");
    print_ranks(&head->replay, cause, MOST_RANGES, text);
    cs_buf_printf(text, ", %s %s", in_call ? "inside" : "after",
                  call_text(&head->defs, cause->activity.after, in_call).text);
    cs_hops_print(head, cause, text);
}

static size_t rows(size_t count, uint64_t limit)
{
    return limit ? CS_MIN(count, limit) : count;
}

static void write_totals(struct cs_out *out, const struct cs_replay_totals *totals)
{
    const bool known = totals->known;
    cs_out_field(out, "run_s", "Run", cs_if(known, cs_ns(totals->run)));
    cs_out_field(out, "wait_s", "Waiting, summed", cs_if(known, cs_ns(totals->wait)));
    cs_out_field(out, "named_s", "  named causes",
                 cs_if(known, cs_ns(totals->wait - totals->minor - totals->unexplained)));
    cs_out_field(out, "minor_s", "  minor delays", cs_if(known, cs_ns(totals->minor)));
    cs_out_field(out, "unexplained_s", "  unexplained", cs_if(known, cs_ns(totals->unexplained)));
    cs_out_field(out, "late_sender_s", NULL, cs_if(known, cs_ns(totals->late_sender)));
    cs_out_field(out, "late_receiver_s", NULL, cs_if(known, cs_ns(totals->late_receiver)));
    cs_out_field(out, "critical_path_s", NULL, cs_if(known, cs_ns(totals->critical)));
    cs_out_field(out, "unmatched", NULL, cs_if(known, cs_count(totals->unmatched)));
    cs_out_field(out, "clock_correction_s", NULL, cs_if(known, cs_ns(totals->correction)));
}

static void say_cause(struct cs_out *out, const struct cs_index_head *head, size_t index,
                      const char *ranks, const char *chain)
{
    const struct cs_cause *cause = &head->replay.causes.at[index];
    const struct cs_replay_totals *totals = &head->replay.totals;
    struct cs_buf text = {0};
    cs_buf_printf(&text, "%s %s, %s: costs %s of waiting (%s).",
                  cause->rank_count == 1 ? "Rank" : "Ranks", ranks,
                  cs_activity_text(&head->defs, &cause->activity).text, CS_WORD(cs_ns(cause->cost)),
                  CS_WORD(cs_share(cause->cost, totals->wait)));
    if (cause->saving != CS_NO_SAVING)
        cs_buf_printf(&text, " Without this delay the run would end %s sooner (%s).",
                      CS_WORD(cs_ns(cause->saving)), CS_WORD(cs_share(cause->saving, totals->run)));
    cs_out_gap(out);
    cs_out_paragraph(out, cs_name_of("%zu. ", index + 1).text, cs_buf_text(&text));
    cs_out_paragraph(out, "   ", chain);
    cs_xalloc_check(!text.failed);
    cs_buf_free(&text);
}

#define ACTIVITY_COLUMNS "in_call|after|before|after_call|before_call"
#define ACTIVITY_VALUES(defs, activity)                                                            \
    cs_flag((activity).in_call != 0), cs_text(place_text(defs, (activity).after).text),            \
        cs_text(place_text(defs, (activity).before).text),                                         \
        cs_text(cs_place_function(defs, (activity).after)),                                        \
        cs_text(cs_place_function(defs, (activity).before))

static void write_causes(struct cs_out *out, const struct cs_index_head *head, uint64_t limit)
{
    const struct cs_replay_results *replay = &head->replay;
    const bool in_prose = cs_out_for_people(out);
    struct cs_buf ranks = {0}, chain = {0};
    if (!in_prose)
        cs_out_table(out, "causes", NULL,
                     "rank|ranks|" ACTIVITY_COLUMNS "|cost_s|direct_s|delay_s|saving_s|chain");
    for (size_t i = 0; i < rows(replay->causes.count, limit); i++) {
        const struct cs_cause *cause = &replay->causes.at[i];
        ranks.count = chain.count = 0;
        print_ranks(replay, cause, in_prose ? MOST_RANGES : SIZE_MAX, &ranks);
        cs_chain_print(head, cause, &chain);
        if (in_prose)
            say_cause(out, head, i, cs_buf_text(&ranks), cs_buf_text(&chain));
        else
            CS_ROW(out, cs_id(cause->rank), cs_text(cs_buf_text(&ranks)),
                   ACTIVITY_VALUES(&head->defs, cause->activity), cs_ns(cause->cost),
                   cs_ns(cause->direct), cs_ns(cause->delay),
                   cs_if(cause->saving != CS_NO_SAVING, cs_ns(cause->saving)),
                   cs_text(cs_buf_text(&chain)));
    }
    if (!in_prose)
        cs_out_table_end(out);
    cs_xalloc_check(!ranks.failed && !chain.failed);
    cs_buf_free(&ranks);
    cs_buf_free(&chain);
}

struct rank_cost {
    uint64_t cost, rank;
};

static int compare_costs(const void *a, const void *b)
{
    const struct rank_cost *x = a, *y = b;
    return x->cost != y->cost ? CS_ORDER(y->cost, x->cost) : CS_ORDER(x->rank, y->rank);
}

static void write_ranks(struct cs_out *out, const struct cs_replay_results *replay, uint64_t limit)
{
    const size_t count = replay->totals.known ? replay->ranks.count : 0;
    struct rank_cost *order = CS_NEW(struct rank_cost, count);
    for (size_t i = 0; i < count; i++)
        order[i] = (struct rank_cost){replay->ranks.at[i].cost, i};
    qsort(order, count, sizeof *order, compare_costs);
    cs_out_table(out, "ranks", "Ranks",
                 "rank:rank|cost_s:makes others wait|wait_s:waits|computation_s:computes|"
                 "critical_path_s:on the critical path");
    for (size_t i = 0; i < rows(count, limit); i++) {
        const struct cs_rank_replay *rank = &replay->ranks.at[order[i].rank];
        uint64_t wait = 0;
        for (size_t kind = 0; kind < CS_TIME_KINDS; kind++)
            wait += rank->wait[kind];
        CS_ROW(out, cs_id(order[i].rank), cs_ns(rank->cost), cs_ns(wait),
               cs_ns(rank->time[CS_TIME_COMPUTATION]), cs_ns(rank->critical));
    }
    cs_out_table_end(out);
    free(order);
}

static void write_path(struct cs_out *out, const struct cs_index_head *head, uint64_t limit)
{
    cs_out_table(out, "critical_path", "Critical path",
                 "rank:rank|time_s:time|share:share|where:where|" ACTIVITY_COLUMNS);
    for (size_t i = 0; i < rows(head->replay.path.count, limit); i++) {
        const struct cs_path_part *part = &head->replay.path.at[i];
        CS_ROW(out, cs_id(part->rank), cs_ns(part->time),
               cs_share(part->time, head->replay.totals.critical),
               cs_text(cs_activity_text(&head->defs, &part->activity).text),
               ACTIVITY_VALUES(&head->defs, part->activity));
    }
    cs_out_table_end(out);
}

static void write_notes(struct cs_out *out, const struct cs_index_head *head)
{
    const struct cs_defs *defs = &head->defs;
    const struct cs_replay_totals *totals = &head->replay.totals;
    const char *p2p = cs_defs_property(defs, CS_PROPERTY_P2P);
    const bool lacks_calls =
        !defs->foreign && (!p2p || !*p2p || cs_defs_property(defs, CS_PROPERTY_OPS) ||
                           cs_defs_property(defs, CS_PROPERTY_CALLS));
    cs_out_field(out, "may_hide_causes", NULL, cs_flag(lacks_calls));
    cs_out_gap(out);
    if (!totals->known) {
        cs_out_say(out,
                   "The trace was imported, and does not say when the ranks made their calls.");
        return;
    }
    if (lacks_calls)
        cs_out_paragraph(out, "Note: ",
                         "Not all MPI calls were recorded, so causes may be hidden: a rank that "
                         "waits in such a call seems to compute.");
    if (!cs_defs_complete(defs))
        cs_out_paragraph(
            out, "Note: ",
            "The trace is incomplete. Calls that never returned do not count as waiting.");
    if (totals->unmatched)
        cs_out_say(out, "Note: the other end of %s was not recorded.",
                   cs_counted(totals->unmatched, "message").text);
    if (totals->corrections)
        cs_out_say(
            out, "Note: clocks were put forward by up to %s, so that no effect precedes its cause.",
            CS_WORD(cs_ns(totals->correction)));
}

void cs_causes_report(struct cs_out *out, const struct cs_index_head *head, uint64_t limit)
{
    cs_completeness_out(&head->defs, out);
    write_totals(out, &head->replay.totals);
    if (head->replay.totals.known && !head->replay.causes.count) {
        cs_out_gap(out);
        cs_out_say(out, "No rank stands out as a cause of waiting.");
    }
    write_causes(out, head, limit);
    write_ranks(out, &head->replay, limit);
    write_path(out, head, limit);
    write_notes(out, head);
}
