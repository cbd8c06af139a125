#include "analyzer/analysis/wait_map.h"

#include "analyzer/base/xalloc.h"
#include "analyzer/query/messages.h"

#include <math.h>

static int widen_period(void *data, struct cs_page *page, CS_UNUSED struct cs_error *err)
{
    struct cs_wait_map *w = data;
    CS_EACH (call, page->calls) {
        if (cs_call_is_placed(page, call)) {
            w->from = CS_MIN(w->from, call->start);
            w->to = CS_MAX(w->to, call->start + call->span);
        }
    }
    return 0;
}

/* A wait for a message ends when the other rank starts its call. */
static uint64_t wait_begin(const struct cs_message_record *message, enum cs_direction end)
{
    const uint64_t over = end == CS_RECV ? message->sent : message->posted;
    return over - CS_MIN(over, message->waits[end]);
}

static void widen_for_message(void *data, const struct cs_message_batch *batch)
{
    struct cs_wait_map *w = data;
    const struct cs_message_record *message = batch->record;
    w->from = CS_MIN(w->from, wait_begin(message, CS_RECV));
    w->to = CS_MAX(w->to, CS_MAX(message->sent, message->posted));
}

static void add_wait(struct cs_wait_map *w, uint32_t rank, uint64_t begin, uint64_t length)
{
    const double per_ns = CS_WAIT_SLICES / (double)(w->to - w->from);
    const double from = ((double)begin - (double)w->from) * per_ns;
    const double to = fmin(from + (double)length * per_ns, CS_WAIT_SLICES);
    for (uint32_t slice = (uint32_t)CS_MIN(CS_MAX(from, 0), CS_WAIT_SLICES); slice < to; slice++)
        w->shares[(size_t)rank * CS_WAIT_SLICES + slice] +=
            (float)(CS_MIN(to, slice + 1) - CS_MAX(from, slice));
}

struct mapping {
    const struct cs_query *query;
    struct cs_wait_map *result;
};

static int add_waits(void *data, struct cs_page *page, struct cs_error *err)
{
    const struct mapping *mapping = data;
    CS_EACH (call, page->calls) {
        struct cs_members members;
        if (!call->totals.wait)
            continue;
        if (cs_page_members(mapping->query->index, page, call, &members, err) < 0)
            return -1;
        for (uint32_t i = 0; i < page->size; i++) {
            const struct cs_member *m = &members.at[i];
            const uint32_t rank = members.partners->members[i].rank;
            if (m->present && m->totals.wait && cs_filter_takes_rank(mapping->query->filter, rank))
                add_wait(mapping->result, rank, m->times.begin, m->totals.wait);
        }
    }
    return 0;
}

static void add_message_waits(void *data, const struct cs_message_batch *batch)
{
    const struct mapping *mapping = data;
    for (enum cs_direction end = CS_SEND; end <= CS_RECV; end++)
        if (batch->sums.waits[end] &&
            cs_filter_takes_rank(mapping->query->filter, batch->key->ranks[end]))
            add_wait(mapping->result, batch->key->ranks[end], wait_begin(batch->record, end),
                     batch->sums.waits[end]);
}

int cs_wait_map_analyze(const struct cs_query *query, struct cs_wait_map *result,
                        struct cs_error *err)
{
    const size_t cells = query->defs->ranks.count * CS_WAIT_SLICES;
    *result = (struct cs_wait_map){.from = UINT64_MAX, .shares = CS_NEW(float, cells)};
    if (cs_index_scan(query->index, query->filter, CS_WITH_CALLS, widen_period, result, err) < 0 ||
        cs_scan_messages(query, CS_WITH_CALLS, widen_for_message, result, err) < 0)
        return -1;
    if (result->from >= result->to)
        return 0;
    struct mapping mapping = {query, result};
    if (cs_index_scan(query->index, query->filter, CS_WITH_CALLS, add_waits, &mapping, err) < 0)
        return -1;
    return cs_scan_messages(query, CS_WITH_CALLS, add_message_waits, &mapping, err);
}

void cs_wait_map_free(struct cs_wait_map *result)
{
    free(result->shares);
}
