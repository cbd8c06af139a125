#include "formats/journal/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static const char magic[8] = "CSJOURNL";

#define WINDOW_BYTES (CS_WINDOW_WORDS * sizeof(uint64_t))
#define MAPPED_BYTES (CS_HEADER_BYTES + WINDOW_BYTES)

/* A block is a full window, followed by its check. */
static uint64_t block_offset(uint64_t block)
{
    return MAPPED_BYTES + block * (WINDOW_BYTES + sizeof(uint64_t));
}

/* Differs by block, so that a stale window is never taken for the next. */
static uint64_t first_check(uint64_t block)
{
    return cs_check_word(1, block << 1);
}

int cs_stream_create(struct cs_stream *stream, const char *path, struct cs_error *err)
{
    struct cs_shield shield;
    cs_shield_raise(&shield);
    *stream = (struct cs_stream){.fd = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666),
                                 .check = first_check(0)};
    /* With its blocks allocated, a full disk cannot turn a store into SIGBUS. */
    void *memory = MAP_FAILED;
    if (stream->fd >= 0 && (errno = posix_fallocate(stream->fd, 0, MAPPED_BYTES)) == 0) {
        memory = mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, stream->fd, 0);
        stream->mapped = memory != MAP_FAILED;
        if (!stream->mapped)
            memory = mmap(NULL, MAPPED_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                          -1, 0);
    }
    const int status = memory == MAP_FAILED ? cs_fail_errno(err, path) : 0;
    if (status == 0) {
        stream->header = memory;
        stream->window = (uint64_t *)memory + CS_HEADER_BYTES / sizeof(uint64_t);
        stream->header->version = CS_FORMAT_VERSION;
        stream->header->window_words = CS_WINDOW_WORDS;
        cs_stream_commit(stream);
        memcpy(stream->header->magic, magic, sizeof magic);
        cs_stream_sync(stream);
    } else if (stream->fd >= 0) {
        close(stream->fd);
        unlink(path);
    }
    cs_shield_lower(&shield);
    return status;
}

static bool save(struct cs_stream *stream, const void *bytes, size_t size, uint64_t offset)
{
    struct cs_shield shield;
    cs_shield_raise(&shield);
    const bool good = cs_write_at(stream->fd, bytes, size, offset);
    if (!good)
        cs_stream_fail(stream, errno);
    cs_shield_lower(&shield);
    return good;
}

void cs_stream_sync(struct cs_stream *stream)
{
    if (!stream->mapped)
        save(stream, stream->header, CS_HEADER_BYTES + stream->used * sizeof(uint64_t), 0);
}

void cs_stream_close(struct cs_stream *stream)
{
    if (!stream->header)
        return;
    cs_stream_sync(stream);
    munmap(stream->header, MAPPED_BYTES);
    close(stream->fd);
    stream->header = NULL;
}

void cs_stream_fail(struct cs_stream *stream, int error)
{
    stream->error = stream->error ? stream->error : error;
}

/* A kill between any two steps leaves a file that reads right. */
void cs_stream_spill(struct cs_stream *stream)
{
    const uint64_t offset = block_offset(stream->spills);
    if (stream->error || !save(stream, stream->window, WINDOW_BYTES, offset) ||
        !save(stream, &stream->check, sizeof stream->check, offset + WINDOW_BYTES))
        return;
    stream->used = 0;
    stream->check = first_check(++stream->spills);
    cs_stream_commit(stream);
    atomic_store(&stream->header->blocks, stream->spills);
    cs_stream_sync(stream);
}

void cs_stream_put_bytes(struct cs_stream *stream, const void *bytes, size_t size)
{
    uint64_t word;
    const uint8_t *at = bytes;
    for (; size >= sizeof word; size -= sizeof word, at += sizeof word) {
        memcpy(&word, at, sizeof word);
        cs_stream_put(stream, word);
    }
    if (size) {
        word = 0;
        memcpy(&word, at, size);
        cs_stream_put(stream, word);
    }
}

