/* The requests that are being followed, by handle. MPI libraries hand out one handle for all
 * requests that completed at once, so a handle has a queue. */
#ifndef CS_REQUEST_H
#define CS_REQUEST_H

#include "libtrace/checksum.h"

enum cs_request_kind {
    CS_REQUEST_COLLECTIVE,
    CS_REQUEST_SEND,
    CS_REQUEST_RECV,
    CS_REQUEST_IDUP,
    CS_REQUEST_MESSAGE, /* an MPI_Message */
    CS_REQUEST_TRANSFER,
    CS_REQUEST_FILE,
    CS_REQUEST_HANDLE, /* an MPI_Win or MPI_File; its `id` is its number in this process */
};

/* A description, and where one thread's journal has it. */
struct cs_described {
    struct cs_head head;
    uint32_t thread, era, slot;
};

/* Ranks of a window. */
struct cs_epoch_peers {
    int *at;
    size_t count, room;
};

struct cs_followed_request {
    struct cs_followed_request *next;
    uint8_t kind;
    bool persistent;
    bool active;    /* its start was recorded, and its end not yet */
    uint32_t owner; /* the thread that made it */
    uint64_t id;
    union {
        struct cs_collective {
            struct cs_described described;
            uint64_t number;
            struct cs_checked *checked;
            struct cs_counter counter; /* these three only if it is persistent */
            struct cs_digest digest;
            struct cs_buf bytes;
        } collective;
        struct cs_message {
            uint32_t comm;
            int peer, tag;
            uint64_t bytes;
            bool guessed;            /* the status will not tell: these are from the arguments */
            int partitions, unready; /* of a partitioned send */
        } message;
        struct cs_access {
            uint32_t handle;
            uint64_t bytes; /* asked for */
        } access;
        struct cs_opened {
            uint64_t syncs;                         /* its collective calls so far */
            struct cs_epoch_peers targets, origins; /* of MPI_Win_start and MPI_Win_post */
            uint64_t split_id, split_bytes; /* of the split collective that has begun, or 0 */
        } opened;
        struct cs_idup {
            struct cs_communicator *communicator;
            MPI_Comm handle;
        } idup;
    };
};

/* For the request or message that the call just made; NULL after a failure. The caller fills in its
 * part of the union, and only then follows it: from there on, any thread may take it. */
struct cs_followed_request *cs_request_create(const struct cs_call *c, enum cs_request_kind kind);
void cs_request_follow(const struct cs_call *c, struct cs_followed_request *request);

/* Follows it under a key of the caller's. After a failure it is recycled, and false is returned. */
bool cs_request_follow_as(struct cs_thread *thread, struct cs_followed_request *request,
                          uint64_t key);

static inline uint64_t cs_request_key(MPI_Request handle)
{
    return (uintptr_t)handle;
}

static inline uint64_t cs_message_key(MPI_Message handle)
{
    return (uintptr_t)handle ^ (uint64_t)1 << 62;
}

bool cs_request_exists(uint64_t key);

/* Returns the persistent request with this key, which stays in the table, or NULL. */
struct cs_followed_request *cs_request_find_persistent(uint64_t key);

/* The thread's oldest request with this key, or else anyone's; NULL if there is none. Unless it is
 * persistent and `keep_persistent`, it is taken out of the table, to be recycled. */
struct cs_followed_request *cs_request_take(struct cs_thread *thread, uint64_t key,
                                            bool keep_persistent);
void cs_request_recycle(struct cs_thread *thread, struct cs_followed_request *request);

/* Whether a recorded collective was started and never completed. */
bool cs_requests_dangle(void);

/* Each journals a mark for the call that is about to be recorded. */
void cs_collective_start(struct cs_thread *thread, struct cs_followed_request *request);
void cs_collective_complete(struct cs_thread *thread, struct cs_followed_request *request);
void cs_message_start(struct cs_thread *thread, struct cs_followed_request *request);

/* Without a status, a receive counts as cancelled. */
void cs_message_complete(struct cs_thread *thread, const struct cs_followed_request *request,
                         const MPI_Status *status);

/* Journals the end of a read or write. Without a status, all bytes count as moved. */
void cs_file_complete(struct cs_thread *thread, uint64_t id, struct cs_access access,
                      const MPI_Status *status);

/* Whether a collective with this number is to be recorded. */
static inline bool cs_number_is_wanted(uint64_t number)
{
    return !atomic_load_explicit(&cs_capture.paused, memory_order_relaxed) &&
           (CS_LIKELY(!cs_capture.settings.calls.count) ||
            cs_ranges_have(&cs_capture.settings.calls, number));
}

#endif
