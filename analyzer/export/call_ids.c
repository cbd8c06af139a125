#include "analyzer/export/call_ids.h"

#include "analyzer/base/xalloc.h"
#include "formats/profiler/files.h"

/* A call by a rank that is the lead of some communicator, though maybe not of this call's. */
struct lead_call {
    uint32_t rank, comm;
    uint64_t time, number;
};

struct search {
    struct cs_index *index;
    bool *leads; /* by rank */
    CS_ARRAY(struct lead_call) calls;
};

static uint32_t lead_of(const struct cs_defs *defs, uint64_t comm)
{
    return cs_comm_rank(defs, &defs->comms.at[comm], 0);
}

static int collect_calls(void *data, struct cs_page *page, struct cs_error *err)
{
    struct search *s = data;
    const struct cs_defs *defs = s->index->defs;
    const uint32_t comm = (uint32_t)page->entry->comm;
    const uint32_t counting = cs_defs_property(defs, CS_PROFILER_LEADS_ONLY) ? 1 : page->size;
    CS_EACH (call, page->calls) {
        const struct cs_member *members = cs_page_times(s->index, page, call, err);
        if (!members)
            return -1;
        for (uint32_t m = 0; m < counting; m++) {
            const uint32_t rank = cs_comm_rank(defs, &defs->comms.at[comm], m);
            if (s->leads[rank] && members[m].present)
                CS_ADD(s->calls,
                       (struct lead_call){rank, comm, members[m].times.entry, call->number});
        }
    }
    return 0;
}

static int compare_calls(const void *left, const void *right)
{
    const struct lead_call *a = left, *b = right;
    return CS_ORDER(a->rank, b->rank)
               ?: CS_ORDER(a->time, b->time)
               ?: CS_ORDER(a->comm, b->comm) ?: CS_ORDER(a->number, b->number);
}

static int compare_ids(const void *left, const void *right)
{
    const struct cs_call_id *a = left, *b = right;
    return CS_ORDER(a->comm, b->comm) ?: CS_ORDER(a->number, b->number);
}

/* A gap in a communicator's numbers stands for calls that were made but not recorded. */
static void assign_ids(const struct search *s, struct cs_call_ids *ids)
{
    struct cs_map next_numbers = {0};
    uint64_t entered = 0;
    CS_EACH (call, s->calls) {
        if (call > s->calls.at && call[-1].rank != call->rank)
            entered = 0;
        uint64_t *next =
            cs_xalloc(cs_map_at(&next_numbers, (uint64_t)call->rank << 32 | call->comm, 0));
        entered += call->number > *next ? call->number - *next + 1 : 1;
        *next = CS_MAX(*next, call->number + 1);
        if (call->rank == lead_of(s->index->defs, call->comm))
            CS_ADD(*ids, (struct cs_call_id){call->comm, call->number, entered - 1});
    }
    cs_map_free(&next_numbers);
}

int cs_call_ids_find(struct cs_index *index, enum cs_op op, struct cs_call_ids *ids,
                     struct cs_error *err)
{
    struct search s = {.index = index, .leads = CS_NEW(bool, index->defs->ranks.count)};
    CS_EACH (page, index->head->pages)
        if (page->op == op)
            s.leads[lead_of(index->defs, page->comm)] = true;
    struct cs_filter filter = {.narrows = true, .by_op = true};
    filter.ops[op] = true;
    const int status = cs_index_scan(index, &filter, CS_WITH_CALLS, collect_calls, &s, err);
    CS_SORT(s.calls, compare_calls);
    assign_ids(&s, ids);
    CS_SORT(*ids, compare_ids);
    free(s.leads);
    free(s.calls.at);
    return status;
}

const struct cs_call_id *cs_call_id_of(const struct cs_call_ids *ids, uint64_t comm,
                                       uint64_t number)
{
    const struct cs_call_id key = {(uint32_t)comm, number, 0};
    return ids->count ? bsearch(&key, ids->at, ids->count, sizeof key, compare_ids) : NULL;
}
