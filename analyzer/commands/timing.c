/* `collscope timing`: who is late, who waits, and how fast the data moves. */
#include "analyzer/analysis/clocks.h"
#include "analyzer/analysis/findings.h"
#include "analyzer/analysis/listing.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/request.h"
#include "analyzer/collective/ranks.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_RANKS = 10, TEXT_HOSTS = 5, WORST_CALLS = 10 };

static const struct cs_option options[] = {
    {"limit", 'n', "N", "list the N most imbalanced calls; 0 for all (default 10)"},
    {0},
};

struct timing {
    struct cs_tally all;
    struct cs_listing worst;
    uint64_t buckets[CS_MEASURES][CS_BUCKETS]; /* of whole calls */
};

static int add_page(void *data, struct cs_page *page, struct cs_error *err)
{
    struct timing *t = data;
    CS_EACH (shape, page->shapes)
        if (shape->totals.calls)
            cs_tally_add(&t->all, page, shape);
    CS_EACH (call, page->calls) {
        const struct cs_facts *facts = &page->shapes.at[call->shape].facts;
        const uint64_t transfer = cs_transfer(&call->totals);
        if (facts->flags & CS_UNPLACED)
            continue;
        t->buckets[CS_LATENESS][cs_bucket_of((float)call->lateness)]++;
        t->buckets[CS_WAIT][cs_bucket_of((float)call->totals.wait)]++;
        t->buckets[CS_TRANSFER][cs_bucket_of((float)transfer)]++;
        if (cs_timed_bytes(page->entry->op, facts->away) && transfer)
            t->buckets[CS_BANDWIDTH][cs_bucket_of((float)cs_bandwidth(facts->away, transfer))]++;
    }
    return cs_listing_add(&t->worst, page, err);
}

static struct cs_value percentile(const uint64_t of[CS_PERCENTILES], size_t measure, size_t which)
{
    return cs_if(of[which],
                 measure == CS_BANDWIDTH ? cs_rate((double)(of[which] - 1)) : cs_ns(of[which] - 1));
}

static void write_verdict(const struct cs_request *q, const struct timing *t,
                          const struct cs_rank_report *ranks)
{
    static const char *const verdicts[] = {"none", "same rank", "same host", "changing"};
    const struct cs_totals *sum = &t->all.totals;
    const struct cs_blame blame = cs_find_blame(q->query->defs, ranks);
    cs_out_field(q->out, "calls", NULL, cs_count(sum->calls));
    cs_totals_out(q->out, sum, t->all.flags);
    if (t->all.flags & CS_NO_ENTRY)
        cs_out_say(q->out, "%s; the trace does not say who arrived when.",
                   cs_counted(sum->calls, "call").text);
    else
        cs_out_say(q->out, "%s, %s over all ranks: %s waiting, %s overlap, %s transfer.",
                   cs_counted(sum->calls, "call").text, CS_WORD(cs_ns(sum->time)),
                   CS_WORD(cs_ns(sum->wait)), CS_WORD(cs_ns(sum->overlap)),
                   CS_WORD(cs_ns(cs_transfer(sum))));
    cs_out_field(q->out, "culprit", NULL, cs_text(verdicts[blame.verdict]));
    cs_out_field(q->out, "culprit_rank", NULL,
                 cs_if(blame.verdict == CS_BLAME_RANK, cs_id(blame.rank)));
    cs_out_field(
        q->out, "culprit_host", NULL,
        cs_if(blame.verdict == CS_BLAME_HOST, cs_text(q->query->defs->hosts.at[blame.host])));
    if (blame.verdict == CS_BLAME_RANK)
        cs_out_say(q->out,
                   "It is mostly the same rank that is late: rank %" PRIu32
                   " causes %s of the waiting.",
                   blame.rank, CS_WORD(cs_share(blame.by_rank, blame.wait)));
    else if (blame.verdict == CS_BLAME_HOST)
        cs_out_say(q->out, "It is mostly the same host that is late: %s causes %s of the waiting.",
                   q->query->defs->hosts.at[blame.host],
                   CS_WORD(cs_share(blame.by_host, blame.wait)));
    else if (blame.verdict == CS_BLAME_CHANGING)
        cs_out_say(q->out, "Who is late keeps changing.");
    cs_clock_out(q->query->index, q->out);
}

