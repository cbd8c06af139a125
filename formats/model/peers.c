#include "formats/model/peers.h"

/* A binary search, which may miss the rank unless the group's ranks rise. */
static bool found_by_halving(const struct cs_group *group, uint32_t rank)
{
    const uint32_t *at = group->ranks;
    for (uint32_t left = group->size; left > 1; left -= left / 2)
        at += at[left / 2] <= rank ? left / 2 : 0;
    return group->size && *at == rank;
}

/* Most groups rise, which spares each message a look at every member. */
static bool is_in_first(const struct cs_group *first, const struct cs_group *second, uint32_t rank)
{
    if (found_by_halving(first, rank))
        return true;
    for (uint32_t i = found_by_halving(second, rank) ? first->size : 0; i < first->size; i++)
        if (first->ranks[i] == rank)
            return true;
    return false;
}

/* On an intercommunicator, `member` is a rank of the group that `rank` is not in. */
static uint32_t world_rank(const struct cs_defs *defs, uint32_t rank, uint32_t comm_index,
                           uint32_t member)
{
    if (comm_index == CS_NONE)
        return CS_NONE;
    const struct cs_comm *comm = &defs->comms.at[comm_index];
    const struct cs_group *group = &defs->groups.at[comm->group];
    if (comm->second != CS_NONE && is_in_first(group, &defs->groups.at[comm->second], rank))
        group = &defs->groups.at[comm->second];
    if (!group->size) /* a foreign MPI_COMM_SELF */
        return rank;
    return member < group->size ? group->ranks[member] : CS_NONE;
}

uint32_t cs_peer_rank(const struct cs_defs *defs, uint32_t rank,
                      const struct cs_message_mark *message)
{
    return world_rank(defs, rank, message->comm, message->peer);
}

uint32_t cs_root_rank(const struct cs_defs *defs, uint32_t rank, const struct cs_head *head)
{
    if (head->root >= 0)
        return world_rank(defs, rank, head->comm, (uint32_t)head->root);
    return head->comm != CS_NONE && head->root == CS_ROOT_SELF ? rank : CS_NONE;
}

uint32_t cs_mark_peer_rank(const struct cs_defs *defs, uint32_t rank, const struct cs_mark *mark)
{
    if (cs_mark_has_message(mark) || cs_mark_has_transfer(mark) || mark->kind == CS_MARK_PROBED)
        return cs_peer_rank(defs, rank, &mark->message);
    if (!cs_mark_has_epoch(mark) || mark->epoch.peer == CS_NONE)
        return CS_NONE;
    return cs_peer_rank(
        defs, rank, &(struct cs_message_mark){.comm = mark->epoch.comm, .peer = mark->epoch.peer});
}
