/* Appends to the scripts of one rank, and fills in bytes that become known later. */
#ifndef CS_SCRIPT_WRITER_H
#define CS_SCRIPT_WRITER_H

#include "analyzer/replay/script.h"
#include "formats/index/spool.h"

/* Set `spool`, and zero the rest. */
struct cs_script_writer {
    struct cs_spool *spool;
    struct cs_buf bytes; /* of the chunk that is open */
    uint64_t flushed;    /* the size of the others */
    CS_ARRAY(struct cs_chunk) chunks;
    CS_ARRAY(uint64_t) starts; /* of the chunks within the script */
    int patch_errno;
};

/* Where a step lies. */
struct cs_step_address {
    struct cs_script_writer *script; /* NULL for no step */
    uint64_t offset;
};

/* Appends a step's kind and key. */
struct cs_step_address cs_script_add_step(struct cs_script_writer *script, enum cs_step_kind kind,
                                          struct cs_step_key key);

/* Overwrites a step from its byte `skip` on. A failure shows at the next cs_script_flush(). */
void cs_script_patch_flushed(struct cs_step_address step, size_t skip, const void *bytes,
                             size_t size);

static inline void cs_script_patch(struct cs_step_address step, size_t skip, const void *bytes,
                                   size_t size)
{
    if (step.script && step.offset >= step.script->flushed)
        memcpy(step.script->bytes.at + (step.offset - step.script->flushed) + skip, bytes, size);
    else if (step.script)
        cs_script_patch_flushed(step, skip, bytes, size);
}

/* Closes the open chunk. Call it only between two calls. */
int cs_script_flush(struct cs_script_writer *script, struct cs_error *err);

void cs_script_writer_free(struct cs_script_writer *script);

#endif