static void write_percentiles(const struct cs_request *q, const struct timing *t,
                              const struct cs_percentiles *members)
{
    static const char *const names[CS_MEASURES] = {"lateness", "wait", "transfer", "bandwidth"};
    cs_out_table(q->out, "percentiles", "", "measure:measure|per:per|p50:median|p90:90%|p99:99%");
    for (size_t k = 0; k < 2 * CS_MEASURES; k++) {
        const size_t measure = k % CS_MEASURES;
        uint64_t of_calls[CS_PERCENTILES];
        cs_find_percentiles(t->buckets[measure], of_calls);
        const uint64_t *of = k < CS_MEASURES ? members->of[measure] : of_calls;
        CS_ROW(q->out, cs_text(names[measure]), cs_text(k < CS_MEASURES ? "rank and call" : "call"),
               percentile(of, measure, 0), percentile(of, measure, 1), percentile(of, measure, 2));
    }
    cs_out_table_end(q->out);
}

static void write_rank(const struct cs_request *q, uint64_t flags,
                       const struct cs_rank_report *report, uint32_t rank)
{
    enum { NAMES = 2, SUMS = 14 };
    const struct cs_rank_totals *t = &report->ranks[rank];
    struct cs_value row[SUMS + CS_MEASURES * CS_PERCENTILES] = {
        cs_id(rank),
        cs_text(q->query->defs->hosts.at[q->query->defs->ranks.at[rank].host]),
        cs_count(t->totals.calls),
        cs_wait_value(flags, t->caused),
        cs_if(!(flags & CS_NO_ENTRY), cs_count(t->last)),
        cs_if(t->totals.calls, cs_wait_value(flags, t->lateness / CS_MAX(t->totals.calls, 1))),
        cs_wait_value(flags, t->lateness),
        cs_time_value(flags, t->totals.time),
        cs_wait_value(flags, t->totals.wait),
        cs_wait_value(flags, t->totals.overlap),
        cs_wait_value(flags, t->totals.tool),
        cs_wait_value(flags, cs_transfer(&t->totals)),
        cs_rate(cs_bandwidth(t->away, t->moving)),
        cs_bytes_value(flags, t->sent)};
    for (size_t k = 0; k < CS_MEASURES * CS_PERCENTILES; k++)
        row[SUMS + k] = percentile(report->percentiles[rank].of[k / CS_PERCENTILES],
                                   k / CS_PERCENTILES, k % CS_PERCENTILES);
    for (size_t k = NAMES; k < SUMS && !cs_rank_is_recorded(q->query->defs, rank); k++)
        row[k] = cs_unknown();
    cs_out_row(q->out, row, CS_COUNT(row));
}

static void write_ranks(const struct cs_request *q, uint64_t flags,
                        const struct cs_rank_report *report)
{
    const size_t ranks = q->query->defs->ranks.count;
    uint32_t *order = cs_ranks_by_blame(report, ranks);
    cs_out_table(
        q->out, "ranks", "Ranks, by the waiting that they cause",
        "rank:rank|host:host|calls|caused_wait_s:caused|times_last:times last|mean_lateness_s:mean "
        "lateness|"
        "lateness_s|time_s:time|wait_s:wait|overlap_s|tool_s|transfer_s:transfer|bandwidth:"
        "bandwidth|sent_bytes|"
        "lateness_p50_s|lateness_p90_s|lateness_p99_s:99% "
        "lateness|wait_p50_s|wait_p90_s|wait_p99_s|"
        "transfer_p50_s|transfer_p90_s|transfer_p99_s|bandwidth_p50|bandwidth_p90|bandwidth_p99");
    for (size_t i = 0, left = cs_out_rows(q->out, ranks,
                                          q->query->filter->ranks.count ? ranks : TEXT_RANKS);
         i < ranks && left; i++) {
        if (cs_filter_takes_rank(q->query->filter, order[i])) {
            write_rank(q, flags, report, order[i]);
            left--;
        }
    }
    cs_out_table_end(q->out);
    if (!q->query->filter->ranks.count)
        cs_more_note(q->out, ranks, TEXT_RANKS, "rank", "--rank or --csv");
    free(order);
}

