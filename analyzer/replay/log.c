#include "analyzer/replay/log.h"

#include "analyzer/base/xalloc.h"

enum { WINDOW_BYTES = 1 << 16 };

/* A record is followed by its size. */
typedef uint32_t record_size;

uint8_t *cs_log_reserve(struct cs_log *log, size_t size)
{
    return cs_xalloc(cs_buf_room(&log->spool.tail, size + sizeof(record_size)));
}

void cs_log_commit(struct cs_log *log, uint8_t *end)
{
    struct cs_buf *tail = &log->spool.tail;
    const record_size size = (record_size)(end - (tail->at + tail->count));
    if (log->status < 0)
        return;
    memcpy(end, &size, sizeof size);
    tail->count += size + sizeof size;
    log->unread += size + sizeof size;
    log->status = cs_spool_settle(&log->spool, &log->err);
}

/* Takes `size` bytes off the end. Returns them, or NULL on failure. */
static inline const uint8_t *take(struct cs_log *log, size_t size, struct cs_error *err)
{
    if (CS_UNLIKELY(log->window.count < size)) {
        const size_t wanted = CS_MIN(CS_MAX(size, WINDOW_BYTES), log->unread);
        cs_xalloc_check(CS_RESERVE(log->window, wanted));
        if (cs_spool_read(&log->spool, log->unread - wanted, wanted, log->window.at, err) < 0)
            return NULL;
        log->window.count = wanted;
    }
    log->unread -= size;
    log->window.count -= size;
    return log->window.at + log->window.count;
}

int cs_log_previous(struct cs_log *log, struct cs_cursor *record, struct cs_error *err)
{
    if (log->status < 0) {
        *err = log->err;
        return -1;
    }
    if (!log->unread)
        return 0;
    record_size size;
    const uint8_t *bytes = take(log, sizeof size, err);
    if (!bytes)
        return -1;
    memcpy(&size, bytes, sizeof size);
    if (!(bytes = take(log, size, err)))
        return -1;
    *record = cs_cursor_over(bytes, size);
    return 1;
}

void cs_log_free(struct cs_log *log)
{
    cs_spool_free(&log->spool);
    cs_buf_free(&log->window);
}
