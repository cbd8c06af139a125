#include "analyzer/report/summary.h"

#include "analyzer/analysis/placement.h"
#include "analyzer/collective/classify.h"
#include "analyzer/collective/ranks.h"
#include "analyzer/report/clocks.h"
#include "analyzer/report/efficiency.h"
#include "analyzer/report/endings.h"
#include "analyzer/report/findings.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_OPS = 5, TEXT_COMMS = 3, TEXT_RANKS = 3, TEXT_CLASSES = 4, TEXT_OTHERS = 3 };
enum { TEXT_COMMAND = 60 };     /* characters */
enum { BALANCED_PERCENT = 90 }; /* a load balance at which no rank counts as overloaded */

/* What follows the findings is left out of the text where the screen is full. */
enum { SCREEN_LINES = 45 };

static bool fits(const struct cs_out *out, size_t lines)
{
    return out->lines + lines <= SCREEN_LINES;
}

static void say_others(struct cs_out *out, const struct cs_defs *defs, const struct cs_summary *s)
{
    struct cs_buf line = {0};
    size_t told = 0;
    CS_EACH (t, s->others) {
        const struct cs_region *region = &defs->regions.at[t->key];
        if (told < TEXT_OTHERS && 100 * (double)t->totals.time >= (double)s->rank_time &&
            t->totals.time && region->op != CS_OP_init && region->op != CS_OP_init_thread &&
            region->op != CS_OP_finalize)
            cs_buf_printf(&line, "%s%s %s", told++ ? ", " : "", region->name,
                          CS_WORD(cs_share(t->totals.time, s->rank_time)));
    }
    if (told)
        cs_out_paragraph(out, "Outside collectives, most time is in ",
                         cs_path("%s.", cs_buf_text(&line)).text);
    cs_buf_free(&line);
}

/* Says which ranks the waiting goes back to, and which is overloaded, where either matters. */
static void say_culprits(struct cs_out *out, const struct cs_replay_results *replay,
                         const struct cs_summary *s)
{
    if (100 * (double)replay->totals.wait < CS_WAIT_PERCENT * (double)s->rank_time)
        return;
    struct cs_buf line = {0};
    if (100 * s->efficiency.load_balance < BALANCED_PERCENT)
        cs_buf_printf(&line, "Rank %" PRIu32 " computes %.1f times the mean. ",
                      s->efficiency.busiest, 1 / s->efficiency.load_balance);
    for (size_t i = 0; i < CS_COSTLIEST_RANKS && s->costliest[i] != CS_NONE; i++) {
        const uint64_t cost = replay->ranks.at[s->costliest[i]].cost;
        const bool last = i + 1 == CS_COSTLIEST_RANKS || s->costliest[i + 1] == CS_NONE;
        cs_buf_printf(&line, "%srank %" PRIu32 " %s%s",
                      i ? "" : "Waiting by root cause: ", s->costliest[i],
                      CS_WORD(cs_share(cost, replay->totals.wait)), last ? "." : ", ");
    }
    cs_out_paragraph(out, "", cs_buf_text(&line));
    cs_buf_free(&line);
}

/* Where the time of the costliest operation went. */
static void say_costliest(struct cs_out *out, const struct cs_summary *s)
{
    const struct cs_tally *op = s->ops.at;
    const struct cs_totals *t = &op->totals;
    if (!t->time || op->flags & CS_NO_ENTRY)
        return;
    struct cs_buf line = {0};
    cs_buf_printf(&line, "%s has %s of their time: %s of it waiting for late ranks, ",
                  cs_ops[op->op].function, CS_WORD(cs_share(t->time, s->all.totals.time)),
                  CS_WORD(cs_share(t->wait, t->time)));
    if (100 * (double)t->overlap >= (double)t->time)
        cs_buf_printf(&line, "%s overlapping late non-partners, ",
                      CS_WORD(cs_share(t->overlap, t->time)));
    cs_buf_printf(&line, "%s transfer.", CS_WORD(cs_share(cs_transfer(t), t->time)));
    cs_out_paragraph(out, "", cs_buf_text(&line));
    cs_buf_free(&line);
    if (cs_timed_bytes(op->op, op->away) && cs_transfer(t))
        cs_out_say(out, "That transfer moves %s between ranks, at %s per rank.",
                   CS_WORD(cs_bytes(op->away)),
                   CS_WORD(cs_rate(cs_bandwidth(op->away, cs_transfer(t)))));
}

