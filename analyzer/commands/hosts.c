/* `collscope hosts`: where the ranks ran, and the traffic between hosts. */
#include "analyzer/analysis/clocks.h"
#include "analyzer/analysis/placement.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/cli/request.h"
#include "analyzer/report/links.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_RANKS = 32, TEXT_HOSTS = 16, TEXT_MATRIX = 12 };

static struct cs_value number_of(const struct cs_rank *rank, enum cs_rank_number which,
                                 enum cs_unit unit)
{
    return cs_if(rank->number[which] != CS_UNKNOWN,
                 (struct cs_value){unit, .whole = rank->number[which]});
}

static struct cs_value text_of(const struct cs_rank *rank, enum cs_rank_text which)
{
    return cs_text(*rank->text[which] ? rank->text[which] : NULL);
}

static uint64_t total_of(const struct cs_traffic *traffic)
{
    uint64_t total = 0;
    for (size_t i = 0; i < CS_DISTANCES; i++)
        total += traffic->by_distance[i];
    return total;
}

/* False where the sums would be zeros only for lack of counts, or of calls that match. */
static bool is_known(const struct cs_request *q, const struct cs_traffic *traffic)
{
    return !q->query->defs->foreign && (traffic->calls || !q->query->filter->narrows) &&
           (total_of(traffic) || !traffic->uncounted);
}

/* By host, whether the sums have any of its ranks. To be freed. */
static bool *find_known_hosts(const struct cs_request *q, const struct cs_traffic *traffic)
{
    bool *known = CS_NEW(bool, q->query->defs->hosts.count);
    for (uint32_t rank = 0; rank < q->query->defs->ranks.count; rank++)
        if (is_known(q, traffic) && cs_query_covers_rank(q->query, rank))
            known[q->query->defs->ranks.at[rank].host] = true;
    return known;
}

static void write_ranks(const struct cs_request *q, const struct cs_traffic *traffic,
                        const uint8_t *bindings)
{
    const struct cs_defs *defs = q->query->defs;
    const bool slurm = defs->ranks.at->number[CS_RANK_SLURM_PROCID] != CS_UNKNOWN;
    const struct cs_rank_totals *totals = q->query->index->head->ranks.at;
    struct cs_buf columns = {0};
    cs_buf_printf(&columns,
                  "rank:rank|host:host|host_number|pid:pid|packages:package|numa_nodes:NUMA|cores:"
                  "cores|cpus|binding:binding|%s|"
                  "sent_bytes:sent|received_bytes:received|clock_offset_s|clock_drift_ppb|clock_"
                  "uncertainty_s|ending|clock_excess_s",
                  slurm ? "job_id:job|step_id:step|slurm_procid:procid|slurm_nodeid:nodeid|slurm_"
                          "localid:localid"
                        : "job_id|step_id|slurm_procid|slurm_nodeid|slurm_localid");
    cs_out_table(q->out, "ranks", "", cs_buf_text(&columns));
    const size_t rows = q->query->filter->ranks.count
                            ? defs->ranks.count
                            : cs_out_rows(q->out, defs->ranks.count, TEXT_RANKS);
    for (uint32_t i = 0; i < rows; i++) {
        const struct cs_rank *r = &defs->ranks.at[i];
        const bool sized = defs->foreign ? !q->query->filter->narrows
                                         : is_known(q, traffic) && cs_rank_is_recorded(defs, i);
        if (cs_filter_takes_rank(q->query->filter, i))
            CS_ROW(
                q->out, cs_id(i), cs_text(defs->hosts.at[r->host]), cs_id(r->host),
                number_of(r, CS_RANK_PID, CS_UNIT_ID), text_of(r, CS_RANK_PACKAGES),
                text_of(r, CS_RANK_NUMA_NODES), text_of(r, CS_RANK_CORES), text_of(r, CS_RANK_CPUS),
                cs_text(cs_binding_names[bindings[i]]), text_of(r, CS_RANK_JOB),
                text_of(r, CS_RANK_STEP), number_of(r, CS_RANK_SLURM_PROCID, CS_UNIT_ID),
                number_of(r, CS_RANK_SLURM_NODEID, CS_UNIT_ID),
                number_of(r, CS_RANK_SLURM_LOCALID, CS_UNIT_ID),
                cs_if(sized, cs_bytes(defs->foreign ? totals[i].sent : traffic->sent[i])),
                cs_if(sized, cs_bytes(defs->foreign ? totals[i].received : traffic->received[i])),
                number_of(r, CS_RANK_CLOCK_OFFSET, CS_UNIT_NS),
                number_of(r, CS_RANK_CLOCK_DRIFT, CS_UNIT_ID),
                cs_rank_clock_uncertainty(q->query->index, i),
                cs_text(r->number[CS_RANK_ENDING] < 0 ? NULL
                                                      : cs_ending_names[r->number[CS_RANK_ENDING]]),
                cs_if(r->number[CS_RANK_CLOCK_ERROR] != CS_UNKNOWN || totals[i].clock_excess,
                      cs_ns(totals[i].clock_excess)));
    }
    cs_out_table_end(q->out);
    cs_more_note(q->out, defs->ranks.count, rows, "rank", "--rank or --csv");
    cs_buf_free(&columns);
}

