/* Steps through the calls of a page, reading every member's segments side by side. */
#ifndef CS_WALK_H
#define CS_WALK_H

#include "analyzer/collective/waits.h"

/* How far the walk has come in one member's segments. */
struct cs_member_reader {
    const uint8_t *at, *end; /* the times that its segment has left */
    uint64_t number;         /* of its next call; UINT64_MAX at the end */
    uint64_t entry;          /* of its last call in the segment, or 0 */
    uint32_t descriptions;   /* the segment's */
    const struct cs_segment *segment;
};

/* A zeroed one is ready for cs_walk_start(). */
struct cs_walk {
    uint64_t number; /* of the call that `members` hold */
    uint64_t next;   /* UINT64_MAX at the end */
    CS_ARRAY(struct cs_member) members;
    CS_ARRAY(struct cs_member_reader) readers;
    const struct cs_segment *end;
};

/* The segments are ordered by member, then by number, and must outlive the walk. */
void cs_walk_start(struct cs_walk *walk, const struct cs_segment *segments, size_t count,
                   uint32_t members);

/* Loads `present` and `times` of the next call into `members`. Returns false if there is none. */
bool cs_walk_step(struct cs_walk *walk);

void cs_walk_free(struct cs_walk *walk);

#endif
