/* EZTrace counts each rank's time from that rank's own start. Its ranks are shifted so that they
 * all leave their first collective that synchronizes the world at one moment. */
#include "formats/otf2/reader_state.h"

struct search {
    const struct cs_defs *defs;
    uint64_t leave; /* 0 until it is found */
};

static int find_synchronization(void *data, const struct cs_call_event *event,
                                CS_UNUSED struct cs_error *err)
{
    struct search *search = data;
    if (!event->mark_count || event->marks->kind != CS_MARK_COLLECTIVE)
        return 0;
    const struct cs_head *head = &event->marks->collective.head;
    const bool all = head->op == CS_OP_barrier ||
                     (head->sent && (head->op == CS_OP_allreduce || head->op == CS_OP_alltoall ||
                                     head->op == CS_OP_allgather));
    if (!all || cs_comm_size(search->defs, &search->defs->comms.at[head->comm]) !=
                    search->defs->ranks.count)
        return 0;
    search->leave = event->leave + 1;
    return -1;
}

static bool is_from_eztrace(const struct cs_defs *defs)
{
    CS_EACH (region, defs->regions)
        if (strcmp(region->name, "EZTrace finalize") == 0)
            return true;
    return false;
}

void cs_reader_align(struct cs_reader *reader, struct cs_defs *defs)
{
    uint64_t *leaves =
        defs->foreign && is_from_eztrace(defs) ? calloc(defs->ranks.count, sizeof *leaves) : NULL;
    if (!leaves)
        return;
    uint64_t earliest = UINT64_MAX, latest = 0;
    CS_EACH (location, defs->locations) {
        struct search search = {defs, 0};
        struct cs_error ignored; /* a fault is met again, and told, when the location is read */
        if (!leaves[location->rank] && cs_reader_begin(reader, location, &ignored)) {
            cs_reader_events(reader, find_synchronization, &search, &ignored);
            leaves[location->rank] = search.leave;
        }
    }
    for (size_t rank = 0; rank < defs->ranks.count; rank++) {
        earliest = CS_MIN(earliest, leaves[rank]);
        latest = CS_MAX(latest, leaves[rank]);
    }
    for (size_t rank = 0; earliest && rank < defs->ranks.count; rank++)
        defs->ranks.at[rank].number[CS_RANK_CLOCK_OFFSET] = (int64_t)(latest - leaves[rank]);
    defs->length += earliest ? latest - earliest : 0;
    cs_defs_set(defs, CS_PROPERTY_NOTE,
                earliest ? "EZTrace's ranks have no common clock; they are aligned at their first "
                           "collective among all."
                         : "EZTrace's ranks have no common clock, and no collective among all "
                           "aligns them: lateness and waits are not reliable.");
    free(leaves);
}
