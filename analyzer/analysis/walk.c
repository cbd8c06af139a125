#include "analyzer/analysis/walk.h"

#include "analyzer/cli/need.h"

static void enter_segment(struct cs_lane *lane, const struct cs_segment *segment)
{
    *lane = (struct cs_lane){segment->times, segment->first, segment};
}

void cs_walk_start(struct cs_walk *walk, const struct cs_segment *segments, size_t count,
                   uint32_t members)
{
    cs_must(CS_RESERVE(walk->members, members) && CS_RESERVE(walk->lanes, members));
    walk->members.count = walk->lanes.count = members;
    walk->end = segments + count;
    walk->next = UINT64_MAX;
    CS_EACH (lane, walk->lanes)
        lane->number = UINT64_MAX;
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
    for (size_t i = 0; i < walk->lanes.count; i++) {
        struct cs_lane *lane = &walk->lanes.at[i];
        struct cs_member *member = &walk->members.at[i];
        if ((member->present = lane->number == number)) {
            struct cs_cursor in = lane->times;
            member->times.entry = number == lane->segment->first ? 0 : member->times.entry;
            cs_times_get(&in, &member->times);
            member->times.description += lane->segment->descriptions;
            lane->times.at = in.at;
            lane->number++;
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
