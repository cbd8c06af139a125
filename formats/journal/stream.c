#include "formats/journal/stream.h"

#include "formats/journal/mapping.h"
#include "formats/runtime/guest.h"

static size_t block_bytes(const struct cs_stream *stream)
{
    return stream->capacity * sizeof(uint64_t) + sizeof(struct cs_block_end);
}

/* Only the link, since another thread may be writing to the stream. */
static int link_to(struct cs_stream *previous, uint64_t offset)
{
    previous->header->next_stream = offset;
    return previous->host->mapped
               ? 0
               : cs_host_write(previous->host, &offset, sizeof offset,
                               previous->offset + offsetof(struct cs_stream_header, next_stream));
}

int cs_stream_create(struct cs_stream *stream, struct cs_host_journal *host, uint32_t capacity,
                     struct cs_stream *previous, struct cs_error *err)
{
    *stream = (struct cs_stream){.capacity = capacity, .host = host};
    const size_t size = CS_HEADER_BYTES + block_bytes(stream);
    int error = cs_host_take(host, size, &stream->offset);
    if (!error)
        error = cs_host_map(host, stream->offset, size, &stream->error, (void **)&stream->header);
    if (!error) {
        stream->window = (uint64_t *)stream->header + CS_HEADER_BYTES / sizeof(uint64_t);
        stream->check = cs_first_check(stream->offset, 0);
        stream->header->version = CS_FORMAT_VERSION;
        stream->header->window_words = capacity;
        cs_stream_commit(stream);
        memcpy(stream->header->magic, CS_STREAM_MAGIC, sizeof stream->header->magic);
        cs_stream_sync(stream);
        error = stream->error || !previous ? stream->error : link_to(previous, stream->offset);
    }
    if (!error)
        return 0;
    cs_stream_close(stream);
    return cs_fail(err, "%s: %s", host->path.text, cs_host_strerror(error));
}

static void save_window(void *data)
{
    struct cs_stream *stream = data;
    cs_stream_fail(stream, cs_host_write(stream->host, stream->header,
                                         CS_HEADER_BYTES + stream->used * sizeof(uint64_t),
                                         stream->offset));
}

void cs_stream_sync(struct cs_stream *stream)
{
    if (!stream->host->mapped)
        cs_guest_run(save_window, stream);
}

void cs_stream_close(struct cs_stream *stream)
{
    if (!stream->header)
        return;
    cs_stream_sync(stream);
    cs_mapping_close(stream->header);
    stream->header = NULL;
}

void cs_stream_fail(struct cs_stream *stream, int error)
{
    stream->error = stream->error ? stream->error : error;
}

/* A block names its successor, whose place is therefore taken one spill ahead. */
static int write_block(struct cs_stream *stream)
{
    struct cs_stream_header *header = stream->header;
    const size_t size = block_bytes(stream);
    struct cs_block_end end = {.check = stream->check, .previous = header->last_block};
    int error = 0;
    if (!stream->spills) {
        error = cs_host_take(stream->host, size, &stream->next_block);
        header->first_block = error ? 0 : stream->next_block;
    }
    if (error || (error = cs_host_take(stream->host, size, &end.next)))
        return error;
    memcpy(stream->window + stream->capacity, &end, sizeof end);
    if (memcmp(header->magic, CS_STREAM_MAGIC, sizeof header->magic) != 0)
        return EFAULT;
    if ((error = cs_host_write(stream->host, stream->window, size, stream->next_block)))
        return error;
    header->last_block = stream->next_block;
    stream->next_block = end.next;
    return 0;
}

/* A kill between any two steps leaves a file that reads right. */
static void spill(void *data)
{
    struct cs_stream *stream = data;
    cs_stream_fail(stream, write_block(stream));
    if (stream->error)
        return;
    stream->used = 0;
    stream->check = cs_first_check(stream->offset, ++stream->spills);
    cs_stream_commit(stream);
    atomic_store(&stream->header->blocks, stream->spills);
    cs_stream_sync(stream);
}

void cs_stream_spill(struct cs_stream *stream)
{
    if (!stream->error)
        cs_guest_run(spill, stream);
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
