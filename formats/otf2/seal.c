/* The sizes and hashes by which a reader knows that an archive's files are whole. */
#include "formats/base/hash.h"
#include "formats/otf2/layout.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

const char *const cs_seal_names[2][2] = {{"collscope::def_size", "collscope::def_hash"},
                                         {"collscope::evt_size", "collscope::evt_hash"}};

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
