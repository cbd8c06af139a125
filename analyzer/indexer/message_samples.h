/* Tests the hosts' clocks against a sample of the point-to-point messages between hosts: no receive
 * can end before its send has begun. Ends are numbered by CS_MATCH_COMPLETED, and both ends of a
 * channel choose their samples by that number alone, so they choose the same ones. */
#ifndef CS_MESSAGE_SAMPLES_H
#define CS_MESSAGE_SAMPLES_H

#include "analyzer/collective/causality.h"
#include "analyzer/trace/match.h"

/* It must not move after cs_message_samples_start(). */
struct cs_message_samples {
    struct cs_matcher matcher;
    CS_ARRAY(struct cs_sampled_end) open; /* of the rank that is being read, by channel_index */
    struct cs_buf closed;                 /* those of earlier ranks, encoded */
};

void cs_message_samples_start(struct cs_message_samples *samples, const struct cs_defs *defs);

/* Takes the next event of the rank that is being read. */
static inline void cs_message_samples_add(struct cs_message_samples *samples, uint32_t rank,
                                          const struct cs_call_event *event)
{
    cs_matcher_add(&samples->matcher, rank, event, 0);
}

/* Ends a rank. Its samples are dropped unless `whole` says that all its messages were added, in
 * the order of their times. */
void cs_message_samples_end_rank(struct cs_message_samples *samples, bool whole);

/* Collective. Brings the two ends of each channel together, and reports their samples to
 * `causality`. It fails on all ranks alike. */
int cs_message_samples_check(const struct cs_message_samples *samples, const struct cs_team *team,
                             struct cs_causality *causality, struct cs_error *err);

/* Also accepts a zeroed one. */
void cs_message_samples_free(struct cs_message_samples *samples);

#endif
