/* Blocks are deflated apart and laid end to end, so that a gzip file is one member, as all readers
 * expect (RFC 1952). */
#include "formats/chrome/stream.h"

#include <zlib.h>

/* Rank 0 holds one block of each rank at a time. */
enum { ROUND_BYTES = 16 << 20, LEAST_BLOCK = 16 << 10, MOST_BLOCK = 256 << 10 };

static void release(struct cs_text_stream *s)
{
    if (s->deflater)
        deflateEnd(s->deflater);
    free(s->deflater);
    cs_buf_free(&s->text);
    cs_buf_free(&s->packed);
    cs_buf_free(&s->blocks);
}

int cs_text_stream_open(struct cs_text_stream *s, const struct cs_team *team, const char *path,
                        struct cs_error *err)
{
    static const uint8_t gzip_header[] = {0x1f, 0x8b, Z_DEFLATED, 0, 0, 0, 0, 0, 0, 3};
    enum { MEMORY_LEVEL = 8 };
    const size_t share = ROUND_BYTES / team->size;
    *s = (struct cs_text_stream){.team = *team,
                                 .block_size = CS_MAX(CS_MIN(share, MOST_BLOCK), LEAST_BLOCK)};
    const char *suffix = strrchr(path, '.');
    int status = 0;
    if (suffix && strcmp(suffix, ".gz") == 0 &&
        (!(s->deflater = calloc(1, sizeof *s->deflater)) ||
         deflateInit2(s->deflater, Z_BEST_SPEED, Z_DEFLATED, -MAX_WBITS, MEMORY_LEVEL,
                      Z_DEFAULT_STRATEGY) != Z_OK))
        status = cs_fail_memory(err);
    if (cs_team_agree(team, status, err) < 0 ||
        cs_team_agree(team, team->rank ? 0 : cs_draft_open(&s->draft, path, err), err) < 0) {
        release(s);
        return -1;
    }
    if (s->deflater && team->rank == 0)
        fwrite(gzip_header, sizeof gzip_header, 1, s->draft.file);
    return 0;
}

/* The text as it goes into the file. */
static const struct cs_buf *pack(struct cs_text_stream *s, int ending)
{
    enum { FLUSH_BYTES = 64 }; /* deflateBound() leaves out the empty block of a flush */
    z_stream *z = s->deflater;
    if (!z)
        return &s->text;
    deflateReset(z);
    const size_t room = deflateBound(z, s->text.count) + FLUSH_BYTES;
    s->packed.count = 0;
    z->next_in = s->text.at;
    z->avail_in = (uInt)s->text.count;
    z->avail_out = (uInt)room;
    if (!(z->next_out = cs_buf_room(&s->packed, room)) || deflate(z, ending) < 0 || !z->avail_out)
        s->packed.failed = true;
    else
        s->packed.count = room - z->avail_out;
    return &s->packed;
}

static void add_block(struct cs_text_stream *s, int ending)
{
    if (s->text.count) {
        const struct cs_buf *bytes = pack(s, ending);
        cs_put(&s->blocks, s->text.count);
        cs_put(&s->blocks, s->deflater ? crc32_z(0, s->text.at, s->text.count) : 0);
        cs_put_blob(&s->blocks, bytes->at, bytes->count);
    }
    s->blocks.failed = s->blocks.failed || s->text.failed || s->packed.failed;
    s->text.count = 0;
}

static int write_blocks(struct cs_text_stream *s, struct cs_error *err)
{
    if (s->blocks.failed)
        return cs_fail_memory(err);
    for (struct cs_cursor in = cs_cursor_of(&s->blocks); cs_left(&in);) {
        const uint64_t length = cs_get(&in), crc = cs_get(&in);
        const struct cs_cursor bytes = cs_get_blob(&in);
        s->crc = s->deflater ? crc32_combine(s->crc, crc, (z_off_t)length) : 0;
        s->length += length;
        if (fwrite(bytes.at, 1, cs_left(&bytes), s->draft.file) != cs_left(&bytes))
            return cs_fail_errno(err, s->draft.path.text);
    }
    s->blocks.count = 0;
    return 0;
}

/* One step of the whole team. Returns whether any rank is still `busy`, or -1. */
static int take_turn(struct cs_text_stream *s, bool busy, int status, struct cs_error *err)
{
    if (s->stopped) {
        *err = s->fault;
        return -1;
    }
    uint64_t anyone_busy = busy;
    cs_team_fold(&s->team, CS_FOLD_MAX, &anyone_busy, 1);
    add_block(s, Z_SYNC_FLUSH);
    if (cs_team_gather(&s->team, &s->blocks, err) < 0)
        status = -1;
    if (cs_team_agree(&s->team, status || s->team.rank ? status : write_blocks(s, err), err) == 0)
        return (int)anyone_busy;
    s->stopped = true;
    s->fault = *err;
    return -1;
}

int cs_text_stream_flush(struct cs_text_stream *s, struct cs_error *err)
{
    return take_turn(s, true, 0, err) < 0 ? -1 : 0;
}

static int finish(struct cs_text_stream *s, const char *last, struct cs_error *err)
{
    cs_put_bytes(&s->text, last, strlen(last));
    add_block(s, Z_FINISH);
    const int status = write_blocks(s, err);
    const uint32_t trailer[] = {htole32((uint32_t)s->crc), htole32((uint32_t)s->length)};
    if (status == 0 && s->deflater)
        fwrite(trailer, sizeof trailer, 1, s->draft.file);
    return status;
}

int cs_text_stream_close(struct cs_text_stream *s, const char *last, int status,
                         struct cs_error *err)
{
    do
        status = take_turn(s, false, CS_MIN(status, 0), err);
    while (status > 0);
    if (s->team.rank == 0)
        status = cs_draft_close(&s->draft, status < 0 ? status : finish(s, last, err), err);
    release(s);
    return cs_team_agree(&s->team, status, err);
}
