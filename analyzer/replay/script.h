/* The layout of a script: one thread's calls, reduced to what the replay needs. Private to the
 * replay. Scripts are scratch data that one build writes and reads, so they are not validated.
 *
 * A call is the size of its steps in four bytes, the numbers of struct cs_script_call, and the
 * steps. A step is its kind in one byte, a key, and the numbers that are listed with the kind. */
#ifndef CS_SCRIPT_H
#define CS_SCRIPT_H

#include "formats/base/bytes.h"
#include "formats/model/ops.h"

/* A call has the steps of its entry first, and then those of its exit. */
enum cs_step_kind {
    CS_STEP_SEND,      /* comm, peer, bytes; no later step completes it */
    CS_STEP_OPEN_SEND, /* the same, but CS_STEP_SENT will follow */
    CS_STEP_POST,      /* of a receive */
    CS_STEP_JOIN,      /* a collective: its communicator, in four bytes; CS_NONE for all ranks */
    CS_STEP_JOIN_SOME, /* the same, where some member did not record the call */
    CS_FIRST_EXIT_STEP,
    CS_STEP_SENT = CS_FIRST_EXIT_STEP,
    CS_STEP_RECEIVED, /* comm, peer, bytes */
    CS_STEP_PROBED,
    CS_STEP_LEAVE, /* a collective: a blob from needs.h */
};

/* Names a message or a collective. It has a fixed size, because it is often filled in later. */
struct __attribute__((packed)) cs_step_key {
    uint64_t id;     /* the hash of the channel or series, plus the number; 0 for none */
    uint32_t number; /* within the channel or series */
};

enum cs_call_flag {
    CS_CALL_KIND = 7,       /* the mask of an enum cs_kind */
    CS_CALL_PAUSED = 8,     /* `pause` and `seam` are stored */
    CS_CALL_NO_WAIT = 16,   /* a polling loop that may or may not have been waiting */
    CS_CALL_FINALIZES = 32, /* the run ends with its entry */
};

struct cs_script_call {
    uint32_t stretch; /* before the call, among the activities of its rank */
    uint32_t flags;
    uint64_t gap, duration; /* the length of the stretch, and of the call */
    uint64_t pause, seam;   /* further time before the call */
    struct cs_cursor steps;
};

/* What the tallies of a rank count. Each is a hash in eight bytes, this kind, and a number. */
enum cs_tally_kind {
    CS_TALLY_SENDS,    /* of a channel */
    CS_TALLY_RECEIVES, /* of a channel */
    CS_TALLY_SERIES,   /* one more than the number of its last call */
};

/* A piece of a script in the spool. It holds whole calls. */
struct cs_chunk {
    uint64_t offset, size;
};

/* An activity of one rank. Ranks number theirs on their own. */
struct cs_rank_activity {
    uint64_t region, site; /* of the call, or of the one that the stretch comes before */
    /* For a stretch, the own times of its two calls, as activities; `after` is CS_NONE before a
     * thread's first call. Both are CS_NONE in a call's own time. */
    uint64_t after, before;
    uint64_t runs, shortest; /* of a stretch: their number, and the length of the shortest */
};

#endif
