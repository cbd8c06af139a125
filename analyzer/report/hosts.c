#include "analyzer/report/hosts.h"

#include "analyzer/report/clocks.h"
#include "analyzer/report/links.h"
#include "analyzer/report/matrix.h"
#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_RANKS = 32, TEXT_HOSTS = 16, TEXT_RANGES = 4, TEXT_MATRIX = 12 };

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

static void write_rank(struct cs_out *out, const struct cs_index *index, uint32_t rank,
                       const struct cs_placed_rank *placed)
{
    static const char *const bindings[] = {
        [CS_BOUND] = "bound", [CS_UNBOUND] = "unbound", [CS_SHARING] = "shares a core"};
    const struct cs_rank *r = &index->defs->ranks.at[rank];
    const int64_t ending = r->number[CS_RANK_ENDING];
    const uint64_t excess = index->head->ranks.at[rank].clock_excess;
    CS_ROW(out, cs_id(rank), cs_text(index->defs->hosts.at[r->host]), cs_id(r->host),
           number_of(r, CS_RANK_PID, CS_UNIT_ID), text_of(r, CS_RANK_PACKAGES),
           text_of(r, CS_RANK_NUMA_NODES), text_of(r, CS_RANK_CORES), text_of(r, CS_RANK_CPUS),
           cs_text(bindings[placed->binding]), text_of(r, CS_RANK_JOB), text_of(r, CS_RANK_STEP),
           number_of(r, CS_RANK_SLURM_PROCID, CS_UNIT_ID),
           number_of(r, CS_RANK_SLURM_NODEID, CS_UNIT_ID),
           number_of(r, CS_RANK_SLURM_LOCALID, CS_UNIT_ID),
           cs_if(placed->bytes.known, cs_bytes(placed->bytes.sent)),
           cs_if(placed->bytes.known, cs_bytes(placed->bytes.received)),
           number_of(r, CS_RANK_CLOCK_OFFSET, CS_UNIT_NS),
           number_of(r, CS_RANK_CLOCK_DRIFT, CS_UNIT_ID),
           cs_uncertainty_value(cs_rank_clock_uncertainty(index, rank)),
           cs_text(ending < 0 ? NULL : cs_ending_names[ending]),
           cs_if(r->number[CS_RANK_CLOCK_ERROR] != CS_UNKNOWN || excess, cs_ns(excess)));
}

/* Text shows Slurm's columns only for a run under Slurm. */
static void write_ranks(struct cs_out *out, const struct cs_query *q, const struct cs_hosts *result)
{
    const bool slurm = q->defs->ranks.at->number[CS_RANK_SLURM_PROCID] != CS_UNKNOWN;
    struct cs_buf columns = {0};
    cs_buf_printf(&columns,
                  "rank:rank|host:host|host_number|pid:pid|packages:package|numa_nodes:NUMA|"
                  "cores:cores|cpus|binding:binding|%s|sent_bytes:sent|received_bytes:received|"
                  "clock_offset_s|clock_drift_ppb|clock_uncertainty_s|ending|clock_excess_s",
                  slurm ? "job_id:job|step_id:step|slurm_procid:procid|slurm_nodeid:nodeid|"
                          "slurm_localid:localid"
                        : "job_id|step_id|slurm_procid|slurm_nodeid|slurm_localid");
    cs_out_table(out, "ranks", "", cs_buf_text(&columns));
    const size_t count = result->ranks.count;
    const size_t rows = q->filter->ranks.count ? count : cs_out_rows(out, count, TEXT_RANKS);
    for (uint32_t rank = 0; rank < rows; rank++)
        if (cs_filter_takes_rank(q->filter, rank))
            write_rank(out, q->index, rank, &result->ranks.at[rank]);
    cs_out_table_end(out);
    cs_more_note(out, count, rows, "rank", "--rank or --csv");
    cs_buf_free(&columns);
}

static void write_binding(struct cs_out *out, const char *key, struct cs_ranges ranks,
                          const char *state)
{
    cs_out_array(out, key);
    CS_EACH (range, ranks)
        for (uint64_t rank = range->first; rank <= range->last; rank++)
            cs_out_field(out, NULL, NULL, cs_id(rank));
    cs_out_close(out);
    if (ranks.count)
        cs_out_say(out, "%s %s.", cs_ranks_phrase(&ranks, "is", "are").text, state);
}

static void write_hosts(struct cs_out *out, const struct cs_defs *defs,
                        const struct cs_hosts *result)
{
    struct cs_buf ranks = {0};
    cs_out_table(out, "hosts", "",
                 "number|host:host|rank_count|ranks:ranks|sent_bytes:sent|received_bytes:received");
    for (size_t i = 0; i < cs_out_rows(out, result->hosts.count, TEXT_HOSTS); i++) {
        const struct cs_host_summary *host = &result->hosts.at[i];
        ranks.count = 0;
        cs_ranges_print(&host->ranks, cs_out_rows(out, SIZE_MAX, TEXT_RANGES), &ranks);
        CS_ROW(out, cs_id(i), cs_text(defs->hosts.at[i]), cs_count(host->rank_count),
               cs_text(cs_buf_text(&ranks)), cs_if(host->bytes.known, cs_bytes(host->bytes.sent)),
               cs_if(host->bytes.known, cs_bytes(host->bytes.received)));
    }
    cs_out_table_end(out);
    cs_more_note(out, result->hosts.count, TEXT_HOSTS, "host", "--table hosts");
    cs_buf_free(&ranks);
}

