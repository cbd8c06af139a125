#include "analyzer/collective/walk.h"

#include "analyzer/base/xalloc.h"

/* Each member's times lie elsewhere in memory, so they are prefetched: AHEAD members early, and
 * REACH bytes past where the step starts to read. */
enum { AHEAD = 16, REACH = 16 };

static void enter_segment(struct cs_member_reader *reader, const struct cs_segment *segment)
{
    *reader = (struct cs_member_reader){
        segment->times.at, segment->times.end, segment->first, 0, segment->descriptions, segment};
}

void cs_walk_start(struct cs_walk *walk, const struct cs_segment *segments, size_t count,
                   uint32_t members)
{
    cs_xalloc_check(CS_RESERVE(walk->members, members) && CS_RESERVE(walk->readers, members));
    walk->members.count = walk->readers.count = members;
    walk->end = segments + count;
    walk->next = UINT64_MAX;
    CS_EACH (reader, walk->readers)
        *reader = (struct cs_member_reader){.number = UINT64_MAX};
    for (const struct cs_segment *segment = walk->end; segment-- > segments;) {
        enter_segment(&walk->readers.at[segment->member], segment);
        walk->next = CS_MIN(walk->next, segment->first);
    }
}

/* Moves on to the member's next segment that is still ahead. */
static void leave_segment(const struct cs_walk *walk, struct cs_member_reader *reader)
{
    const struct cs_segment *next = reader->segment + 1;
    while (next < walk->end && next->member == reader->segment->member &&
           next->first < reader->number)
        next++;
    if (next < walk->end && next->member == reader->segment->member)
        enter_segment(reader, next);
    else
        reader->number = UINT64_MAX;
}

bool cs_walk_step(struct cs_walk *walk)
{
    const uint64_t number = walk->number = walk->next;
    if (number == UINT64_MAX)
        return false;
    uint64_t next = UINT64_MAX;
    struct cs_member *member = walk->members.at;
    struct cs_member_reader *const end = walk->readers.at + walk->readers.count;
    for (struct cs_member_reader *reader = walk->readers.at; reader < end; reader++, member++) {
        if (end - reader > AHEAD && reader[AHEAD].end - reader[AHEAD].at > REACH)
            __builtin_prefetch(reader[AHEAD].at + REACH);
        if ((member->present = reader->number == number)) {
            struct cs_cursor in = {reader->at, reader->end, false};
            member->times.entry = reader->entry;
            cs_times_get(&in, &member->times);
            member->times.description += reader->descriptions;
            reader->at = in.at;
            reader->entry = member->times.entry;
            reader->number = number + 1;
            if (CS_UNLIKELY(!cs_left(&in)))
                leave_segment(walk, reader);
        }
        next = CS_MIN(next, reader->number);
    }
    walk->next = next;
    return true;
}

void cs_walk_free(struct cs_walk *walk)
{
    free(walk->members.at);
    free(walk->readers.at);
    *walk = (struct cs_walk){0};
}
