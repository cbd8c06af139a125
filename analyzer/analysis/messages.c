#include "analyzer/analysis/messages.h"

#include "analyzer/base/xalloc.h"

struct summing {
    struct cs_messages *result;
    struct cs_map pairs, sites; /* places in the result's arrays */
};

static struct cs_message_tally *pair_at(struct summing *s, uint32_t from, uint32_t to)
{
    struct cs_messages *m = s->result;
    const uint64_t *place =
        cs_xalloc(cs_map_at(&s->pairs, (uint64_t)from << 32 | to, m->pairs.count));
    if (*place == m->pairs.count)
        CS_ADD(m->pairs, (struct cs_message_pair){.from = from, .to = to});
    return &m->pairs.at[*place].tally;
}

static uint64_t call_key(struct cs_message_call call)
{
    return (uint64_t)call.region << 32 | call.site;
}

static struct cs_message_site *site_at(struct summing *s, struct cs_message_call call, bool matched)
{
    struct cs_messages *m = s->result;
    const uint64_t *place = cs_xalloc(cs_map_at(&s->sites, call_key(call), m->sites.count));
    if (*place == m->sites.count)
        CS_ADD(m->sites, (struct cs_message_site){.call = call});
    m->sites.at[*place].matched |= matched;
    return &m->sites.at[*place];
}

static void add_to_tally(struct cs_message_tally *tally, const struct cs_message_batch *batch)
{
    if (!batch->repeated)
        cs_message_sums_add(&tally->sums, &batch->sums);
    if (cs_message_has_only(batch->key, CS_SEND))
        tally->unmatched[CS_SEND] += batch->sums.count;
    else if (cs_message_has_only(batch->key, CS_RECV))
        tally->unmatched[CS_RECV] += batch->sums.count;
    else
        tally->matched += batch->sums.count;
}

static void add_batch(void *data, const struct cs_message_batch *batch)
{
    struct summing *s = data;
    const struct cs_message_key *key = batch->key;
    if (key->one_sided)
        return;
    add_to_tally(&s->result->all, batch);
    add_to_tally(pair_at(s, key->ranks[CS_SEND], key->ranks[CS_RECV]), batch);
    if (!batch->repeated) {
        cs_message_sums_add(&s->result->bins[key->bin], &batch->sums);
        s->result->used_bins = CS_MAX(s->result->used_bins, key->bin + 1U);
    }
    for (enum cs_direction end = CS_SEND; end <= CS_RECV; end++) {
        if (cs_message_has_end(key, end)) {
            struct cs_message_site *site =
                site_at(s, key->calls[end], cs_message_has_end(key, !end));
            site->counts[end] += batch->sums.count;
            site->bytes[end] += batch->sums.bytes;
        }
        if (key->waiters[end].region != CS_NONE)
            site_at(s, key->waiters[end], true)->waits[end] += batch->sums.waits[end];
    }
}

static int compare_pairs(const void *a, const void *b)
{
    const struct cs_message_pair *x = a, *y = b;
    return CS_ORDER(cs_message_wait(&y->tally.sums), cs_message_wait(&x->tally.sums))
               ?: CS_ORDER(y->tally.sums.bytes, x->tally.sums.bytes)
               ?: CS_ORDER(x->from, y->from)
               ?: CS_ORDER(x->to, y->to);
}

static uint64_t both(const uint64_t ends[2])
{
    return ends[CS_SEND] + ends[CS_RECV];
}

static int compare_sites(const void *a, const void *b)
{
    const struct cs_message_site *x = a, *y = b;
    return CS_ORDER(both(y->waits), both(x->waits))
               ?: CS_ORDER(both(y->bytes), both(x->bytes))
               ?: CS_ORDER(call_key(x->call), call_key(y->call));
}

int cs_messages_analyze(const struct cs_query *query, struct cs_messages *result,
                        struct cs_error *err)
{
    *result = (struct cs_messages){.recorded = cs_messages_recorded(query->index)};
    struct summing s = {.result = result};
    const int status = cs_scan_messages(query, CS_SHAPES_ONLY, add_batch, &s, err);
    cs_map_free(&s.pairs);
    cs_map_free(&s.sites);
    CS_SORT(result->pairs, compare_pairs);
    CS_SORT(result->sites, compare_sites);
    return status;
}

void cs_messages_free(struct cs_messages *result)
{
    free(result->pairs.at);
    free(result->sites.at);
    *result = (struct cs_messages){0};
}
