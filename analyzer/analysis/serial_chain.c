#include "analyzer/analysis/serial_chain.h"

#include "analyzer/analysis/efficiency.h"
#include "analyzer/analysis/places.h"
#include "analyzer/base/xalloc.h"

enum { LEAST_RANKS = 3, PATH_PERCENT = 25, SERIALIZATION_PERCENT = 75 };

bool cs_serial_chain_has(const struct cs_serial_chain *chain, const struct cs_activity *activity)
{
    return !activity->in_call && (cs_same_place(activity->after, chain->work.after) ||
                                  cs_same_place(activity->before, chain->work.before));
}

/* The longest part of the critical path that lies between a receive and a send. */
static const struct cs_path_part *find_relay(const struct cs_index_head *head)
{
    CS_EACH (part, head->replay.path) {
        const uint32_t after = cs_place_op(&head->defs, part->activity.after),
                       before = cs_place_op(&head->defs, part->activity.before);
        if (!part->activity.in_call && cs_op_awaits_message(after) && !cs_op_sends_message(after) &&
            cs_op_sends_message(before))
            return part;
    }
    return NULL;
}

bool cs_serial_chain_find(const struct cs_index_head *head, struct cs_serial_chain *chain)
{
    const struct cs_replay_results *replay = &head->replay;
    const struct cs_path_part *relay = find_relay(head);
    if (!relay || !replay->totals.late_sender ||
        !(100 * cs_efficiency_of(replay).serialization <= SERIALIZATION_PERCENT))
        return false;
    *chain = (struct cs_serial_chain){.work = relay->activity};
    uint64_t longest = 0, parts = 0;
    CS_EACH (part, replay->path) {
        /* The path also touches ranks whose work hardly holds it up. */
        if (!cs_serial_chain_has(chain, &part->activity) || part->time < relay->time / 8)
            continue;
        cs_xalloc_check(cs_ranges_add(&chain->ranks, part->rank, part->rank));
        chain->time += part->time;
        longest = CS_MAX(longest, part->time);
        parts++;
    }
    cs_ranges_sort(&chain->ranks);
    /* If one rank has half of the time, that rank is the cause. */
    if (parts >= LEAST_RANKS && chain->time > 2 * longest &&
        100 * (double)chain->time >= PATH_PERCENT * (double)replay->totals.critical)
        return true;
    cs_ranges_free(&chain->ranks);
    return false;
}
