/* A thread's entry into a call, as the calls of other threads that need it get to see it. */
#ifndef CS_POST_H
#define CS_POST_H

#include "formats/base/common.h"

/* How many changed runs one sweep can replay. Each is a lane. */
enum { CS_LANES = 5 };

struct cs_post {
    uint64_t time;
    uint64_t call;     /* how many the thread had made before */
    uint64_t position; /* in the thread's history */
    uint32_t thread;
    uint32_t member;          /* in a collective; else 0 */
    uint64_t lanes[CS_LANES]; /* the time in each changed run */
};

/* Makes `latest` the later of the two, and of equal ones the higher member. Each of the first
 * `lanes` lanes gets the later time on its own. Returns whether `other` was the later one. */
static inline bool cs_post_merge(struct cs_post *latest, const struct cs_post *other, size_t lanes)
{
    for (size_t i = 0; i < lanes; i++)
        latest->lanes[i] = CS_MAX(latest->lanes[i], other->lanes[i]);
    if (other->time < latest->time ||
        (other->time == latest->time && other->member <= latest->member))
        return false;
    latest->time = other->time;
    latest->call = other->call;
    latest->position = other->position;
    latest->thread = other->thread;
    latest->member = other->member;
    return true;
}

#endif
