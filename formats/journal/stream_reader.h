/* Reads a stream of either format version, as far as it is whole. */
#ifndef CS_STREAM_READER_H
#define CS_STREAM_READER_H

#include "formats/journal/stream.h"

struct cs_stream_reader {
    const uint64_t *at, *end;
    bool damaged;              /* words are missing at the end; known once they have run out */
    struct cs_open_call entry; /* likewise */
    bool starved;              /* they ran out because memory did */
    bool live; /* set this if the writer may still run, so that change is no damage */
    struct cs_stream_header header; /* zeroed if it was not there */

    /* private */
    CS_ARRAY(uint64_t) words;
    uint64_t offset, block, block_offset;
    int fd;
    bool ended;
};

/* Borrows `fd`, whose name is `path`. A stream reads as empty and damaged if `fd` is -1 or its
 * header is not there. It fails on another format version or byte order. */
int cs_stream_open(struct cs_stream_reader *reader, int fd, uint64_t offset, const char *path,
                   struct cs_error *err);
void cs_stream_reader_close(struct cs_stream_reader *reader);

bool cs_stream_fill(struct cs_stream_reader *reader, size_t count);

/* Makes `count` words readable at `at`; false if the stream ends before that. */
static inline bool cs_stream_need(struct cs_stream_reader *reader, size_t count)
{
    return CS_LIKELY((size_t)(reader->end - reader->at) >= count) || cs_stream_fill(reader, count);
}

/* Sets the error for a journal whose version field is `version`, and returns -1. */
int cs_fail_journal_version(struct cs_error *err, const char *path, uint32_t version);

#endif
