#include "analyzer/replay/pending.h"

void cs_pending_free(struct cs_pending *pending)
{
    CS_EACH (call, pending->calls)
        cs_joins_free(&call->joins);
    free(pending->messages.at);
    free(pending->calls.at);
    free(pending->free_messages.at);
    free(pending->free_calls.at);
    cs_map_free(&pending->messages_by_id);
    cs_map_free(&pending->calls_by_id);
    cs_map_free(&pending->members);
}

uint32_t cs_pending_add_call(struct cs_pending *pending, uint64_t id, uint32_t comm)
{
    const struct cs_defs *defs = pending->defs;
    if (!pending->free_calls.count) {
        CS_ADD(pending->free_calls, (uint32_t)pending->calls.count);
        CS_ADD(pending->calls, (struct cs_pending_call){0});
    }
    const uint32_t index = pending->free_calls.at[--pending->free_calls.count];
    struct cs_pending_call *call = &pending->calls.at[index];
    call->id = id;
    call->comm = comm;
    call->entered = call->left = 0;
    const struct cs_comm *known = comm == CS_NONE ? NULL : &defs->comms.at[comm];
    cs_joins_start(&call->joins, known ? cs_comm_size(defs, known) : (uint32_t)defs->ranks.count,
                   known && known->second != CS_NONE ? defs->groups.at[known->group].size : 0);
    cs_xalloc(cs_map_add(&pending->calls_by_id, id, index));
    return index;
}

void cs_pending_remove_call(struct cs_pending *pending, uint32_t index)
{
    struct cs_pending_call *call = &pending->calls.at[index];
    cs_map_remove(&pending->calls_by_id, cs_map_find(&pending->calls_by_id, call->id));
    call->id = 0;
    CS_ADD(pending->free_calls, index);
}

static uint32_t place_in_group(struct cs_pending *pending, uint32_t id, uint32_t rank)
{
    const struct cs_group *group = &pending->defs->groups.at[id];
    const uint32_t guess = group->size ? rank - group->ranks[0] : 0;
    if (guess < group->size && group->ranks[guess] == rank)
        return guess;
    const uint64_t key = (uint64_t)id << 32;
    const uint64_t *place = cs_map_find(&pending->members, key | rank);
    if (!place && !cs_map_find(&pending->members, key | CS_NONE)) {
        cs_xalloc(cs_map_add(&pending->members, key | CS_NONE, 0));
        for (uint32_t i = 0; i < group->size; i++)
            cs_xalloc(cs_map_at(&pending->members, key | group->ranks[i], i));
        place = cs_map_find(&pending->members, key | rank);
    }
    return place ? (uint32_t)*place : CS_NONE;
}

uint32_t cs_pending_member(struct cs_pending *pending, uint32_t comm, uint32_t rank)
{
    if (comm == CS_NONE)
        return rank;
    const struct cs_comm *known = &pending->defs->comms.at[comm];
    const uint32_t member = place_in_group(pending, known->group, rank);
    if (member != CS_NONE || known->second == CS_NONE)
        return member;
    const uint32_t second = place_in_group(pending, known->second, rank);
    return second == CS_NONE ? CS_NONE : pending->defs->groups.at[known->group].size + second;
}
