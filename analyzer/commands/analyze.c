/* `collscope analyze`: builds the index, and says on one screen where the time went. */
#include "analyzer/analysis/clocks.h"
#include "analyzer/analysis/ending.h"
#include "analyzer/analysis/findings.h"
#include "analyzer/analysis/placement.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/request.h"
#include "analyzer/collective/classify.h"
#include "analyzer/collective/ranks.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_OPS = 5, TEXT_COMMS = 3, TEXT_RANKS = 3, TEXT_CLASSES = 4, TEXT_COMMAND = 60 };

struct summary {
    struct cs_tally all;
    struct cs_tallies ops, comms, classes;
    struct cs_evidence_sums evidence;
    uint64_t bins[CS_BINS][2]; /* messages and bytes */
    uint64_t rank_time;
};

static int add_page(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct summary *s = data;
    CS_EACH (shape, page->shapes) {
        if (!shape->totals.calls)
            continue;
        cs_tally_add(&s->all, page, shape);
        cs_tally_add(cs_tallies_at(&s->ops, page->entry->op), page, shape);
        cs_tally_add(cs_tallies_at(&s->comms, page->entry->comm), page, shape);
        cs_evidence_add(&s->evidence, page, shape);
        if (shape->facts.class == CS_CLASS_NONE)
            continue;
        cs_tally_add(cs_tallies_at(&s->classes, shape->facts.class), page, shape);
        for (struct cs_cursor in = shape->bins; cs_left(&in);) {
            uint64_t *bin = s->bins[cs_get_below(&in, CS_BINS)];
            bin[0] += cs_get(&in) * shape->totals.calls;
            bin[1] += cs_get(&in) * shape->totals.calls;
        }
    }
    return 0;
}

/* Where the time of the costliest operation went. */
static void say_costliest(struct cs_out *out, const struct summary *s)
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

static void write_opening(const struct cs_request *q, const struct summary *s)
{
    const struct cs_defs *defs = q->query->defs;
    struct cs_out *out = q->out;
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
    if (entered && t->calls)
        cs_out_say(out, "%s took %s of the ranks' time (%s summed); %s of that is waiting.",
                   cs_counted(t->calls, "collective").text,
                   CS_WORD(cs_share(t->time, s->rank_time)), CS_WORD(cs_ns(t->time)),
                   CS_WORD(cs_share(t->wait, t->time)));
    else if (!cs_no_match_note(q->out, q->query->filter, t->calls))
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
    cs_clock_out(q->query->index, out);
}

static void write_notes(const struct cs_request *q, const struct summary *s)
{
    const char *window = cs_defs_property(q->query->defs, CS_PROPERTY_CALLS);
    const char *note = cs_defs_property(q->query->defs, CS_PROPERTY_NOTE);
    cs_out_field(q->out, "recorded_calls", NULL, cs_text(window));
    cs_out_field(q->out, "note", NULL, cs_text(note));
    if (window)
        cs_out_say(q->out, "Only the calls numbered %s were recorded.", window);
    if (note)
        cs_out_paragraph(q->out, "", note);
    cs_counts_note(q->out, q->query->defs);
    if (s->all.flags & CS_DISAGREES)
        cs_out_say(q->out,
                   "In some calls the members disagree on root or counts: 'check' names them.");
    if (100 * s->all.totals.tool > s->all.totals.time)
        cs_out_say(q->out, "Another %s of waiting was caused by the tracing itself.",
                   CS_WORD(cs_ns(s->all.totals.tool)));
}

static bool knows_messages(const struct cs_request *q, const struct cs_tally *t)
{
    return !q->query->defs->foreign && (t->messages || !(t->flags & CS_NO_BYTES));
}

static void write_operations(const struct cs_request *q, const struct summary *s)
{
    cs_out_keyed_table(
        q->out, "operations", "",
        "op:operation|calls:calls|time_s:time|time_share:share|wait_s:wait|transfer_s|"
        "bytes:bytes|reduced_bytes|messages|mean_bytes:mean|min_bytes:min|max_bytes:max");
    for (size_t i = 0; i < cs_out_rows(q->out, s->ops.count, TEXT_OPS); i++) {
        const struct cs_tally *t = &s->ops.at[i];
        CS_ROW(
            q->out, cs_text(cs_ops[t->op].name), cs_count(t->totals.calls),
            cs_time_value(t->flags, t->totals.time), cs_share(t->totals.time, s->all.totals.time),
            cs_wait_value(t->flags, t->totals.wait),
            cs_wait_value(t->flags, cs_transfer(&t->totals)),
            cs_if(cs_op_has_matrix(t->op) || q->out->format != CS_TEXT,
                  cs_bytes_value(t->flags, t->bytes)),
            cs_if(!q->query->defs->foreign, cs_payload_value(t->flags, t->payload)),
            cs_if(knows_messages(q, t), cs_count(t->messages)),
            cs_mean_bytes(q->out, t->counted_bytes, t->messages),
            cs_if(t->messages, cs_bytes(cs_tally_least(t))), cs_if(t->messages, cs_bytes(t->most)));
    }
    cs_out_table_end(q->out);
    cs_more_note(q->out, s->ops.count, TEXT_OPS, "operation", "--table operations");
}

