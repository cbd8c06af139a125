#include "formats/otf2/layout.h"

#include "formats/base/hash.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

const char *const cs_seal_names[2][2] = {{"collscope::def_size", "collscope::def_hash"},
                                         {"collscope::evt_size", "collscope::evt_hash"}};

const OTF2_CollectiveOp cs_otf2_ops[CS_OPS] = {
#define CS_COLLECTIVE(Name, name, otf2, ...)                                                       \
    OTF2_COLLECTIVE_OP_##otf2, OTF2_COLLECTIVE_OP_##otf2, OTF2_COLLECTIVE_OP_##otf2,
#define CS_CALL(...) OTF2_COLLECTIVE_OP_CREATE_HANDLE,
#include "formats/calls.def"
};

static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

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
    uint8_t *packed = calloc(packed_size + 2, 1);
    uint8_t *to = cs_buf_room(text, packed_size / 3 * 4 + 4);
    const int level = level_for(bytes, size);
    if (packed && to && compress2(packed, &packed_size, bytes, size, level) == Z_OK) {
        for (size_t i = 0; i < packed_size; i += 3) {
            const unsigned bits = (unsigned)(packed[i] << 16 | packed[i + 1] << 8 | packed[i + 2]);
#pragma GCC unroll 4
            for (unsigned k = 0; k < 4; k++)
                to[k] = (uint8_t)digits[bits >> (18 - 6 * k) & 63];
            to += 4;
        }
        const size_t padding = (3 - packed_size % 3) % 3;
        memset(to - padding, '=', padding);
        text->count = (size_t)(to - text->at);
    } else {
        text->failed = true;
    }
    free(packed);
}

bool cs_piece_get(const char *text, struct cs_buf *bytes)
{
    /* A stray character reads as 0, and zlib's checksum then refuses the piece. */
    uint8_t values[256] = {0};
    for (uint8_t i = 0; i < 64; i++)
        values[(uint8_t)digits[i]] = i;
    const size_t groups = strlen(text) / 4;
    uint8_t *packed = malloc(3 * groups + 1);
    uint8_t *to = cs_buf_room(bytes, CS_PIECE_BYTES);
    for (size_t i = 0; packed && i < groups; i++) {
        unsigned bits = 0;
#pragma GCC unroll 4
        for (size_t k = 0; k < 4; k++)
            bits = bits << 6 | values[(uint8_t)text[4 * i + k]];
#pragma GCC unroll 3
        for (size_t k = 0; k < 3; k++)
            packed[3 * i + k] = (uint8_t)(bits >> (16 - 8 * k));
    }
    uLongf size = CS_PIECE_BYTES;
    const bool good = packed && to && uncompress(to, &size, packed, 3 * groups) == Z_OK;
    bytes->count += good ? size : 0;
    bytes->failed = bytes->failed || !packed;
    free(packed);
    return good;
}

struct cs_path cs_location_path(const char *stem, uint64_t id, size_t file)
{
    return cs_path("%s/%" PRIu64 ".%s", stem, id, file ? "evt" : "def");
}

void cs_seal_add(struct cs_seal *seal, const void *bytes, size_t size)
{
    seal->hash = cs_hash(bytes, size, seal->hash);
    seal->size += size;
}

static bool hash_file(int fd, uint64_t size, struct cs_seal *seal)
{
    uint8_t *block = malloc(CS_MIN(size, CS_SEAL_STEP) + 1);
    bool good = block;
    while (good && seal->size < size) {
        const size_t step = CS_MIN(size - seal->size, CS_SEAL_STEP);
        if ((good = cs_read_at(fd, block, step, seal->size)))
            cs_seal_add(seal, block, step);
    }
    free(block);
    return good;
}

int cs_seal_file(const char *path, bool hashed, struct cs_seal *seal, struct cs_error *err)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat about = {0};
    bool good = fd >= 0 && fstat(fd, &about) == 0;
    const uint64_t size = (uint64_t)about.st_size, before = seal->size;
    /* The two end marks; an anchor has one more byte behind them. */
    const char *suffix = strrchr(path, '.');
    const size_t back = suffix && strcmp(suffix, ".otf2") == 0 ? 3 : 2;
    uint8_t end[2] = {0};
    good = good && (size < back || cs_read_at(fd, end, 2, size - back)) &&
           (!hashed || hash_file(fd, size, seal));
    int status = good ? 0 : cs_fail_errno(err, path);
    if (good && (end[0] != 2 || end[1] != 1 || size <= before))
        status = cs_fail(err, "%s: the file is cut short or damaged", path);
    if (fd >= 0)
        close(fd);
    seal->size = size;
    return status;
}

uint64_t cs_seal_archive(struct cs_seal definitions, const struct cs_defs *defs)
{
    /* A sum, because libotf2 does not promise the order of properties. */
    uint64_t seal = definitions.hash;
    CS_EACH (property, defs->properties)
        if (*property->value)
            seal += cs_hash_text(property->value, cs_hash_text(property->name, 0));
    return seal;
}

static char complaint[256];

static OTF2_ErrorCode remember(CS_UNUSED void *data, CS_UNUSED const char *file,
                               CS_UNUSED uint64_t line, CS_UNUSED const char *function,
                               OTF2_ErrorCode code, CS_UNUSED const char *format,
                               CS_UNUSED va_list list)
{
    if (!complaint[0] && code > OTF2_SUCCESS)
        snprintf(complaint, sizeof complaint, "%s (from libotf2)", OTF2_Error_GetDescription(code));
    return code;
}

void cs_otf2_hush(void)
{
    OTF2_Error_RegisterCallback(remember, NULL);
    complaint[0] = '\0';
}

const char *cs_otf2_complaint(void)
{
    return complaint[0]      ? complaint
           : errno == ENOMEM ? "out of memory"
                             : "libotf2 failed without a reason";
}
