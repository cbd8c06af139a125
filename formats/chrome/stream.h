/* One file, plain or gzip, that a whole team streams text into. Rank 0 writes it; the others send
 * it blocks, which they have compressed themselves. */
#ifndef CS_CHROME_STREAM_H
#define CS_CHROME_STREAM_H

#include "formats/base/file.h"
#include "formats/runtime/team.h"

struct cs_text_stream {
    struct cs_buf text; /* append whole items here, then call cs_text_stream_settle() */

    /* private */
    struct cs_team team;
    struct cs_draft draft;
    struct z_stream_s *deflater; /* NULL for a plain file */
    struct cs_buf packed, blocks;
    size_t block_size;
    uint64_t length, crc; /* of the text that is written */
    bool stopped;         /* by `fault`, which all ranks have */
    struct cs_error fault;
};

/* Collective. The file is gzip if its name ends in .gz. After a failure there is nothing to close.
 */
int cs_text_stream_open(struct cs_text_stream *stream, const struct cs_team *team, const char *path,
                        struct cs_error *err);

/* Hands the text over, in step with the other ranks: call no other collective until the stream is
 * closed. Rank 0's first block starts the file. Fails soon after any rank has failed. */
int cs_text_stream_flush(struct cs_text_stream *stream, struct cs_error *err);

static inline int cs_text_stream_settle(struct cs_text_stream *stream, struct cs_error *err)
{
    return stream->text.count < stream->block_size ? 0 : cs_text_stream_flush(stream, err);
}

/* Collective. Ends the file with `last`. It gets its name only if `status` is 0 on all. */
int cs_text_stream_close(struct cs_text_stream *stream, const char *last, int status,
                         struct cs_error *err);

#endif