static void write_communicators(const struct cs_request *q, const struct summary *s)
{
    cs_out_table(
        q->out, "communicators", s->comms.count > 1 ? "" : NULL,
        "id:communicator|name:name|size|ranks:ranks|calls:calls|time_s:time|time_share:share|"
        "wait_s:wait|bytes:bytes");
    struct cs_name ranks = {{0}};
    const struct cs_comm *named = NULL;
    for (size_t i = 0; i < cs_out_rows(q->out, s->comms.count, TEXT_COMMS); i++) {
        const struct cs_tally *t = &s->comms.at[i];
        const struct cs_comm *comm = &q->query->defs->comms.at[t->comm];
        if (!named || named->group != comm->group || named->second != comm->second)
            ranks = cs_comm_ranks_text(q->query->defs, t->comm);
        named = comm;
        CS_ROW(q->out, cs_text(comm->id), cs_text(comm->name), cs_id(t->size), cs_text(ranks.text),
               cs_count(t->totals.calls), cs_time_value(t->flags, t->totals.time),
               cs_share(t->totals.time, s->all.totals.time),
               cs_wait_value(t->flags, t->totals.wait), cs_bytes_value(t->flags, t->bytes));
    }
    cs_out_table_end(q->out);
    cs_more_note(q->out, s->comms.count, TEXT_COMMS, "communicator", "--table communicators");
}

static void write_late_ranks(const struct cs_request *q, const struct summary *s,
                             const struct cs_rank_report *report)
{
    uint32_t *order = cs_ranks_by_blame(report, q->query->defs->ranks.count);
    size_t late = 0;
    while (late < q->query->defs->ranks.count && report->ranks[order[late]].caused)
        late++;
    cs_out_table(q->out, "late_ranks", "",
                 "rank:late rank|host:host|caused_wait_s:made others wait|wait_share:share|"
                 "times_last:times last|mean_lateness_s:mean lateness");
    for (size_t i = 0; i < cs_out_rows(q->out, late, TEXT_RANKS); i++) {
        const struct cs_rank_totals *t = &report->ranks[order[i]];
        CS_ROW(q->out, cs_id(order[i]),
               cs_text(q->query->defs->hosts.at[q->query->defs->ranks.at[order[i]].host]),
               cs_ns(t->caused), cs_share(t->caused, s->all.totals.wait), cs_count(t->last),
               cs_if(t->totals.calls, cs_ns(t->lateness / CS_MAX(t->totals.calls, 1))));
    }
    cs_out_table_end(q->out);
    cs_more_note(q->out, late, TEXT_RANKS, "late rank", "--table late_ranks");
    free(order);
}

static void write_classes(const struct cs_request *q, const struct summary *s)
{
    uint64_t time = 0;
    CS_EACH (t, s->classes)
        time += t->totals.time;
    struct cs_buf line = {0};
    cs_out_table(q->out, "classes", NULL, "class|label|calls|time_s|bytes");
    CS_EACH (t, s->classes) {
        CS_ROW(q->out, cs_text(cs_class_names[t->class]), cs_text(cs_label_names[t->label]),
               cs_count(t->totals.calls), cs_time_value(t->flags, t->totals.time),
               cs_bytes_value(t->flags, t->bytes));
        if (t - s->classes.at < TEXT_CLASSES)
            cs_buf_printf(&line, "%s%s %s", line.count ? ", " : "",
                          cs_class_text(t->class, t->label).text,
                          CS_WORD(time ? cs_share(t->totals.time, time)
                                       : cs_bytes_value(t->flags, t->bytes)));
    }
    cs_out_table_end(q->out);
    if (s->all.messages) {
        cs_out_gap(q->out);
        cs_out_say(q->out, "Classes by %s: %s%s", time ? "time" : "bytes", cs_buf_text(&line),
                   s->classes.count > TEXT_CLASSES ? ", ..." : "");
    }
    cs_buf_free(&line);
}

