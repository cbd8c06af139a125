#include "analyzer/analysis/hosts.h"

#include "analyzer/analysis/tally.h"
#include "analyzer/base/xalloc.h"
#include "analyzer/query/messages.h"

/* Another tool's archive has no matrices, but it has each rank's totals over the whole run.
 * Its traffic is only that of messages and transfers. */
static struct cs_exchanged rank_bytes(const struct cs_query *q, const struct cs_traffic *traffic,
                                      uint32_t rank)
{
    const struct cs_rank_totals *totals = &q->index->head->ranks.at[rank];
    if (q->defs->foreign && !traffic->known)
        return (struct cs_exchanged){!q->filter->narrows, totals->sent + traffic->sent[rank],
                                     totals->received + traffic->received[rank]};
    return (struct cs_exchanged){traffic->known && cs_rank_is_recorded(q->defs, rank),
                                 traffic->sent[rank], traffic->received[rank]};
}

static void list_ranks(const struct cs_query *q, struct cs_hosts *result)
{
    uint8_t *bindings = cs_find_bindings(q->defs);
    for (uint32_t rank = 0; rank < q->defs->ranks.count; rank++) {
        CS_ADD(result->ranks,
               (struct cs_placed_rank){bindings[rank], rank_bytes(q, &result->traffic, rank)});
        if (bindings[rank] == CS_UNBOUND)
            cs_xalloc_check(cs_ranges_add(&result->unbound, rank, rank));
        else if (bindings[rank] == CS_SHARING)
            cs_xalloc_check(cs_ranges_add(&result->sharing, rank, rank));
    }
    free(bindings);
}

static void list_hosts(const struct cs_defs *defs, struct cs_hosts *result)
{
    const struct cs_traffic *traffic = &result->traffic;
    for (size_t i = 0; i < defs->hosts.count; i++)
        CS_ADD(result->hosts, (struct cs_host_summary){.bytes.known = traffic->known &&
                                                                      traffic->covered_hosts[i]});
    for (uint32_t rank = 0; rank < defs->ranks.count; rank++) {
        struct cs_host_summary *host = &result->hosts.at[defs->ranks.at[rank].host];
        cs_xalloc_check(cs_ranges_add(&host->ranks, rank, rank));
        host->rank_count++;
        host->bytes.sent += traffic->sent[rank];
        host->bytes.received += traffic->received[rank];
    }
}

int cs_hosts_analyze(const struct cs_query *q, struct cs_hosts *result, struct cs_error *err)
{
    *result = (struct cs_hosts){0};
    if (cs_traffic_analyze(q, &result->traffic, err) < 0)
        return -1;
    cs_clocks_analyze(q->index, &result->clocks);
    list_ranks(q, result);
    list_hosts(q->defs, result);
    const bool placed = cs_hosts_known(q->defs);
    result->matrix_known =
        result->traffic.between && (!q->defs->foreign || result->traffic.known) && placed;
    result->has_messages = cs_messages_recorded(q->index);
    for (size_t i = 0; i < CS_DISTANCES; i++)
        result->distance_known[i] = result->traffic.known && (i == CS_SAME_RANK || placed);
    const char *stored = cs_defs_property(q->defs, CS_PROPERTY_CONNECTIVITY);
    if (stored && cs_links_decode(stored, &result->links, err) < 0)
        return cs_fail_in(err, "%s", q->index->anchor.text);
    return 0;
}

void cs_hosts_free(struct cs_hosts *result)
{
    CS_EACH (host, result->hosts)
        cs_ranges_free(&host->ranks);
    free(result->hosts.at);
    free(result->ranks.at);
    cs_ranges_free(&result->unbound);
    cs_ranges_free(&result->sharing);
    cs_traffic_free(&result->traffic);
    cs_clocks_free(&result->clocks);
    cs_links_free(&result->links);
    *result = (struct cs_hosts){0};
}

const uint64_t *cs_hosts_row(const struct cs_hosts *result, size_t from)
{
    if (!result->matrix_known || !result->hosts.at[from].bytes.known)
        return NULL;
    return &result->traffic.between[from * result->hosts.count];
}