static void write_bindings(const struct cs_request *q, const uint8_t *bindings)
{
    for (int state = CS_UNBOUND; state <= CS_SHARING; state++) {
        struct cs_ranges ranks = {0};
        cs_out_array(q->out, state == CS_UNBOUND ? "unbound_ranks" : "ranks_sharing_a_core");
        for (uint32_t i = 0; i < q->query->defs->ranks.count; i++) {
            if (bindings[i] != state)
                continue;
            cs_out_field(q->out, NULL, NULL, cs_id(i));
            cs_xalloc_check(cs_ranges_add(&ranks, i, i));
        }
        cs_out_close(q->out);
        if (ranks.count)
            cs_out_say(q->out, "%s %s.", cs_ranks_phrase(&ranks, "is", "are").text,
                       state == CS_UNBOUND ? "unbound" : "sharing cores with other ranks");
        cs_ranges_free(&ranks);
    }
}

static void write_hosts(const struct cs_request *q, const struct cs_traffic *traffic,
                        const bool *known)
{
    const struct cs_defs *defs = q->query->defs;
    struct host {
        struct cs_ranges ranks;
        uint64_t count, sent, received;
    } *hosts = CS_NEW(struct host, defs->hosts.count);
    for (uint32_t i = 0; i < defs->ranks.count; i++) {
        struct host *host = &hosts[defs->ranks.at[i].host];
        cs_xalloc_check(cs_ranges_add(&host->ranks, i, i));
        host->count++;
        host->sent += traffic->sent[i];
        host->received += traffic->received[i];
    }
    cs_out_table(q->out, "hosts", "",
                 "number|host:host|rank_count|ranks:ranks|sent_bytes:sent|received_bytes:received");
    struct cs_buf ranks = {0};
    for (size_t i = 0; i < defs->hosts.count; i++, ranks.count = 0) {
        cs_ranges_print(&hosts[i].ranks, cs_out_rows(q->out, SIZE_MAX, 4), &ranks);
        if (i < cs_out_rows(q->out, defs->hosts.count, TEXT_HOSTS))
            CS_ROW(q->out, cs_id(i), cs_text(defs->hosts.at[i]), cs_count(hosts[i].count),
                   cs_text(cs_buf_text(&ranks)), cs_if(known[i], cs_bytes(hosts[i].sent)),
                   cs_if(known[i], cs_bytes(hosts[i].received)));
        cs_ranges_free(&hosts[i].ranks);
    }
    cs_out_table_end(q->out);
    cs_more_note(q->out, defs->hosts.count, TEXT_HOSTS, "host", "--table hosts");
    cs_buf_free(&ranks);
    free(hosts);
}

static void text_matrix(const struct cs_request *q, const uint64_t *between, const bool *known,
                        size_t hosts)
{
    struct cs_buf columns = {0};
    cs_buf_printf(&columns, "from:from");
    for (size_t to = 0; to < hosts; to++)
        cs_buf_printf(&columns, "|to:to %zu", to);
    cs_out_table(q->out, "matrix", "Bytes between hosts", cs_buf_text(&columns));
    for (size_t from = 0; from < hosts; from++) {
        const struct cs_path name = cs_path("%zu %s", from, q->query->defs->hosts.at[from]);
        struct cs_value row[TEXT_MATRIX + 1] = {cs_text(name.text)};
        for (size_t to = 0; to < hosts; to++)
            row[to + 1] = cs_if(known[from], cs_bytes(between[from * hosts + to]));
        cs_out_row(q->out, row, hosts + 1);
    }
    cs_out_table_end(q->out);
    cs_buf_free(&columns);
}