static void write_sizes(const struct cs_request *q, const struct summary *s)
{
    const struct cs_tally *all = &s->all;
    const bool known = knows_messages(q, all);
    cs_out_object(q->out, "messages");
    cs_out_field(q->out, "count", NULL, cs_if(known, cs_count(all->messages)));
    cs_out_field(q->out, "nonzero", NULL, cs_if(known, cs_count(all->nonzero)));
    cs_out_field(q->out, "total_bytes", NULL, cs_if(known, cs_bytes(all->counted_bytes)));
    cs_out_field(q->out, "mean_bytes", NULL,
                 cs_mean_bytes(q->out, all->counted_bytes, all->messages));
    cs_out_field(q->out, "min_bytes", NULL, cs_if(all->messages, cs_bytes(cs_tally_least(all))));
    cs_out_field(q->out, "max_bytes", NULL, cs_if(all->messages, cs_bytes(all->most)));
    cs_out_close(q->out);
    if (!all->messages)
        return;
    cs_out_say(q->out, "%s, %s of them empty: %s in all, mean %s, min %s, max %s.",
               cs_counted(all->messages, "message").text,
               CS_WORD(cs_share(all->messages - all->nonzero, all->messages)),
               CS_WORD(cs_bytes(all->counted_bytes)),
               CS_WORD(cs_bytes(all->counted_bytes / all->messages)),
               CS_WORD(cs_bytes(cs_tally_least(all))), CS_WORD(cs_bytes(all->most)));
    size_t top = 1;
    for (size_t bin = 1; bin < CS_BINS - 2; bin++)
        top = s->bins[bin][1] > s->bins[top][1] ? bin : top;
    if (all->nonzero)
        cs_out_say(q->out, "Messages of %s to %s carry the most: %s of the bytes.",
                   CS_WORD(cs_bytes(1ULL << (top - 1))), CS_WORD(cs_bytes(1ULL << top)),
                   CS_WORD(cs_share(s->bins[top][1], all->counted_bytes)));
}

/* The index has these only for the whole run. */
static void write_others(const struct cs_request *q, const struct summary *s)
{
    struct cs_tallies functions = {0};
    for (size_t i = 0; !q->query->filter->narrows && i < q->query->index->head->others.count; i++) {
        const struct cs_other *other = &q->query->index->head->others.at[i];
        struct cs_tally *t = cs_tallies_at(&functions, other->region);
        cs_totals_add(&t->totals, &(struct cs_totals){.calls = other->calls, .time = other->time});
        t->bytes += other->bytes;
    }
    cs_tallies_sort(&functions);
    struct cs_buf line = {0};
    size_t told = 0;
    cs_out_table(q->out, "other_calls", NULL, "function|calls|time_s|bytes");
    CS_EACH (t, functions) {
        const struct cs_region *region = &q->query->defs->regions.at[t->key];
        CS_ROW(q->out, cs_text(region->name), cs_count(t->totals.calls), cs_ns(t->totals.time),
               cs_bytes_value(cs_other_flags(q->query->defs, t->key), t->bytes));
        if (told < 3 && 100 * (double)t->totals.time >= (double)s->rank_time && t->totals.time &&
            region->op != CS_OP_init && region->op != CS_OP_init_thread &&
            region->op != CS_OP_finalize)
            cs_buf_printf(&line, "%s%s %s", told++ ? ", " : "", region->name,
                          CS_WORD(cs_share(t->totals.time, s->rank_time)));
    }
    cs_out_table_end(q->out);
    if (told)
        cs_out_paragraph(q->out,
                         "Other MPI calls, by share of the ranks' time: ", cs_buf_text(&line));
    cs_buf_free(&line);
    cs_tallies_free(&functions);
}

static int write_summary(const struct cs_request *q, struct summary *s,
                         const struct cs_rank_report *ranks, struct cs_error *err)
{
    CS_EACH (span, q->query->index->head->spans)
        s->rank_time += span->active;
    s->rank_time = CS_MAX(s->rank_time, s->all.totals.time);
    cs_tallies_sort(&s->ops);
    cs_tallies_sort(&s->comms);
    cs_tallies_sort(&s->classes);
    write_opening(q, s);
    write_notes(q, s);
    if (cs_ending_out(q, err) < 0)
        return -1;
    if (!s->all.totals.calls && q->query->filter->narrows && q->out->format == CS_TEXT)
        return 0;
    cs_findings_out(q, &s->evidence, &s->all, ranks, s->rank_time);
    write_operations(q, s);
    write_communicators(q, s);
    write_late_ranks(q, s, ranks);
    write_classes(q, s);
    write_sizes(q, s);
    write_others(q, s);
    return 0;
}

static int report(const struct cs_request *q, struct cs_error *err)
{
    struct summary s = {0};
    struct cs_rank_report ranks = {0};
    int status = -1;
    if (cs_index_scan(q->query->index, q->query->filter, CS_SHAPES_ONLY, add_page, &s, err) == 0 &&
        cs_rank_report(q->query, &ranks, err) == 0)
        status = write_summary(q, &s, &ranks, err);
    cs_rank_report_free(&ranks);
    cs_tallies_free(&s.ops);
    cs_tallies_free(&s.comms);
    cs_tallies_free(&s.classes);
    cs_evidence_free(&s.evidence);
    return status;
}

const struct cs_command cs_command_analyze = {
    .name = "analyze",
    .usage = "TRACE",
    .summary = "index a trace, and say where the time went and what to change",
    .details = "It runs on any number of MPI ranks, or without a launcher.",
    .least_words = 1,
    .most_words = 1,
    .options = {cs_filter_options, cs_json_options, cs_csv_options},
    .table = "operations",
    .run = cs_run_fresh_report,
    .report = report,
};
