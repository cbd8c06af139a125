#include "analyzer/report/timing.h"

#include "analyzer/collective/ranks.h"
#include "analyzer/report/clocks.h"
#include "analyzer/report/listing.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_RANKS = 10, TEXT_HOSTS = 5 };

static struct cs_value percentile(const uint64_t of[CS_PERCENTILES], size_t measure, size_t which)
{
    return cs_if(of[which],
                 measure == CS_BANDWIDTH ? cs_rate((double)(of[which] - 1)) : cs_ns(of[which] - 1));
}

static void write_culprit(struct cs_out *out, const struct cs_defs *defs, const struct cs_timing *t)
{
    static const char *const culprits[] = {"none", "same rank", "same host", "changing"};
    const struct cs_totals *sum = &t->all.totals;
    const struct cs_blame *blame = &t->blame;
    cs_out_field(out, "calls", NULL, cs_count(sum->calls));
    cs_totals_out(out, sum, t->all.flags);
    if (t->all.flags & CS_NO_ENTRY)
        cs_out_say(out, "%s; the trace does not say who arrived when.",
                   cs_counted(sum->calls, "call").text);
    else
        cs_out_say(out, "%s, %s over all ranks: %s waiting, %s overlap, %s transfer.",
                   cs_counted(sum->calls, "call").text, CS_WORD(cs_ns(sum->time)),
                   CS_WORD(cs_ns(sum->wait)), CS_WORD(cs_ns(sum->overlap)),
                   CS_WORD(cs_ns(cs_transfer(sum))));
    cs_out_field(out, "culprit", NULL, cs_text(culprits[blame->culprit]));
    cs_out_field(out, "culprit_rank", NULL,
                 cs_if(blame->culprit == CS_BLAME_RANK, cs_id(blame->rank)));
    cs_out_field(out, "culprit_host", NULL,
                 cs_if(blame->culprit == CS_BLAME_HOST, cs_text(defs->hosts.at[blame->host])));
    if (blame->culprit == CS_BLAME_RANK)
        cs_out_say(out,
                   "It is mostly the same rank that is late: rank %" PRIu32
                   " causes %s of the waiting.",
                   blame->rank, CS_WORD(cs_share(blame->by_rank, blame->wait)));
    else if (blame->culprit == CS_BLAME_HOST)
        cs_out_say(out, "It is mostly the same host that is late: %s causes %s of the waiting.",
                   defs->hosts.at[blame->host], CS_WORD(cs_share(blame->by_host, blame->wait)));
    else if (blame->culprit == CS_BLAME_CHANGING)
        cs_out_say(out, "Who is late keeps changing.");
    cs_clocks_report(out, defs, &t->clocks);
}

static void write_percentiles(struct cs_out *out, const struct cs_defs *defs,
                              const struct cs_timing *t)
{
    static const char *const names[CS_MEASURES] = {"lateness", "wait", "transfer", "bandwidth"};
    const struct cs_percentiles *members = &t->blame.percentiles[defs->ranks.count];
    cs_out_table(out, "percentiles", "", "measure:measure|per:per|p50:median|p90:90%|p99:99%");
    for (size_t k = 0; k < 2 * CS_MEASURES; k++) {
        const size_t measure = k % CS_MEASURES;
        const uint64_t *of = k < CS_MEASURES ? members->of[measure] : t->of_calls.of[measure];
        CS_ROW(out, cs_text(names[measure]), cs_text(k < CS_MEASURES ? "rank and call" : "call"),
               percentile(of, measure, 0), percentile(of, measure, 1), percentile(of, measure, 2));
    }
    cs_out_table_end(out);
}

static void write_rank(struct cs_out *out, const struct cs_defs *defs,
                       const struct cs_timing *timing, uint32_t rank)
{
    enum { NAMES = 2, SUMS = 14 };
    const uint64_t flags = timing->all.flags;
    const struct cs_rank_totals *t = &timing->blame.ranks[rank];
    struct cs_value row[SUMS + CS_MEASURES * CS_PERCENTILES] = {
        cs_id(rank),
        cs_text(defs->hosts.at[defs->ranks.at[rank].host]),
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
        row[SUMS + k] = percentile(timing->blame.percentiles[rank].of[k / CS_PERCENTILES],
                                   k / CS_PERCENTILES, k % CS_PERCENTILES);
    for (size_t k = NAMES; k < SUMS && !cs_rank_is_recorded(defs, rank); k++)
        row[k] = cs_unknown();
    cs_out_row(out, row, CS_COUNT(row));
}

static void write_ranks(struct cs_out *out, const struct cs_defs *defs,
                        const struct cs_filter *filter, const struct cs_timing *t)
{
    const size_t ranks = defs->ranks.count;
    const uint32_t *order = t->blame.order;
    cs_out_table(
        out, "ranks", "Ranks, by the waiting that they cause",
        "rank:rank|host:host|calls|caused_wait_s:caused|times_last:times last|"
        "mean_lateness_s:mean lateness|lateness_s|time_s:time|wait_s:wait|overlap_s|tool_s|"
        "transfer_s:transfer|bandwidth:bandwidth|sent_bytes|"
        "lateness_p50_s|lateness_p90_s|lateness_p99_s:99% lateness|"
        "wait_p50_s|wait_p90_s|wait_p99_s|transfer_p50_s|transfer_p90_s|transfer_p99_s|"
        "bandwidth_p50|bandwidth_p90|bandwidth_p99");
    for (size_t i = 0, left = cs_out_rows(out, ranks, filter->ranks.count ? ranks : TEXT_RANKS);
         i < ranks && left; i++) {
        if (cs_filter_takes_rank(filter, order[i])) {
            write_rank(out, defs, t, order[i]);
            left--;
        }
    }
    cs_out_table_end(out);
    if (!filter->ranks.count)
        cs_more_note(out, ranks, TEXT_RANKS, "rank", "--rank or --csv");
}

static void write_hosts(struct cs_out *out, const struct cs_defs *defs, const struct cs_timing *t)
{
    cs_out_table(out, "hosts", t->hosts.count > 1 ? "" : NULL,
                 "host:host|ranks:ranks|caused_wait_s:caused|wait_s:wait");
    for (size_t i = 0; i < cs_out_rows(out, t->hosts.count, TEXT_HOSTS); i++) {
        const struct cs_host_timing *host = &t->hosts.at[i];
        CS_ROW(out, cs_text(defs->hosts.at[host->host]), cs_count(host->ranks),
               cs_if(host->recorded, cs_wait_value(t->all.flags, host->caused)),
               cs_if(host->recorded, cs_wait_value(t->all.flags, host->wait)));
    }
    cs_out_table_end(out);
    cs_more_note(out, t->hosts.count, TEXT_HOSTS, "host", "--table hosts");
}

void cs_timing_report(struct cs_out *out, const struct cs_query *query,
                      const struct cs_timing *timing)
{
    const struct cs_defs *defs = query->defs;
    cs_no_calls_note(out, query->filter, timing->all.totals.calls);
    if (!timing->all.totals.calls && cs_out_for_people(out))
        return;
    write_culprit(out, defs, timing);
    write_percentiles(out, defs, timing);
    write_ranks(out, defs, query->filter, timing);
    write_hosts(out, defs, timing);
    cs_listing_table(out, defs, &timing->worst, "imbalanced_calls",
                     "The most imbalanced calls ('show TRACE CALL' has their counts)", 0);
    cs_more_note(out, timing->worst.total, timing->worst.most, "call", "--limit 0");
}