static void write_opening(struct cs_out *out, const struct cs_query *query,
                          const struct cs_summary *s)
{
    const struct cs_defs *defs = query->defs;
    const struct cs_filter *filter = query->filter;
    const struct cs_totals *t = &s->all.totals;
    const char *command = cs_defs_property(defs, CS_PROPERTY_COMMAND);
    const bool timed = !(s->all.flags & CS_NO_TIMES), entered = !(s->all.flags & CS_NO_ENTRY);
    cs_out_say(out, "%.*s%s%s on %s%s%s", TEXT_COMMAND, command ? command : "",
               !command                         ? ""
               : strlen(command) > TEXT_COMMAND ? "...: "
                                                : ": ",
               cs_counted(defs->ranks.count, "rank").text,
               cs_hosts_known(defs) ? cs_counted(defs->hosts.count, "host").text : "unknown hosts",
               entered ? ", " : "", entered ? CS_WORD(cs_ns(defs->length)) : "");
    cs_efficiency_report(out, query, s);
    if (!filter->narrows)
        say_culprits(out, &query->index->head->replay, s);
    say_others(out, defs, s);
    if (entered && t->calls)
        cs_out_say(out, "%s took %s of the ranks' time (%s summed); %s of that is waiting.",
                   cs_counted(t->calls, "collective").text,
                   CS_WORD(cs_share(t->time, s->rank_time)), CS_WORD(cs_ns(t->time)),
                   CS_WORD(cs_share(t->wait, t->time)));
    else if (!cs_no_match_note(out, filter, t->calls))
        cs_out_say(out, "%s%s.", cs_counted(t->calls, "collective").text,
                   !t->calls ? ""
                   : timed   ? "; the trace does not say who arrived when"
                             : "; the trace has no times");
    if (t->calls)
        say_costliest(out, s);
    cs_out_field(out, "command", NULL, cs_text(command));
    cs_out_field(out, "mpi", NULL, cs_text(cs_defs_property(defs, CS_PROPERTY_MPI)));
    cs_out_field(out, "ranks", NULL, cs_count(defs->ranks.count));
    cs_out_field(out, "hosts", NULL, cs_if(cs_hosts_known(defs), cs_count(defs->hosts.count)));
    cs_completeness_out(defs, out);
    cs_out_field(out, "duration_s", NULL, cs_wait_value(s->all.flags, defs->length));
    cs_out_field(out, "rank_time_s", NULL, cs_wait_value(s->all.flags, s->rank_time));
    cs_out_field(out, "calls", NULL, cs_count(t->calls));
    cs_out_field(out, "bytes", NULL, cs_bytes_value(s->all.flags, s->all.bytes));
    cs_totals_out(out, t, s->all.flags);
    cs_clocks_report(out, defs, &s->clocks);
}

static void write_notes(struct cs_out *out, const struct cs_defs *defs, const struct cs_summary *s)
{
    const char *window = cs_defs_property(defs, CS_PROPERTY_CALLS);
    const char *note = cs_defs_property(defs, CS_PROPERTY_NOTE);
    cs_out_field(out, "recorded_calls", NULL, cs_text(window));
    cs_out_field(out, "note", NULL, cs_text(note));
    if (window)
        cs_out_say(out, "Only the calls numbered %s were recorded.", window);
    if (note)
        cs_out_paragraph(out, "", note);
    cs_counts_note(out, defs);
    if (s->all.flags & CS_DISAGREES)
        cs_out_say(out,
                   "In some calls the members disagree on root or counts: 'check' names them.");
    if (100 * s->all.totals.tool > s->all.totals.time)
        cs_out_say(out, "Another %s of waiting was caused by the tracing itself.",
                   CS_WORD(cs_ns(s->all.totals.tool)));
}

static bool knows_messages(const struct cs_defs *defs, const struct cs_tally *t)
{
    return !defs->foreign && (t->messages || !(t->flags & CS_NO_BYTES));
}