static void write_matrix(const struct cs_request *q, const uint64_t *between, const bool *known)
{
    const size_t hosts = q->query->defs->hosts.count;
    if (!between || q->query->defs->foreign || !cs_hosts_known(q->query->defs)) {
        cs_out_field(q->out, "matrix", NULL, cs_unknown());
    } else if (q->out->format == CS_JSON) {
        cs_out_array(q->out, "matrix");
        for (size_t from = 0; from < hosts; from++) {
            if (!known[from]) {
                cs_out_field(q->out, NULL, NULL, cs_unknown());
                continue;
            }
            cs_out_array(q->out, NULL);
            for (size_t to = 0; to < hosts; to++)
                cs_out_field(q->out, NULL, NULL, cs_bytes(between[from * hosts + to]));
            cs_out_close(q->out);
        }
        cs_out_close(q->out);
    } else if (q->out->format == CS_CSV) {
        cs_out_table(q->out, "matrix", NULL, "from|to|from_host|to_host|bytes");
        for (size_t i = 0; i < hosts * hosts && !q->out->muted; i++)
            CS_ROW(q->out, cs_id(i / hosts), cs_id(i % hosts),
                   cs_text(q->query->defs->hosts.at[i / hosts]),
                   cs_text(q->query->defs->hosts.at[i % hosts]),
                   cs_if(known[i / hosts], cs_bytes(between[i])));
        cs_out_table_end(q->out);
    } else if (hosts > TEXT_MATRIX) {
        cs_out_say(q->out, "--table matrix has the bytes between hosts, and 'plot' draws them.");
    } else if (hosts > 1) {
        text_matrix(q, between, known, hosts);
    }
}

static void write_distances(const struct cs_request *q, const struct cs_traffic *traffic)
{
    static const char *const names[CS_DISTANCES] = {"same_rank", "same_numa_node", "same_host",
                                                    "network"};
    const uint64_t total = total_of(traffic);
    cs_out_keyed_table(q->out, "traffic", q->query->defs->foreign ? NULL : "",
                       "distance:traffic|bytes:bytes|share:share");
    for (size_t i = 0; i < CS_DISTANCES; i++) {
        const bool known =
            is_known(q, traffic) && (i == CS_SAME_RANK || cs_hosts_known(q->query->defs));
        CS_ROW(q->out, cs_text(names[i]), cs_if(known, cs_bytes(traffic->by_distance[i])),
               cs_if(known, cs_share(traffic->by_distance[i], total)));
    }
    cs_out_table_end(q->out);
    if (traffic->uncounted && !q->query->defs->foreign)
        cs_out_say(q->out, "The counts of some ranks are missing in %s.",
                   cs_counted(traffic->uncounted, "call").text);
}

static int write_links(const struct cs_request *q, struct cs_error *err)
{
    const char *stored = cs_defs_property(q->query->defs, CS_PROPERTY_CONNECTIVITY);
    struct cs_links map = {0};
    if (!stored)
        return 0;
    if (cs_links_decode(stored, &map, err) < 0)
        return cs_fail_in(err, "%s", q->query->index->anchor.text);
    cs_out_gap(q->out);
    cs_out_object(q->out, "connectivity");
    cs_links_out(&map, CS_LINKS_STYLE, q->out);
    cs_out_close(q->out);
    cs_links_free(&map);
    return 0;
}

static int report(const struct cs_request *q, struct cs_error *err)
{
    struct cs_traffic traffic;
    int status = cs_find_traffic(q->query, &traffic, err);
    if (status == 0) {
        uint8_t *bindings = cs_find_bindings(q->query->defs);
        bool *known_hosts = find_known_hosts(q, &traffic);
        if (!cs_no_match_note(q->out, q->query->filter, traffic.calls) &&
            q->query->filter->ranks.count)
            cs_out_say(q->out, "The bytes are only those of the ranks that --rank names.");
        cs_counts_note(q->out, q->query->defs);
        cs_clock_out(q->query->index, q->out);
        write_ranks(q, &traffic, bindings);
        write_bindings(q, bindings);
        write_hosts(q, &traffic, known_hosts);
        write_matrix(q, traffic.between, known_hosts);
        write_distances(q, &traffic);
        status = write_links(q, err);
        free(known_hosts);
        free(bindings);
    }
    cs_traffic_free(&traffic);
    return status;
}

const struct cs_command cs_command_hosts = {
    .name = "hosts",
    .usage = "TRACE",
    .summary = "show where the ranks ran, and the traffic between hosts",
    .least_words = 1,
    .most_words = 1,
    .options = {cs_filter_options, cs_json_options, cs_csv_options},
    .table = "ranks",
    .run = cs_run_report,
    .report = report,
};