int cs_stream_open(struct cs_stream_reader *reader, const char *path, struct cs_error *err)
{
    *reader = (struct cs_stream_reader){.fd = open(path, O_RDONLY | O_CLOEXEC)};
    if (reader->fd < 0 && errno != ENOENT)
        return cs_fail_errno(err, path);
    const struct cs_stream_header *header = &reader->header;
    if (reader->fd < 0 || !cs_read_at(reader->fd, &reader->header, sizeof reader->header, 0) ||
        memcmp(header->magic, magic, sizeof magic) != 0) {
        reader->ended = reader->damaged = true;
        return 0;
    }
    if (header->version == CS_FORMAT_VERSION && header->window_words == CS_WINDOW_WORDS)
        return 0;
    cs_stream_reader_close(reader);
    return cs_fail(err,
                   "%s: the journal has format version %" PRIu32 ", another byte order, or a "
                   "damaged header; collscope %s reads version %d",
                   path, header->version, CS_VERSION, CS_FORMAT_VERSION);
}

void cs_stream_reader_close(struct cs_stream_reader *reader)
{
    if (reader->fd >= 0)
        close(reader->fd);
    free(reader->words.at);
    reader->fd = -1;
    reader->words.at = NULL;
}

static uint64_t check_of(const uint64_t *words, size_t count, uint64_t block)
{
    uint64_t check = first_check(block);
    for (size_t i = 0; i < count; i++)
        check = cs_check_word(check, words[i]);
    return check;
}

/* The window counts only if its check says that it follows the tail. A tail that is ahead of the
 * header already holds it: the writer died while spilling, or went on while the file was copied. */
static size_t read_window(struct cs_stream_reader *reader, uint64_t *to)
{
    const uint64_t state = reader->header.state;
    const uint32_t used = state & ((1U << CS_USED_BITS) - 1);
    reader->ended = true;
    if (used > CS_WINDOW_WORDS || !cs_read_at(reader->fd, to, used * sizeof *to, CS_HEADER_BYTES) ||
        cs_stream_state(check_of(to, used, reader->block), used) != state) {
        reader->damaged = reader->header.blocks >= reader->block;
        return 0;
    }
    const struct cs_entry *entry = &reader->header.entry;
    /* The check leaves out the operation's highest bits. */
    if (entry->check == cs_entry_check(entry) && entry->op <= UINT32_MAX)
        reader->entry = *entry;
    else
        reader->damaged = entry->ticks != 0;
    return used;
}

void cs_stream_mend_copy(void *start, size_t size)
{
    struct cs_entry entry;
    const size_t offset = offsetof(struct cs_stream_header, entry);
    if (size < offset + sizeof entry)
        return;
    memcpy(&entry, (char *)start + offset, sizeof entry);
    if (entry.check != cs_entry_check(&entry))
        memset((char *)start + offset, 0, sizeof entry);
}

bool cs_stream_fill(struct cs_stream_reader *reader, size_t count)
{
    size_t have = (size_t)(reader->end - reader->at);
    if (have)
        memmove(reader->words.at, reader->at, have * sizeof *reader->at);
    while (have < count && !reader->ended) {
        if (!CS_RESERVE(reader->words, have + CS_WINDOW_WORDS + 1)) {
            reader->ended = reader->starved = true;
            break;
        }
        uint64_t *to = reader->words.at + have;
        const bool whole =
            cs_read_at(reader->fd, to, WINDOW_BYTES + sizeof *to, block_offset(reader->block)) &&
            check_of(to, CS_WINDOW_WORDS, reader->block) == to[CS_WINDOW_WORDS];
        have += whole ? CS_WINDOW_WORDS : read_window(reader, to);
        reader->block += whole;
    }
    reader->at = reader->words.at;
    reader->end = have ? reader->at + have : reader->at;
    return have >= count;
}
