/* The pieces that hold a location's descriptions: deflated, and then in Base64. */
#include "formats/base/base64.h"
#include "formats/otf2/layout.h"

#include <zlib.h>

/* Deflating counts that never repeat is slow and saves little, so a sample decides. */
static int level_for(const uint8_t *bytes, size_t size)
{
    enum { SAMPLE = 2048, WORTH = SAMPLE * 3 / 4 };
    uint8_t packed[WORTH];
    uLongf packed_size = sizeof packed;
    return size < (size_t)8 * SAMPLE ||
                   compress2(packed, &packed_size, bytes + size / 2, SAMPLE, Z_BEST_SPEED) == Z_OK
               ? Z_BEST_SPEED
               : Z_NO_COMPRESSION;
}

void cs_piece_put(struct cs_buf *text, const uint8_t *bytes, size_t size)
{
    uLongf packed_size = compressBound(size);
    uint8_t *packed = malloc(packed_size);
    if (packed && compress2(packed, &packed_size, bytes, size, level_for(bytes, size)) == Z_OK)
        cs_base64_put(text, packed, packed_size);
    else
        text->failed = true;
    free(packed);
}

bool cs_piece_get(const char *text, struct cs_buf *bytes)
{
    struct cs_buf packed = {0};
    uint8_t *to = cs_buf_room(bytes, CS_PIECE_BYTES);
    uLongf size = CS_PIECE_BYTES;
    const bool good = to && cs_base64_get(text, &packed) &&
                      uncompress(to, &size, packed.at, packed.count) == Z_OK;
    bytes->count += good ? size : 0;
    bytes->failed = bytes->failed || packed.failed;
    cs_buf_free(&packed);
    return good;
}