static void write_operations(struct cs_out *out, const struct cs_defs *defs,
                             const struct cs_summary *s)
{
    if (cs_out_for_people(out) && !fits(out, CS_MIN(s->ops.count, TEXT_OPS) + 3))
        return;
    cs_out_keyed_table(
        out, "operations", "",
        "op:operation|calls:calls|time_s:time|time_share:share|wait_s:wait|transfer_s|"
        "bytes:bytes|reduced_bytes|messages|mean_bytes:mean|min_bytes:min|max_bytes:max");
    for (size_t i = 0; i < cs_out_rows(out, s->ops.count, TEXT_OPS); i++) {
        const struct cs_tally *t = &s->ops.at[i];
        CS_ROW(
            out, cs_text(cs_ops[t->op].name), cs_count(t->totals.calls),
            cs_time_value(t->flags, t->totals.time), cs_share(t->totals.time, s->all.totals.time),
            cs_wait_value(t->flags, t->totals.wait),
            cs_wait_value(t->flags, cs_transfer(&t->totals)),
            cs_if(cs_op_has_matrix(t->op) || !cs_out_for_people(out),
                  cs_bytes_value(t->flags, t->bytes)),
            cs_if(!defs->foreign, cs_payload_value(t->flags, t->payload)),
            cs_if(knows_messages(defs, t), cs_count(t->messages)),
            cs_mean_bytes(out, t->counted_bytes, t->messages),
            cs_if(t->messages, cs_bytes(cs_tally_least(t))), cs_if(t->messages, cs_bytes(t->most)));
    }
    cs_out_table_end(out);
    cs_more_note(out, s->ops.count, TEXT_OPS, "operation", "--table operations");
}

static void write_communicators(struct cs_out *out, const struct cs_defs *defs,
                                const struct cs_summary *s)
{
    if (cs_out_for_people(out) && !fits(out, 2 * CS_MIN(s->comms.count, TEXT_COMMS) + 3))
        return;
    cs_out_table(
        out, "communicators", s->comms.count > 1 ? "" : NULL,
        "id:communicator|name:name|size|ranks:ranks|calls:calls|time_s:time|time_share:share|"
        "wait_s:wait|bytes:bytes|parent|made_by|made_at");
    struct cs_name ranks = {{0}}, made_at = {{0}};
    const struct cs_comm *named = NULL;
    for (size_t i = 0; i < cs_out_rows(out, s->comms.count, TEXT_COMMS); i++) {
        const struct cs_tally *t = &s->comms.at[i];
        const struct cs_comm *comm = &defs->comms.at[t->comm];
        if (!named || named->group != comm->group || named->second != comm->second)
            ranks = cs_comm_ranks_text(defs, t->comm);
        if (comm->origin.known &&
            (!named || !named->origin.known || named->origin.site != comm->origin.site))
            made_at = cs_site_distinct_text(defs, comm->origin.site);
        named = comm;
        CS_ROW(out, cs_text(comm->id), cs_text(comm->name), cs_id(t->size), cs_text(ranks.text),
               cs_count(t->totals.calls), cs_time_value(t->flags, t->totals.time),
               cs_share(t->totals.time, s->all.totals.time),
               cs_wait_value(t->flags, t->totals.wait), cs_bytes_value(t->flags, t->bytes),
               cs_text(comm->parent == CS_NONE ? NULL : defs->comms.at[comm->parent].id),
               cs_if(comm->origin.known, cs_text(cs_ops[comm->origin.op].function)),
               cs_if(comm->origin.known, cs_text(made_at.text)));
    }
    cs_out_table_end(out);
    for (size_t i = 0; i < CS_MIN(s->comms.count, TEXT_COMMS); i++) {
        const uint32_t comm = s->comms.at[i].comm;
        if (defs->comms.at[comm].origin.known)
            cs_out_paragraph(
                out, "  ",
                cs_path("%s: %s", defs->comms.at[comm].id, cs_comm_origin_text(defs, comm).text)
                    .text);
    }
    cs_more_note(out, s->comms.count, TEXT_COMMS, "communicator", "--table communicators");
}

/* A late rank may itself have waited, so text has the root causes instead where they apply. */
static void write_late_ranks(struct cs_out *out, const struct cs_query *query,
                             const struct cs_summary *s)
{
    const struct cs_defs *defs = query->defs;
    if (cs_out_for_people(out) &&
        ((s->efficiency.known && !query->filter->narrows) || !fits(out, TEXT_RANKS + 3)))
        return;
    const uint32_t *order = s->blame.order;
    size_t late = 0;
    while (late < defs->ranks.count && s->blame.ranks[order[late]].caused)
        late++;
    cs_out_table(out, "late_ranks", "",
                 "rank:late rank|host:host|caused_wait_s:made others wait|wait_share:share|"
                 "times_last:times last|mean_lateness_s:mean lateness");
    for (size_t i = 0; i < cs_out_rows(out, late, TEXT_RANKS); i++) {
        const struct cs_rank_totals *t = &s->blame.ranks[order[i]];
        CS_ROW(out, cs_id(order[i]), cs_text(defs->hosts.at[defs->ranks.at[order[i]].host]),
               cs_ns(t->caused), cs_share(t->caused, s->all.totals.wait), cs_count(t->last),
               cs_if(t->totals.calls, cs_ns(t->lateness / CS_MAX(t->totals.calls, 1))));
    }
    cs_out_table_end(out);
    cs_more_note(out, late, TEXT_RANKS, "late rank", "--table late_ranks");
}

