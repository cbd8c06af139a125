/* Scratch bytes that may outgrow memory: appended once, then read back in any order. */
#ifndef CS_SPOOL_H
#define CS_SPOOL_H

#include "formats/base/file.h"

/* Start it as {.folder = ...}. It creates a nameless file there only if it needs one. */
struct cs_spool {
    const char *folder;
    struct cs_buf tail; /* append here, then call cs_spool_settle() */
    uint64_t written;
    FILE *file;
    struct cs_buf window;
    uint64_t window_offset;
};

static inline uint64_t cs_spool_size(const struct cs_spool *spool)
{
    return spool->written + spool->tail.count;
}

/* Moves the tail to the file once it is large. */
int cs_spool_settle(struct cs_spool *spool, struct cs_error *err);

/* Copies `size` bytes from `offset`. They must all have been appended before. */
int cs_spool_read(struct cs_spool *spool, uint64_t offset, size_t size, void *to,
                  struct cs_error *err);

/* Returns the bytes without a copy, or NULL on failure. They are valid until the next call. It
 * reads ahead, so that neighbouring bytes are cheap. */
const uint8_t *cs_spool_view(struct cs_spool *spool, uint64_t offset, size_t size,
                             struct cs_error *err);

/* Overwrites bytes that were appended at one time. Returns false, with errno set, on failure. */
bool cs_spool_patch(struct cs_spool *spool, uint64_t offset, const void *bytes, size_t size);

void cs_spool_free(struct cs_spool *spool);

#endif
