#include "analyzer/collective/walk.h"

#include "analyzer/base/xalloc.h"

/* Each lane reads from a place of its own. Where a step will reach to is fetched some lanes early.
 */
enum { AHEAD = 16, REACH = 16 };

static void enter_segment(struct cs_lane *lane, const struct cs_segment *segment)
{
    *lane = (struct cs_lane){
        segment->times.at, segment->times.end, segment->first, 0, segment->descriptions, segment};
}

void cs_walk_start(struct cs_walk *walk, const struct cs_segment *segments, size_t count,
                   uint32_t members)
{
    cs_xalloc_check(CS_RESERVE(walk->members, members) && CS_RESERVE(walk->lanes, members));
    walk->members.count = walk->lanes.count = members;
    walk->end = segments + count;
    walk->next = UINT64_MAX;
    CS_EACH (lane, walk->lanes)
        *lane = (struct cs_lane){.number = UINT64_MAX};
    for (const struct cs_segment *segment = walk->end; segment-- > segments;) {
        enter_segment(&walk->lanes.at[segment->member], segment);
        walk->next = CS_MIN(walk->next, segment->first);
    }
}

/* Moves on to the member's next segment that is still ahead. */
static void leave_segment(const struct cs_walk *walk, struct cs_lane *lane)
{
    const struct cs_segment *next = lane->segment + 1;
    while (next < walk->end && next->member == lane->segment->member && next->first < lane->number)
        next++;
    if (next < walk->end && next->member == lane->segment->member)
        enter_segment(lane, next);
    else
        lane->number = UINT64_MAX;
}

bool cs_walk_step(struct cs_walk *walk)
{
    const uint64_t number = walk->number = walk->next;
    if (number == UINT64_MAX)
        return false;
    uint64_t next = UINT64_MAX;
    struct cs_member *member = walk->members.at;
    struct cs_lane *const end = walk->lanes.at + walk->lanes.count;
    for (struct cs_lane *lane = walk->lanes.at; lane < end; lane++, member++) {
        if (end - lane > AHEAD && lane[AHEAD].end - lane[AHEAD].at > REACH)
            __builtin_prefetch(lane[AHEAD].at + REACH);
        if ((member->present = lane->number == number)) {
            struct cs_cursor in = {lane->at, lane->end, false};
            member->times.entry = lane->entry;
            cs_times_get(&in, &member->times);
            member->times.description += lane->descriptions;
            lane->at = in.at;
            lane->entry = member->times.entry;
            lane->number = number + 1;
            if (CS_UNLIKELY(!cs_left(&in)))
                leave_segment(walk, lane);
        }
        next = CS_MIN(next, lane->number);
    }
    walk->next = next;
    return true;
}

void cs_walk_free(struct cs_walk *walk)
{
    free(walk->members.at);
    free(walk->lanes.at);
    *walk = (struct cs_walk){0};
}
