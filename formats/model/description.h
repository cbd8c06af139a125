/* A description says what one rank asked for in one call. Calls that ask for the same share one.
 * It has a head, and a body of two sides: the blocks sent and the blocks received. */
#ifndef CS_DESCRIPTION_H
#define CS_DESCRIPTION_H

#include "formats/model/column.h"
#include "formats/model/ops.h"

/* A root is a rank of the communicator (of the remote group, on an intercommunicator), or: */
enum { CS_ROOT_NONE = -1, CS_ROOT_SELF = -2, CS_ROOT_THIS_GROUP = -3 };

/* The peer of a block that goes to MPI_PROC_NULL, or into a reduction. */
enum { CS_NO_PEER = -1 };

/* No block is this large; the limit keeps sums over a row from overflowing. */
#define CS_MAX_BLOCK_BYTES ((uint64_t)1 << 48)

enum cs_head_flag {
    CS_IN_PLACE = 1,
    CS_NONCOMMUTATIVE = 2,
    CS_NO_COUNTS = 4, /* the body is empty because the counts are unknown */
    CS_NO_TIMES = 8,  /* imported: the call's times are made up, and must not be reported */
    CS_NO_ENTRY = 16, /* imported: its duration is true, but when the rank entered is unknown */
    CS_CHECKSUMMED = 32,
    CS_HEAD_FLAGS = 64,
    CS_UNPLACED = CS_NO_TIMES | CS_NO_ENTRY, /* with either, the call has no place in time */
};

/* What a description says apart from its counts. */
struct cs_head {
    uint16_t op, flags;
    uint32_t comm, site; /* or CS_NONE */
    uint32_t instance;   /* which persistent request of this operation and communicator */
    int32_t root;
    uint64_t sent, received; /* as in OTF2's collective records */
};

/* A head for a call that is no collective. */
static inline struct cs_head cs_head_plain(uint32_t op, uint32_t site)
{
    return (struct cs_head){(uint16_t)op, 0, CS_NONE, site, 0, CS_ROOT_NONE, 0, 0};
}

/* A series is the calls of one operation on one communicator; each persistent request has its own.
 * Its calls are numbered from 0, alike on all members. The key is unique below 2^24 instances. */
static inline uint64_t cs_series_key(uint32_t comm, uint32_t op, uint32_t instance)
{
    return (uint64_t)comm << 32 | (uint64_t)op << 24 | (instance & 0xffffff);
}

void cs_head_put(struct cs_buf *buf, const struct cs_head *head);

/* Fails the cursor on an unknown operation, or a reference past the given counts. */
void cs_head_get(struct cs_cursor *in, uint32_t comms, uint32_t sites, struct cs_head *head);

/* One side, to be written. Peers are ranks of the communicator, or of its remote group. */
struct cs_side {
    uint32_t blocks;
    struct cs_integers peers, sizes, counts;
    struct cs_integers displs; /* absent without an array */
    const uint64_t *checksums; /* one per block, or NULL */
};

/* Appends a body. */
void cs_body_put(struct cs_buf *buf, const struct cs_side *send, const struct cs_side *recv);

/* The bytes of all blocks that go somewhere; with `reduced`, of those without a peer too. */
uint64_t cs_side_bytes(const struct cs_side *side, bool reduced);

enum cs_direction { CS_SEND, CS_RECV };

/* One side of a body. An empty body has two empty sides. */
struct cs_cursor cs_body_side(struct cs_cursor body, enum cs_direction direction);

/* A side with everything in it. A zeroed one is empty. */
struct cs_block {
    int64_t peer, count, size, displ;
    uint64_t checksum;
};
struct cs_blocks {
    struct cs_block *at;
    size_t count, room;
    bool has_displs, has_checksums;
};

/* Replaces `blocks`. False if the side is malformed, or memory is out. */
bool cs_side_blocks(struct cs_cursor side, struct cs_blocks *blocks);

/* `bytes` to each of the peers from `first` to `first + count - 1`. */
struct cs_span {
    uint32_t first, count;
    uint64_t bytes;
};
struct cs_spans {
    struct cs_span *at;
    size_t count, room;
};

/* The one of these rising spans that has the peer, or NULL. */
static inline const struct cs_span *cs_span_find(const struct cs_span *spans, size_t count,
                                                 uint32_t peer)
{
    if (!spans)
        return NULL;
    for (; count > 1; count -= count / 2)
        spans += spans[count / 2].first <= peer ? count / 2 : 0;
    return count && peer - spans->first < spans->count ? spans : NULL;
}

struct cs_side_facts {
    uint64_t bytes;                 /* of all blocks, those without a peer included */
    uint64_t least_size, most_size; /* of the datatypes; UINT64_MAX and 0 without blocks */
    bool has_checksums;
};

/* Appends the side as a matrix row: rising spans, without zeros, repeated peers added up, equal
 * neighbours joined. Peers must be below `peers`, and `offset` is added to them. It takes time for
 * the runs, not for the blocks. False if the side is malformed, or memory is out. */
bool cs_side_spans(struct cs_cursor side, uint32_t peers, uint32_t offset, struct cs_spans *spans,
                   struct cs_side_facts *facts);

/* Appends a body's counts as "send 0 1 2 3; recv 4*1", in about `most` characters at most. */
void cs_body_print(struct cs_cursor body, size_t most, struct cs_buf *text);

#endif
