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

/* Takes off *size what editors, repositories and archivers append, and libotf2 never reads. Leaves
 * *size alone and clears *whole if the end marks are missing. False if reading fails. */
static bool find_end(int fd, uint64_t *size, bool *whole)
{
    enum { MOST_FILLER = 4096, END_OF_FILE = 2, END_OF_BUFFER = 1 };
    static const char filler[] = " \t\r\n\x1a"; /* and its closing NUL */
    uint8_t tail[MOST_FILLER];
    const size_t length = CS_MIN(*size, sizeof tail);
    if (!cs_read_at(fd, tail, length, *size - length))
        return false;
    size_t end = length;
    while (end && memchr(filler, tail[end - 1], sizeof filler))
        end--;
    *whole = end >= 2 && tail[end - 2] == END_OF_FILE && tail[end - 1] == END_OF_BUFFER;
    *size -= *whole ? length - end : 0;
    return true;
}

int cs_seal_file(const char *path, bool hashed, struct cs_seal *seal, struct cs_error *err)
{
    const int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat about = {0};
    bool good = fd >= 0 && fstat(fd, &about) == 0, whole = false;
    const uint64_t before = seal->size;
    uint64_t size = (uint64_t)about.st_size;
    good = good && find_end(fd, &size, &whole) && (!hashed || hash_file(fd, size, seal));
    int status = good ? 0 : cs_fail_errno(err, path);
    if (good && (!whole || size <= before))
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
