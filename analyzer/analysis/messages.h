/* Point-to-point messages: who sent how much to whom, their sizes, and who waited for them. */
#ifndef CS_ANALYSIS_MESSAGES_H
#define CS_ANALYSIS_MESSAGES_H

#include "analyzer/query/messages.h"

struct cs_message_tally {
    struct cs_message_sums sums;
    uint64_t matched;
    uint64_t unmatched[2]; /* sends and receives without their other end */
};

static inline uint64_t cs_message_wait(const struct cs_message_sums *sums)
{
    return sums->waits[CS_SEND] + sums->waits[CS_RECV];
}

struct cs_message_pair {
    uint32_t from, to; /* world ranks */
    struct cs_message_tally tally;
};

/* One function at one site. Sizes count for the calls that started the send and posted the receive,
 * and waits for the call that waited. The arrays are by enum cs_direction. */
struct cs_message_site {
    struct cs_message_call call;
    uint64_t counts[2], bytes[2], waits[2];
    bool matched; /* it had a part in a message that has both ends */
};

struct cs_messages {
    bool recorded; /* if not, nothing is known of the run's messages */
    struct cs_message_tally all;
    CS_ARRAY(struct cs_message_pair) pairs; /* by falling wait, then by falling bytes */
    CS_ARRAY(struct cs_message_site) sites; /* the same */
    struct cs_message_sums bins[CS_BINS];   /* by cs_bin_of() */
    unsigned used_bins;                     /* All later bins are empty. */
};

/* Fills `result`. The caller frees it with cs_messages_free(), also after a failure. */
int cs_messages_analyze(const struct cs_query *query, struct cs_messages *result,
                        struct cs_error *err);
void cs_messages_free(struct cs_messages *result);

#endif