static void write_classes(struct cs_out *out, const struct cs_summary *s)
{
    uint64_t time = 0;
    CS_EACH (t, s->classes)
        time += t->totals.time;
    struct cs_buf line = {0};
    cs_out_table(out, "classes", NULL, "class|label|calls|time_s|bytes");
    CS_EACH (t, s->classes) {
        CS_ROW(out, cs_text(cs_class_names[t->class]), cs_text(cs_label_names[t->label]),
               cs_count(t->totals.calls), cs_time_value(t->flags, t->totals.time),
               cs_bytes_value(t->flags, t->bytes));
        if (t - s->classes.at < TEXT_CLASSES)
            cs_buf_printf(&line, "%s%s %s", line.count ? ", " : "",
                          cs_class_text(t->class, t->label).text,
                          CS_WORD(time ? cs_share(t->totals.time, time)
                                       : cs_bytes_value(t->flags, t->bytes)));
    }
    cs_out_table_end(out);
    if (s->all.messages && fits(out, 2)) {
        cs_out_gap(out);
        cs_out_say(out, "Classes by %s: %s%s", time ? "time" : "bytes", cs_buf_text(&line),
                   s->classes.count > TEXT_CLASSES ? ", ..." : "");
    }
    cs_buf_free(&line);
}

static void write_sizes(struct cs_out *out, const struct cs_defs *defs, const struct cs_summary *s)
{
    const struct cs_tally *all = &s->all;
    const bool known = knows_messages(defs, all);
    cs_out_object(out, "messages");
    cs_out_field(out, "count", NULL, cs_if(known, cs_count(all->messages)));
    cs_out_field(out, "nonzero", NULL, cs_if(known, cs_count(all->nonzero)));
    cs_out_field(out, "total_bytes", NULL, cs_if(known, cs_bytes(all->counted_bytes)));
    cs_out_field(out, "mean_bytes", NULL, cs_mean_bytes(out, all->counted_bytes, all->messages));
    cs_out_field(out, "min_bytes", NULL, cs_if(all->messages, cs_bytes(cs_tally_least(all))));
    cs_out_field(out, "max_bytes", NULL, cs_if(all->messages, cs_bytes(all->most)));
    cs_out_close(out);
    if (!all->messages || !fits(out, 2))
        return;
    cs_out_say(out, "%s in collectives, %s empty: %s, mean %s, min %s, max %s.",
               cs_counted(all->messages, "message").text,
               CS_WORD(cs_share(all->messages - all->nonzero, all->messages)),
               CS_WORD(cs_bytes(all->counted_bytes)),
               CS_WORD(cs_bytes(all->counted_bytes / all->messages)),
               CS_WORD(cs_bytes(cs_tally_least(all))), CS_WORD(cs_bytes(all->most)));
    if (all->nonzero)
        cs_out_say(out, "Messages of %s to %s carry the most: %s of the bytes.",
                   CS_WORD(cs_bytes(1ULL << (s->top_bin - 1))),
                   CS_WORD(cs_bytes(1ULL << s->top_bin)),
                   CS_WORD(cs_share(s->top_bin_bytes, all->counted_bytes)));
}

static void write_others(struct cs_out *out, const struct cs_defs *defs, const struct cs_summary *s)
{
    cs_out_table(out, "other_calls", NULL, "function|calls|time_s|bytes");
    CS_EACH (t, s->others)
        CS_ROW(out, cs_text(defs->regions.at[t->key].name), cs_count(t->totals.calls),
               cs_ns(t->totals.time), cs_bytes_value(t->flags, t->bytes));
    cs_out_table_end(out);
}

void cs_summary_report(struct cs_out *out, const struct cs_query *query,
                       const struct cs_summary *summary)
{
    const struct cs_defs *defs = query->defs;
    write_opening(out, query, summary);
    write_notes(out, defs, summary);
    cs_endings_report(out, defs, &summary->endings);
    if (!summary->all.totals.calls && query->filter->narrows && cs_out_for_people(out))
        return;
    cs_findings_report(out, query, &summary->findings, &summary->all);
    write_operations(out, defs, summary);
    write_communicators(out, defs, summary);
    write_late_ranks(out, query, summary);
    write_classes(out, summary);
    write_sizes(out, defs, summary);
    write_others(out, defs, summary);
}
