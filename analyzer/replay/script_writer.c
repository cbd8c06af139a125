#include "analyzer/replay/script_writer.h"

#include "analyzer/base/xalloc.h"

#include <errno.h>

struct cs_step_address cs_script_add_step(struct cs_script_writer *script, enum cs_step_kind kind,
                                          struct cs_step_key key)
{
    const struct cs_step_address address = {script, script->flushed + script->bytes.count};
    uint8_t *to = cs_xalloc(cs_buf_room(&script->bytes, 1 + sizeof key));
    *to = (uint8_t)kind;
    memcpy(to + 1, &key, sizeof key);
    script->bytes.count += 1 + sizeof key;
    return address;
}

void cs_script_patch_flushed(struct cs_step_address step, size_t skip, const void *bytes,
                             size_t size)
{
    struct cs_script_writer *script = step.script;
    size_t chunk = 0;
    for (size_t left = script->starts.count; left > 1; left -= left / 2)
        chunk += script->starts.at[chunk + left / 2] <= step.offset ? left / 2 : 0;
    const uint64_t offset =
        script->chunks.at[chunk].offset + step.offset - script->starts.at[chunk];
    if (!cs_spool_patch(script->spool, offset + skip, bytes, size))
        script->patch_errno = errno;
}

int cs_script_flush(struct cs_script_writer *script, struct cs_error *err)
{
    cs_xalloc_check(!script->bytes.failed);
    if (script->patch_errno) {
        errno = script->patch_errno;
        return cs_fail_errno(err, script->spool->folder);
    }
    if (!script->bytes.count)
        return 0;
    CS_ADD(script->chunks, (struct cs_chunk){cs_spool_size(script->spool), script->bytes.count});
    CS_ADD(script->starts, script->flushed);
    cs_put_bytes(&script->spool->tail, script->bytes.at, script->bytes.count);
    cs_xalloc_check(!script->spool->tail.failed);
    script->flushed += script->bytes.count;
    script->bytes.count = 0;
    return cs_spool_settle(script->spool, err);
}

void cs_script_writer_free(struct cs_script_writer *script)
{
    cs_buf_free(&script->bytes);
    free(script->chunks.at);
    free(script->starts.at);
}
