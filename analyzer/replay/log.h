/* Records that are written in one order and read back in the opposite one. They lie in a spool. */
#ifndef CS_LOG_H
#define CS_LOG_H

#include "formats/index/spool.h"

/* Start it as {.spool.folder = ...}. */
struct cs_log {
    struct cs_spool spool;

    /* private */
    uint64_t unread;      /* the size of the records that have not been read back */
    struct cs_buf window; /* the last bytes of those */
    int status;
    struct cs_error err;
};

/* Returns room for a record of up to `size` bytes. Pass the end of what was stored there to
 * cs_log_commit(). A failure shows in cs_log_previous(). */
uint8_t *cs_log_reserve(struct cs_log *log, size_t size);
void cs_log_commit(struct cs_log *log, uint8_t *end);

/* Sets `record` to the last one that has not been read, which is valid until the next call. Returns
 * 1, or 0 if there is none, or -1 on failure. Nothing may be written after the first call. */
int cs_log_previous(struct cs_log *log, struct cs_cursor *record, struct cs_error *err);

void cs_log_free(struct cs_log *log);

#endif
