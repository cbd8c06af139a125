/* The members' entries into one collective call, in a tree. The latest entry of a run of members
 * takes O(log members) to find, and that of all members O(1). */
#ifndef CS_JOINS_H
#define CS_JOINS_H

#include "analyzer/replay/post.h"
#include "formats/base/bytes.h"

/* A zeroed one is ready for cs_joins_start(). */
struct cs_joins {
    uint32_t size;
    uint32_t split; /* the size of an intercommunicator's first group; else 0 */

    /* private: node 1 is the root, and member m is node `size` + m */
    CS_ARRAY(struct cs_post) nodes;
    CS_ARRAY(bool) complete;
};

/* Forgets all entries, and keeps the memory. */
void cs_joins_start(struct cs_joins *joins, uint32_t size, uint32_t split);
void cs_joins_free(struct cs_joins *joins);

/* Adds the entry of post->member. Returns false, and changes nothing, if it has one already. */
bool cs_joins_add(struct cs_joins *joins, const struct cs_post *post, size_t lanes);

/* What one member's call needs. The caller sets the members up to `lanes`. */
struct cs_join_query {
    uint32_t member;
    uint64_t entry, exit; /* of the call that completes the collective */
    size_t lanes;

    struct cs_post latest; /* of the entries that count; all zero if none does */
    bool all;              /* it needs all members, not as a root, and they had all entered */
    /* These are about the sources that the call cannot have ended without. */
    uint32_t missing; /* one that has not entered yet, or CS_NONE */
    uint64_t beyond;  /* the latest entry after `exit`, or 0 */
};

/* Answers the query for the blob `needs`, as needs.h describes it. */
void cs_joins_query(const struct cs_joins *joins, struct cs_cursor needs,
                    struct cs_join_query *query);

#endif
