/* Finds a chain of messages that serialises the ranks: each receives, works, and only then sends.
 */
#ifndef CS_ANALYSIS_SERIAL_CHAIN_H
#define CS_ANALYSIS_SERIAL_CHAIN_H

#include "formats/base/ranges.h"
#include "formats/index/records.h"

struct cs_serial_chain {
    struct cs_activity work; /* the stretch from the receive to the send */
    uint64_t time;           /* the ns that the critical path spends in the chain's stretches */
    struct cs_ranges ranks;  /* that it runs through */
};

/* Returns whether the run has such a chain. If so, the caller frees chain->ranks. */
bool cs_serial_chain_find(const struct cs_index_head *head, struct cs_serial_chain *chain);

/* Whether the activity is one of the chain's. Its first rank does not receive, and its last does
 * not send, so one of the two calls is enough. */
bool cs_serial_chain_has(const struct cs_serial_chain *chain, const struct cs_activity *activity);

#endif