static struct cs_value bytes_between(const struct cs_hosts *result, size_t from, size_t to)
{
    const uint64_t *row = cs_hosts_row(result, from);
    return row ? cs_bytes(row[to]) : cs_unknown();
}

static void text_matrix(struct cs_out *out, const struct cs_defs *defs,
                        const struct cs_hosts *result)
{
    const size_t hosts = result->hosts.count;
    struct cs_buf columns = {0};
    cs_buf_printf(&columns, "from:from");
    for (size_t to = 0; to < hosts; to++)
        cs_buf_printf(&columns, "|to:to %zu", to);
    cs_out_table(out, "matrix", "Bytes between hosts", cs_buf_text(&columns));
    for (size_t from = 0; from < hosts; from++) {
        const struct cs_path name = cs_path("%zu %s", from, defs->hosts.at[from]);
        struct cs_value row[TEXT_MATRIX + 1] = {cs_text(name.text)};
        for (size_t to = 0; to < hosts; to++)
            row[to + 1] = bytes_between(result, from, to);
        cs_out_row(out, row, hosts + 1);
    }
    cs_out_table_end(out);
    cs_buf_free(&columns);
}

static void json_matrix(struct cs_out *out, const struct cs_hosts *result)
{
    cs_out_array(out, "matrix");
    for (size_t from = 0; from < result->hosts.count; from++)
        cs_matrix_row_out(out, cs_hosts_row(result, from), result->hosts.count);
    cs_out_close(out);
}

static void csv_matrix(struct cs_out *out, const struct cs_defs *defs,
                       const struct cs_hosts *result)
{
    cs_out_table(out, "matrix", NULL, "from|to|from_host|to_host|bytes");
    for (size_t from = 0; from < result->hosts.count && !out->muted; from++)
        for (size_t to = 0; to < result->hosts.count; to++)
            CS_ROW(out, cs_id(from), cs_id(to), cs_text(defs->hosts.at[from]),
                   cs_text(defs->hosts.at[to]), bytes_between(result, from, to));
    cs_out_table_end(out);
}

static void write_matrix(struct cs_out *out, const struct cs_defs *defs,
                         const struct cs_hosts *result)
{
    if (!result->matrix_known)
        cs_out_field(out, "matrix", NULL, cs_unknown());
    else if (out->format == CS_JSON)
        json_matrix(out, result);
    else if (out->format == CS_CSV)
        csv_matrix(out, defs, result);
    else if (result->hosts.count > TEXT_MATRIX)
        cs_out_say(out, "--table matrix has the bytes between hosts, and 'plot' draws them.");
    else if (result->hosts.count > 1)
        text_matrix(out, defs, result);
}

static void write_distances(struct cs_out *out, const struct cs_defs *defs,
                            const struct cs_hosts *result)
{
    static const char *const names[CS_DISTANCES] = {"same_rank", "same_numa_node", "same_host",
                                                    "network"};
    const struct cs_traffic *traffic = &result->traffic;
    cs_out_keyed_table(out, "traffic", defs->foreign && !traffic->known ? NULL : "",
                       "distance:traffic|bytes:bytes|share:share");
    for (size_t i = 0; i < CS_DISTANCES; i++) {
        const bool known = result->distance_known[i];
        CS_ROW(out, cs_text(names[i]), cs_if(known, cs_bytes(traffic->by_distance[i])),
               cs_if(known, cs_share(traffic->by_distance[i], traffic->total)));
    }
    cs_out_table_end(out);
    if (traffic->uncounted && !defs->foreign)
        cs_out_say(out, "The counts of some ranks are missing in %s.",
                   cs_counted(traffic->uncounted, "call").text);
}

void cs_hosts_report(struct cs_out *out, const struct cs_query *query,
                     const struct cs_hosts *result)
{
    if (!cs_no_match_note(out, query->filter, result->traffic.calls + result->traffic.messages) &&
        query->filter->ranks.count)
        cs_out_say(out, "The bytes are only those of the ranks that --rank names.");
    cs_out_field(out, "messages_recorded", NULL, cs_flag(result->has_messages));
    if (!result->has_messages)
        cs_out_say(out,
                   "The trace has no record of point-to-point messages, so the bytes lack them.");
    cs_counts_note(out, query->defs);
    cs_clocks_report(out, query->defs, &result->clocks);
    write_ranks(out, query, result);
    write_binding(out, "unbound_ranks", result->unbound, "unbound");
    write_binding(out, "ranks_sharing_a_core", result->sharing, "sharing cores with other ranks");
    write_hosts(out, query->defs, result);
    write_matrix(out, query->defs, result);
    write_distances(out, query->defs, result);
    if (result->links.host_count) {
        cs_out_gap(out);
        cs_out_object(out, "connectivity");
        cs_links_report(out, &result->links, CS_LINKS_STYLE);
        cs_out_close(out);
    }
}
