#include "analyzer/report/messages.h"

#include "analyzer/report/names.h"
#include "analyzer/report/tally.h"

enum { TEXT_MATRIX = 8 };

/* Nothing is known of the waits for messages that lack an end. */
static bool knows_waits(const struct cs_message_tally *t)
{
    return t->matched || !(t->unmatched[CS_SEND] + t->unmatched[CS_RECV]);
}

static void write_totals(struct cs_out *out, const struct cs_messages *m)
{
    const struct cs_message_sums *sums = &m->all.sums;
    const bool timed = m->recorded && knows_waits(&m->all);
    cs_out_field(out, "recorded", NULL, cs_flag(m->recorded));
    cs_out_field(out, "count", "messages", cs_if(m->recorded, cs_count(sums->count)));
    cs_out_field(out, "bytes", "total", cs_if(m->recorded, cs_bytes(sums->bytes)));
    cs_out_field(out, "mean_bytes", "mean", cs_mean_bytes(out, sums->bytes, sums->count));
    cs_out_field(out, "wait_s", NULL, cs_if(timed, cs_ns(cs_message_wait(sums))));
    cs_out_field(out, "late_sender_s", "late senders", cs_if(timed, cs_ns(sums->waits[CS_RECV])));
    cs_out_field(out, "late_receiver_s", "late receivers",
                 cs_if(timed, cs_ns(sums->waits[CS_SEND])));
    cs_out_field(out, "unmatched_sends", NULL,
                 cs_if(m->recorded, cs_count(m->all.unmatched[CS_SEND])));
    cs_out_field(out, "unmatched_receives", NULL,
                 cs_if(m->recorded, cs_count(m->all.unmatched[CS_RECV])));
}

static void write_notes(struct cs_out *out, const struct cs_query *query,
                        const struct cs_messages *m)
{
    const uint64_t *unmatched = m->all.unmatched;
    const char *ops = cs_defs_property(query->defs, CS_PROPERTY_OPS);
    if (!m->recorded)
        cs_out_say(out, "The trace has no record of point-to-point messages, so they are unknown.");
    else if (!cs_no_match_note(out, query->filter, m->pairs.count) && !m->pairs.count)
        cs_out_say(out, "The trace records point-to-point calls, and has no message.");
    if (ops)
        cs_out_say(out, "The run was recorded with --ops %s.", ops);
    if (unmatched[CS_SEND] + unmatched[CS_RECV])
        cs_out_say(out, "Unmatched, and so without waits: %s and %s.",
                   cs_counted(unmatched[CS_SEND], "send").text,
                   cs_counted(unmatched[CS_RECV], "receive").text);
}

/* Programs get the matrix as the table of pairs. */
static void write_matrix(struct cs_out *out, const struct cs_query *query,
                         const struct cs_messages *m)
{
    const uint32_t ranks = (uint32_t)query->defs->ranks.count;
    if (!cs_out_for_people(out) || !m->pairs.count || ranks > TEXT_MATRIX)
        return;
    uint64_t cells[TEXT_MATRIX][TEXT_MATRIX] = {{0}};
    CS_EACH (pair, m->pairs)
        cells[pair->from][pair->to] = pair->tally.sums.bytes;
    struct cs_buf columns = {0};
    cs_buf_printf(&columns, "from:from");
    for (uint32_t to = 0; to < ranks; to++)
        cs_buf_printf(&columns, "|to:to %" PRIu32, to);
    cs_out_table(out, "matrix", "Bytes between ranks", cs_buf_text(&columns));
    for (uint32_t from = 0; from < ranks; from++) {
        struct cs_value row[TEXT_MATRIX + 1] = {cs_id(from)};
        for (uint32_t to = 0; to < ranks; to++)
            row[to + 1] = cs_if(cells[from][to] || cs_query_covers_rank(query, from) ||
                                    cs_query_covers_rank(query, to),
                                cs_bytes(cells[from][to]));
        cs_out_row(out, row, ranks + 1);
    }
    cs_out_table_end(out);
    cs_buf_free(&columns);
}

