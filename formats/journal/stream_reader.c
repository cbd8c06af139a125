#include "formats/journal/stream_reader.h"

/* In version 1 a stream is a file. Its blocks follow the window, and end with only their check. */
enum { FIRST_VERSION_WINDOW = 1 << 15 };

static bool is_chained(const struct cs_stream_reader *reader)
{
    return reader->header.version > 1;
}

int cs_fail_journal_version(struct cs_error *err, const char *path, uint32_t version)
{
    return cs_fail(err,
                   "%s: the journal has format version %" PRIu32 ", another byte order, or a "
                   "damaged header; collscope %s reads versions up to %d",
                   path, version, CS_VERSION, CS_FORMAT_VERSION);
}

static bool read_header(struct cs_stream_reader *reader)
{
    struct cs_stream_header *header = &reader->header;
    if (reader->fd >= 0 && cs_read_at(reader->fd, header, sizeof *header, reader->offset) &&
        memcmp(header->magic, CS_STREAM_MAGIC, sizeof header->magic) == 0)
        return true;
    *header = (struct cs_stream_header){0};
    return false;
}

int cs_stream_open(struct cs_stream_reader *reader, int fd, uint64_t offset, const char *path,
                   struct cs_error *err)
{
    *reader = (struct cs_stream_reader){.fd = fd, .offset = offset};
    if (!read_header(reader)) {
        reader->ended = reader->damaged = true;
        return 0;
    }
    const uint32_t version = reader->header.version, words = reader->header.window_words;
    reader->block_offset = is_chained(reader) ? reader->header.first_block
                                              : CS_HEADER_BYTES + words * sizeof(uint64_t);
    const bool known = offset ? version == CS_FORMAT_VERSION &&
                                    (words == CS_THREAD_WINDOW || words == CS_PROCESS_WINDOW)
                              : version == 1 && words == FIRST_VERSION_WINDOW;
    return known ? 0 : cs_fail_journal_version(err, path, version);
}

void cs_stream_reader_close(struct cs_stream_reader *reader)
{
    free(reader->words.at);
    reader->words.at = NULL;
}

static uint64_t check_of(const struct cs_stream_reader *reader, const uint64_t *words, size_t count)
{
    uint64_t check = cs_first_check(reader->offset, reader->block);
    for (size_t i = 0; i < count; i++)
        check = cs_check_word(check, words[i]);
    return check;
}

static bool read_block(struct cs_stream_reader *reader, uint64_t *to)
{
    const size_t words = reader->header.window_words;
    const size_t size = (words + (is_chained(reader) ? CS_END_WORDS : 1)) * sizeof *to;
    struct cs_block_end end = {.next = reader->block_offset + size};
    if (!reader->block_offset || !cs_read_at(reader->fd, to, size, reader->block_offset))
        return false;
    memcpy(&end, to + words, size - words * sizeof *to);
    if (check_of(reader, to, words) != end.check)
        return false;
    reader->block++;
    reader->block_offset = end.next;
    return true;
}

/* The window counts only if its check says that it follows the blocks. Blocks that are ahead of the
 * header already hold it: the writer died while spilling, or went on while the file was read. */
static size_t read_window(struct cs_stream_reader *reader, uint64_t *to)
{
    const uint64_t state = reader->header.state;
    const uint32_t used = state & ((1U << CS_USED_BITS) - 1);
    reader->ended = true;
    if (used > reader->header.window_words ||
        !cs_read_at(reader->fd, to, used * sizeof *to, reader->offset + CS_HEADER_BYTES) ||
        cs_stream_state(check_of(reader, to, used), used) != state) {
        reader->damaged = reader->header.blocks >= reader->block;
        return 0;
    }
    const struct cs_open_call *entry = &reader->header.entry;
    /* The check leaves out the operation's highest bits. */
    if (entry->check == cs_open_call_check(entry) && entry->op <= UINT32_MAX)
        reader->entry = *entry;
    else
        reader->damaged = entry->ticks != 0 && !reader->live;
    return used;
}

/* A live writer may have spilled between our looks at the next block and at the window. */
static size_t read_more(struct cs_stream_reader *reader, uint64_t *to)
{
    if (read_block(reader, to))
        return reader->header.window_words;
    const size_t used = read_window(reader, to);
    if (!reader->damaged || !reader->live)
        return used;
    struct cs_stream_reader again = {.fd = reader->fd, .offset = reader->offset};
    if (!reader->block_offset && read_header(&again))
        reader->block_offset = again.header.first_block;
    reader->damaged = !read_block(reader, to);
    return reader->damaged ? 0 : reader->header.window_words;
}

bool cs_stream_fill(struct cs_stream_reader *reader, size_t count)
{
    size_t have = (size_t)(reader->end - reader->at);
    if (have)
        memmove(reader->words.at, reader->at, have * sizeof *reader->at);
    while (have < count && !reader->ended) {
        if (CS_RESERVE(reader->words, have + reader->header.window_words + CS_END_WORDS))
            have += read_more(reader, reader->words.at + have);
        else
            reader->ended = reader->starved = true;
    }
    reader->at = reader->words.at;
    reader->end = have ? reader->at + have : reader->at;
    return have >= count;
}