static void write_hosts(const struct cs_request *q, uint64_t flags,
                        const struct cs_rank_report *report)
{
    struct cs_tallies hosts = {0};
    for (uint32_t rank = 0; rank < q->query->defs->ranks.count; rank++) {
        struct cs_tally *host = cs_tallies_at(&hosts, q->query->defs->ranks.at[rank].host);
        host->flags = host->totals.calls ? host->flags : CS_UNPLACED;
        host->totals.calls++;
        if (cs_rank_is_recorded(q->query->defs, rank)) {
            host->flags = flags;
            host->totals.time += report->ranks[rank].caused;
            host->totals.wait += report->ranks[rank].totals.wait;
        }
    }
    cs_tallies_sort(&hosts);
    cs_out_table(q->out, "hosts", hosts.count > 1 ? "" : NULL,
                 "host:host|ranks:ranks|caused_wait_s:caused|wait_s:wait");
    for (size_t i = 0; i < cs_out_rows(q->out, hosts.count, TEXT_HOSTS); i++)
        CS_ROW(q->out, cs_text(q->query->defs->hosts.at[hosts.at[i].key]),
               cs_count(hosts.at[i].totals.calls),
               cs_wait_value(hosts.at[i].flags, hosts.at[i].totals.time),
               cs_wait_value(hosts.at[i].flags, hosts.at[i].totals.wait));
    cs_out_table_end(q->out);
    cs_more_note(q->out, hosts.count, TEXT_HOSTS, "host", "--table hosts");
    cs_tallies_free(&hosts);
}

static int time_calls(const struct cs_request *q, struct cs_error *err)
{
    struct timing t = {.worst = {.sort = CS_BY_WAIT, .most = WORST_CALLS}};
    struct cs_rank_report ranks = {0};
    int status = cs_args_number(q->args, "limit", 0, INT64_MAX, &t.worst.most, err);
    t.worst.most = t.worst.most ? t.worst.most : UINT64_MAX;
    if (status == 0 &&
        (status = cs_index_scan(q->query->index, q->query->filter, CS_WITH_CALLS, add_page, &t,
                                err)) == 0 &&
        (status = cs_rank_report(q->query, &ranks, err)) == 0 &&
        !cs_no_match_note(q->out, q->query->filter, t.all.totals.calls) && !t.all.totals.calls)
        cs_out_say(q->out, "No calls.");
    if (status == 0 && (t.all.totals.calls || q->out->format != CS_TEXT)) {
        write_verdict(q, &t, &ranks);
        write_percentiles(q, &t, &ranks.percentiles[q->query->defs->ranks.count]);
        write_ranks(q, t.all.flags, &ranks);
        write_hosts(q, t.all.flags, &ranks);
        cs_listing_out(&t.worst, q, "imbalanced_calls",
                       "The most imbalanced calls ('show TRACE CALL' has their counts)", 0);
        cs_more_note(q->out, t.worst.total, t.worst.most, "call", "--limit 0");
    }
    free(t.worst.calls.at);
    cs_rank_report_free(&ranks);
    return status;
}

static int report(const struct cs_request *q, struct cs_error *err)
{
    return cs_query_calls(q, time_calls, err);
}

const struct cs_command cs_command_timing = {
    .name = "timing",
    .usage = "TRACE [CALL]",
    .summary = "show who is late, who waits, and the bandwidth",
    .least_words = 1,
    .most_words = 2,
    .options = {options, cs_filter_options, cs_json_options, cs_csv_options},
    .table = "ranks",
    .run = cs_run_report,
    .report = report,
};
