#include "formats/index/spool.h"

#include <fcntl.h>
#include <unistd.h>

enum { TAIL_BYTES = 1 << 20, WINDOW_BYTES = 1 << 14 };

int cs_spool_settle(struct cs_spool *spool, struct cs_error *err)
{
    if (spool->tail.failed)
        return cs_fail_memory(err);
    if (spool->tail.count < TAIL_BYTES)
        return 0;
    if (!spool->file) {
        struct cs_path path = cs_path("%s/scratch-XXXXXX", spool->folder);
        const int fd = mkostemp(path.text, O_CLOEXEC);
        if (fd < 0 || unlink(path.text) < 0 || !(spool->file = fdopen(fd, "r+")))
            return cs_fail_errno(err, spool->folder);
    }
    if (!cs_write_at(fileno(spool->file), spool->tail.at, spool->tail.count, spool->written))
        return cs_fail_errno(err, spool->folder);
    spool->written += spool->tail.count;
    spool->tail.count = 0;
    return 0;
}

int cs_spool_read(struct cs_spool *spool, uint64_t offset, size_t size, void *to,
                  struct cs_error *err)
{
    const size_t filed = offset < spool->written ? CS_MIN(size, spool->written - offset) : 0;
    if (filed && !cs_read_at(fileno(spool->file), to, filed, offset))
        return cs_fail_errno(err, spool->folder);
    if (filed < size)
        memcpy((char *)to + filed, spool->tail.at + (offset + filed - spool->written),
               size - filed);
    return 0;
}

const uint8_t *cs_spool_view(struct cs_spool *spool, uint64_t offset, size_t size,
                             struct cs_error *err)
{
    struct cs_buf *window = &spool->window;
    if (offset >= spool->written)
        return spool->tail.at + (offset - spool->written);
    if (offset < spool->window_offset || offset + size > spool->window_offset + window->count) {
        const size_t wanted = CS_MIN(CS_MAX(size, WINDOW_BYTES), cs_spool_size(spool) - offset);
        window->count = 0;
        if (!cs_buf_room(window, wanted) ? cs_fail_memory(err)
                                         : cs_spool_read(spool, offset, wanted, window->at, err))
            return NULL;
        window->count = wanted;
        spool->window_offset = offset;
    }
    return window->at + (offset - spool->window_offset);
}

bool cs_spool_patch(struct cs_spool *spool, uint64_t offset, const void *bytes, size_t size)
{
    spool->window.count = 0;
    if (offset < spool->written)
        return cs_write_at(fileno(spool->file), bytes, size, offset);
    memcpy(spool->tail.at + (offset - spool->written), bytes, size);
    return true;
}

void cs_spool_free(struct cs_spool *spool)
{
    if (spool->file)
        fclose(spool->file);
    cs_buf_free(&spool->tail);
    cs_buf_free(&spool->window);
    *spool = (struct cs_spool){0};
}