static void write_pairs(struct cs_out *out, const struct cs_messages *m, uint64_t limit)
{
    cs_out_table(out, "pairs", "Pairs of ranks, by their waiting",
                 "from:from|to:to|count:messages|bytes:bytes|wait_s|late_sender_s:late sender|"
                 "late_receiver_s:late receiver|unmatched_sends|unmatched_receives");
    for (size_t i = 0; i < CS_MIN(m->pairs.count, limit) && !cs_out_broken(out); i++) {
        const struct cs_message_pair *pair = &m->pairs.at[i];
        const struct cs_message_tally *t = &pair->tally;
        const bool timed = knows_waits(t);
        CS_ROW(out, cs_id(pair->from), cs_id(pair->to), cs_count(t->sums.count),
               cs_bytes(t->sums.bytes), cs_if(timed, cs_ns(cs_message_wait(&t->sums))),
               cs_if(timed, cs_ns(t->sums.waits[CS_RECV])),
               cs_if(timed, cs_ns(t->sums.waits[CS_SEND])), cs_count(t->unmatched[CS_SEND]),
               cs_count(t->unmatched[CS_RECV]));
    }
    cs_out_table_end(out);
    cs_more_note(out, m->pairs.count, limit, "pair", "--limit 0");
}

static void write_sites(struct cs_out *out, const struct cs_defs *defs, const struct cs_messages *m,
                        uint64_t limit)
{
    cs_out_table(out, "sites", "Call sites, by their waiting",
                 "id:site|op:operation|sent_count|sent_bytes:sent|received_count|"
                 "received_bytes:received|wait_s|late_sender_s:late sender|"
                 "late_receiver_s:late receiver|site:where");
    for (size_t i = 0; i < CS_MIN(m->sites.count, limit); i++) {
        const struct cs_message_site *s = &m->sites.at[i];
        const struct cs_region *region = &defs->regions.at[s->call.region];
        CS_ROW(out, cs_if(s->call.site != CS_NONE, cs_id(s->call.site)),
               cs_text(region->op < CS_OPS ? cs_ops[region->op].name : region->name),
               cs_count(s->counts[CS_SEND]), cs_bytes(s->bytes[CS_SEND]),
               cs_count(s->counts[CS_RECV]), cs_bytes(s->bytes[CS_RECV]),
               cs_if(s->matched, cs_ns(s->waits[CS_SEND] + s->waits[CS_RECV])),
               cs_if(s->matched, cs_ns(s->waits[CS_RECV])),
               cs_if(s->matched, cs_ns(s->waits[CS_SEND])),
               cs_text(cs_site_text(defs, s->call.site).text));
    }
    cs_out_table_end(out);
    cs_more_note(out, m->sites.count, limit, "site", "--limit 0");
}

/* No message has 2^62 bytes, so a later edge is that of a damaged archive. */
static struct cs_value lower_edge(unsigned bin)
{
    return bin < CS_BINS - 1 ? cs_bytes((UINT64_C(1) << bin) / 2) : cs_unknown();
}

static void write_bins(struct cs_out *out, const struct cs_messages *m)
{
    cs_out_table(out, "bins", "Sizes",
                 "from:from|to:below|messages:messages|share:share|bytes:bytes");
    for (unsigned i = 0; i < m->used_bins; i++) {
        const struct cs_message_sums *bin = &m->bins[i];
        if (bin->count || !cs_out_for_people(out))
            CS_ROW(out, lower_edge(i), lower_edge(i + 1), cs_count(bin->count),
                   cs_share(bin->count, m->all.sums.count), cs_bytes(bin->bytes));
    }
    cs_out_table_end(out);
}

void cs_messages_report(struct cs_out *out, const struct cs_query *query,
                        const struct cs_messages *messages, uint64_t limit)
{
    write_notes(out, query, messages);
    write_totals(out, messages);
    write_matrix(out, query, messages);
    write_pairs(out, messages, limit ? limit : UINT64_MAX);
    write_sites(out, query->defs, messages, limit ? limit : UINT64_MAX);
    write_bins(out, messages);
}
