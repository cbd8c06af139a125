/* The split of all the ranks' time, and the POP efficiencies. Filters do not change them. */
#ifndef CS_EFFICIENCY_H
#define CS_EFFICIENCY_H

#include "formats/index/causes.h"

struct cs_efficiency {
    bool known;                                        /* false if the trace has no true times */
    uint64_t time[CS_TIME_KINDS], wait[CS_TIME_KINDS]; /* ns, summed over ranks */
    uint32_t busiest; /* the first of the ranks that compute longest */
    /* From 0 to 1, or NAN where the divisor is 0. The first is the product of the others. */
    double parallel, load_balance, serialization, transfer;
};

/* Works them out from the `replay` of an index's head. */
struct cs_efficiency cs_efficiency_of(const struct cs_replay_results *replay);

#endif
