/* What kind of MPI call stands at a place that the replay names. */
#ifndef CS_ANALYSIS_PLACES_H
#define CS_ANALYSIS_PLACES_H

#include "formats/index/records.h"

static inline bool cs_same_place(struct cs_place a, struct cs_place b)
{
    return a.region == b.region && a.site == b.site;
}

/* CS_OPS for a function that the table of operations lacks. */
static inline uint32_t cs_place_op(const struct cs_defs *defs, struct cs_place place)
{
    return place.region < defs->regions.count ? defs->regions.at[place.region].op : CS_OPS;
}

static inline bool cs_op_sends_message(uint32_t op)
{
    return op < CS_OPS && cs_ops[op].role == CS_ROLE_P2P && cs_ops[op].traits & CS_SENDS;
}

/* Whether a call of it can wait for a late sender. */
static inline bool cs_op_awaits_message(uint32_t op)
{
    if (op >= CS_OPS || cs_ops[op].traits & (CS_NONBLOCKING | CS_PERSISTENT))
        return false;
    return cs_ops[op].role == CS_ROLE_COMPLETE ||
           (cs_ops[op].role == CS_ROLE_P2P &&
            (cs_ops[op].traits & CS_RECEIVES || !cs_op_sends_message(op)));
}

#endif
