/* Tests the clocks against point-to-point messages, without matching them one by one. A channel is
 * the messages from one rank to a rank on another host, on one communicator. Whatever their tags,
 * its k-th receive cannot end before its k-th send has begun. Only a sample of each channel is
 * kept, which both ends choose by k alone. */
#ifndef CS_CHANNELS_H
#define CS_CHANNELS_H

#include "analyzer/collective/causality.h"
#include "formats/model/event.h"

/* One end of a channel. */
struct cs_channel {
    uint32_t comm, sender, receiver;
    enum cs_direction end;
    uint64_t count;       /* of all its messages */
    uint64_t last;        /* the time of the last sample */
    struct cs_buf deltas; /* from each sample's time to the next */
};

/* A zeroed one is empty. */
struct cs_channels {
    CS_ARRAY(struct cs_channel) open; /* those of the rank that is being read */
    struct cs_map by_peer;
    struct cs_buf closed;
};

/* Adds a mark of the rank's, if it is a message. */
void cs_channels_add(struct cs_channels *channels, const struct cs_defs *defs, uint32_t rank,
                     const struct cs_call_event *event, const struct cs_mark *mark);

/* Ends a rank. Its channels are dropped unless `whole` says that all its messages were added, in
 * the order of their times. */
void cs_channels_end_rank(struct cs_channels *channels, bool whole);

/* Collective. Brings the two ends of each channel together, and reports them to `causality`. */
int cs_channels_check(const struct cs_channels *channels, const struct cs_team *team,
                      struct cs_causality *causality, struct cs_error *err);

void cs_channels_free(struct cs_channels *channels);

#endif
