/* All that is known about one collective call: its facts, its matrix and each member's times. */
#ifndef CS_ANALYSIS_SHOW_H
#define CS_ANALYSIS_SHOW_H

#include "analyzer/analysis/clocks.h"
#include "analyzer/query/index.h"

enum cs_member_state { CS_MEMBER_NOT_RECORDED, CS_MEMBER_NEVER_RETURNED, CS_MEMBER_DONE };

/* One member's part in the call. Times are in ns, and ranks are world ranks. */
struct cs_shown_member {
    uint32_t member, rank;
    uint32_t site, waited_for; /* a site and a rank; either may be CS_NONE */
    enum cs_member_state state;
    bool entry_known, exit_known, bytes_known; /* the lateness is known with the entry */
    uint64_t entry, exit, lateness;
    uint64_t flags; /* the call's, with CS_NO_TIMES if this member's `totals` are unknown */
    struct cs_totals totals;
    uint64_t sent, received;
    double send_bandwidth, recv_bandwidth; /* bytes per second, or NaN if unknown */
};

struct cs_show {
    struct cs_page page; /* has this call alone */
    const struct cs_indexed_call *call;
    const struct cs_matrix_summary *facts;
    const struct cs_matrix *matrix;
    uint32_t site, root;                      /* a site and a member; either may be CS_NONE */
    bool complete;                            /* every member finished the call */
    CS_ARRAY(struct cs_shown_member) members; /* those that pass the filter on ranks, in order */
    const struct cs_filter *filter;
    struct cs_clocks clocks;
};

/* Loads the call that `id` names, such as world:alltoallv:7. The result is valid until the index is
 * asked for another matrix. The caller frees it with cs_show_free(), also after a failure. */
int cs_show_analyze(const struct cs_query *query, const char *id, struct cs_show *result,
                    struct cs_error *err);
void cs_show_free(struct cs_show *result);

/* Whether the member passes the filter, and the trace has its counts. */
bool cs_show_has_row(const struct cs_show *show, uint32_t member);

/* Replaces `blocks` with the member's arguments for one direction. Returns false if they are
 * unknown, or if the member does not pass the filter. */
bool cs_show_blocks(const struct cs_show *show, uint32_t member, enum cs_direction direction,
                    struct cs_blocks *blocks);

/* The world rank that one of the member's blocks goes to or comes from, or CS_NONE. */
uint32_t cs_show_block_peer(const struct cs_show *show, uint32_t member,
                            const struct cs_block *block);

/* Returns a copy of show->members, with the latest first. The caller frees it. */
struct cs_shown_member *cs_show_latest_members(const struct cs_show *show);

struct cs_shown_message {
    uint64_t bytes;
    uint32_t from, to; /* world ranks */
};

/* Fills `largest` with up to `most` non-empty messages of show->members, the largest first, and
 * returns their number. */
size_t cs_show_largest_messages(const struct cs_show *show, struct cs_shown_message *largest,
                                size_t most);

#endif
