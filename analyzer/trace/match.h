/* Matches the sends and receives of point-to-point messages.
 *
 * A channel is all messages from one rank to another with one communicator and tag. MPI does not
 * let them overtake each other, so a channel's k-th send goes to the k-th of the receives that get
 * one of its messages, in the order in which those were posted. Each rank can therefore number its
 * own ends without knowing any other rank: two ends with the same channel and number are one
 * message. Ranks can be read in any order, and by different processes.
 *
 * The numbers are right only if all of a channel's messages were recorded, and no send was
 * cancelled. Ends are numbered in the order of adding, also if they come from several threads. */
#ifndef CS_MATCH_H
#define CS_MATCH_H

#include "formats/model/defs.h"
#include "formats/model/event.h"

struct cs_channel {
    uint32_t comm;
    uint32_t sender, receiver; /* world ranks; a peer that is not known is CS_NONE */
    uint32_t tag;
};

/* A total order of channels, for sorting ends so that those of one channel come together. */
int cs_channel_compare(const struct cs_channel *a, const struct cs_channel *b);

/* A send or a receive, with its place in its channel. */
struct cs_message_end {
    struct cs_channel channel;
    uint64_t number; /* counts from 0 */
    enum cs_direction direction;
    uint32_t channel_index; /* counts the rank's channels from 0, each direction on its own */
    uint64_t bytes;
    uint64_t enter, leave; /* of the call that started the send, or that completed the receive */
    uint64_t label;        /* as it was given to cs_matcher_add() */
};

/* Returns a hash of the channel and the number, which is the same for both ends of a message. */
uint64_t cs_message_id(const struct cs_message_end *end);

enum cs_match_rule {
    /* MPI's rule, as described above. */
    CS_MATCH_POSTED,
    /* All tags count as tag 0, and receives are numbered as they complete. Two ends with one number
     * need not be one message, but the k-th receive still cannot end before the k-th send has
     * begun. That is enough to test clocks, and holds no receive back. */
    CS_MATCH_COMPLETED,
};

/* A receive is held back until all that were posted before it have completed, since any of them may
 * turn out to be of its channel. To bound the memory, one that stays open while this many more are
 * posted loses its place, and is numbered as if it had been posted when it completed. */
enum { CS_MOST_HELD_RECEIVES = 1 << 14 };

/* Set the members up to `data`, and zero the rest. It takes memory for each channel of one rank. */
struct cs_matcher {
    const struct cs_defs *defs;
    enum cs_match_rule rule;
    /* Optional. Returns whether a channel that is new to the rank is wanted. If so, it gets the
     * next channel_index. If not, its ends are dropped; it may be asked about again, and must then
     * be refused again. */
    bool (*accept)(void *data, const struct cs_channel *channel, enum cs_direction direction);
    /* Gets each end once, those of a channel by rising number. `end` is valid only in the call. */
    void (*handle)(void *data, const struct cs_message_end *end);
    void *data;

    /* private */
    uint32_t rank;
    CS_ARRAY(struct cs_channel_count) channels;
    struct cs_map channel_indexes;
    CS_ARRAY(struct cs_held_receive) held; /* in the order of posting, from `first_held` on */
    size_t first_held;
    uint64_t removed;              /* how many have been taken off the front of `held` */
    struct cs_map held_by_request; /* of open receives: the place in `held`, plus `removed` */
};

/* Takes the next event of `rank`, which stays the same until cs_matcher_end_rank(). The event's
 * sends are handled at once, and so are its receives under CS_MATCH_COMPLETED. */
void cs_matcher_add(struct cs_matcher *matcher, uint32_t rank, const struct cs_call_event *event,
                    uint64_t label);

/* Handles the receives whose numbers have become certain. Call it after each event. */
void cs_matcher_flush(struct cs_matcher *matcher);

/* Handles all completed receives that are still held, and makes ready for another rank. */
void cs_matcher_end_rank(struct cs_matcher *matcher);

/* Releases the memory, and handles nothing more. */
void cs_matcher_free(struct cs_matcher *matcher);

#endif
