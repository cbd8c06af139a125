/* A stream of 64-bit words in a file that survives the death of its writer.
 *
 * The file has a header, a window and a tail. Header and window are mapped, so a word is safe as
 * soon as it is stored. A full window is appended to the tail as a block and then reused, which
 * bounds memory and takes no page faults. */
#ifndef CS_STREAM_H
#define CS_STREAM_H

#include "formats/base/file.h"

#include <stdatomic.h>

enum { CS_WINDOW_WORDS = 1 << 15, CS_USED_BITS = 20, CS_HEADER_BYTES = 4096 };

/* The call that a thread is in. */
struct cs_entry {
    uint64_t ticks; /* 0 when there is none */
    uint64_t comm_and_site, number, op;
    uint64_t check;
};

struct cs_stream_header {
    char magic[8];
    uint32_t version, window_words;
    _Atomic uint64_t blocks; /* in the tail */
    _Atomic uint64_t state;  /* words used in the window, below the high bits of their check */
    struct cs_entry entry;
};

struct cs_stream {
    uint64_t *window;
    struct cs_stream_header *header;
    uint64_t check;
    uint32_t used;
    int fd;
    bool mapped; /* else the window is plain memory, which cs_stream_sync() saves */
    int error;   /* errno of the write that failed; nothing is added after that */
    uint64_t spills;
};

/* Creates the file, which must not exist. */
int cs_stream_create(struct cs_stream *stream, const char *path, struct cs_error *err);

void cs_stream_sync(struct cs_stream *stream);

/* Syncs and releases. Accepts a zeroed stream. */
void cs_stream_close(struct cs_stream *stream);

static inline uint64_t cs_check_word(uint64_t check, uint64_t word)
{
    check ^= word;
    return (check << 23 | check >> 41) * 0x9e3779b97f4a7c15U;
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
    if (CS_UNLIKELY(stream->used == CS_WINDOW_WORDS)) {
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

static inline uint64_t cs_entry_check(const struct cs_entry *entry)
{
    return cs_check_word(entry->ticks + entry->number, entry->comm_and_site + (entry->op << 20));
}

/* Takes the first bytes read from a live stream, and drops an entry that changed meanwhile. */
void cs_stream_mend_copy(void *start, size_t size);

struct cs_stream_reader {
    const uint64_t *at, *end;
    bool damaged;          /* words are missing at the end; known once they have run out */
    struct cs_entry entry; /* likewise */
    bool starved;          /* they ran out because memory did */

    /* private */
    CS_ARRAY(uint64_t) words;
    struct cs_stream_header header;
    uint64_t block;
    int fd;
    bool ended;
};

/* A missing file, or one that was cut before its header was whole, reads as empty and damaged.
 * Fails on another format version or byte order. */
int cs_stream_open(struct cs_stream_reader *reader, const char *path, struct cs_error *err);
void cs_stream_reader_close(struct cs_stream_reader *reader);

bool cs_stream_fill(struct cs_stream_reader *reader, size_t count);

/* Makes `count` words readable at `at`; false if the stream ends before that. */
static inline bool cs_stream_need(struct cs_stream_reader *reader, size_t count)
{
    return CS_LIKELY((size_t)(reader->end - reader->at) >= count) || cs_stream_fill(reader, count);
}

#endif
