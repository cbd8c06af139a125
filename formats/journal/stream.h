/* A stream of 64-bit words in a host's journal, which survives the death of its writer.
 *
 * A stream has a header, a window and a chain of blocks. Header and window are mapped, so a word is
 * safe as soon as it is stored. A full window is written as a block and then reused, which bounds
 * memory and takes no page faults. stream_reader.h reads streams back. */
#ifndef CS_STREAM_H
#define CS_STREAM_H

#include "formats/journal/host.h"

#define CS_STREAM_MAGIC "CSJOURNL"

/* What follows the words of a block. */
struct cs_block_end {
    uint64_t check;
    uint64_t next, previous; /* offsets of blocks; the next one may never get written */
    uint64_t unused;
};

/* The words in a window, chosen so that a block fills whole pages. */
enum {
    CS_END_WORDS = sizeof(struct cs_block_end) / sizeof(uint64_t),
    CS_THREAD_WINDOW = (1 << 15) - CS_END_WORDS,
    CS_PROCESS_WINDOW = (1 << 11) - CS_END_WORDS,
    CS_USED_BITS = 20,
};

/* The call that a thread is in. */
struct cs_open_call {
    uint64_t ticks; /* 0 when there is none */
    uint64_t comm_and_site, number, op;
    uint64_t check;
};

/* A part of the host's file that a stream overwrites in place. */
struct cs_stream_area {
    uint64_t offset, size;
};

struct cs_stream_header {
    char magic[8];
    uint32_t version, window_words;
    _Atomic uint64_t blocks; /* that have been written */
    _Atomic uint64_t state;  /* words used in the window, below the high bits of their check */
    struct cs_open_call entry;

    /* Version 1 ends here. These are offsets in the file, or 0. */
    uint64_t first_block, last_block;
    uint64_t next_stream; /* of the same process */

    /* The format keeps these places. They are zero, and readers pass over them. */
    uint64_t arguments[8];
    struct cs_stream_area rows, requests, totals;
};

struct cs_stream {
    uint64_t *window;
    struct cs_stream_header *header;
    uint64_t check;
    uint32_t used, capacity;
    int error; /* see cs_host_strerror(); nothing is added once it is set */
    uint64_t spills;
    uint64_t offset, next_block;
    struct cs_host_journal *host;
};

/* Creates a stream with a window of `capacity` words, as the successor of `previous` unless that is
 * NULL. The struct must not move until it is closed. */
int cs_stream_create(struct cs_stream *stream, struct cs_host_journal *host, uint32_t capacity,
                     struct cs_stream *previous, struct cs_error *err);

/* Saves the header and the window where the file is not mapped. */
void cs_stream_sync(struct cs_stream *stream);

/* Syncs and releases. Accepts a zeroed stream. */
void cs_stream_close(struct cs_stream *stream);

static inline uint64_t cs_check_word(uint64_t check, uint64_t word)
{
    check ^= word;
    return (check << 23 | check >> 41) * 0x9e3779b97f4a7c15U;
}

/* It differs by stream and block, so that no block or stale window is taken for another. */
static inline uint64_t cs_first_check(uint64_t stream_offset, uint64_t block)
{
    return cs_check_word(stream_offset << 20 | 1, block << 1);
}

static inline uint64_t cs_stream_state(uint64_t check, uint32_t used)
{
    return check >> CS_USED_BITS << CS_USED_BITS | used;
}

void cs_stream_spill(struct cs_stream *stream);

/* Ends the stream at its last commit, because the writer cannot go on. */
void cs_stream_fail(struct cs_stream *stream, int error);

/* Adds a word. It counts only once it is committed. */
static inline void cs_stream_put(struct cs_stream *stream, uint64_t word)
{
    if (CS_UNLIKELY(stream->used == stream->capacity)) {
        cs_stream_spill(stream);
        if (stream->error)
            return;
    }
    stream->window[stream->used++] = word;
    stream->check = cs_check_word(stream->check, word);
}

static inline void cs_stream_commit(struct cs_stream *stream)
{
    if (CS_LIKELY(!stream->error))
        atomic_store_explicit(&stream->header->state, cs_stream_state(stream->check, stream->used),
                              memory_order_release);
}

/* Adds bytes, padded to whole words. */
void cs_stream_put_bytes(struct cs_stream *stream, const void *bytes, size_t size);

static inline uint64_t cs_stream_bytes(const struct cs_stream *stream)
{
    return (stream->spills * stream->capacity + stream->used) * sizeof(uint64_t);
}

static inline uint64_t cs_open_call_check(const struct cs_open_call *entry)
{
    return cs_check_word(entry->ticks + entry->number, entry->comm_and_site + (entry->op << 20));
}

#endif
