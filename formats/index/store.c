#include "formats/index/store.h"

#include "formats/base/hash.h"
#include "formats/base/undo.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

/* Seeds the head's hash, so that an index of another layout or analysis counts as stale. */
#define LAYOUT "collscope index 6 of " CS_VERSION

struct cs_path cs_part_path(const char *folder, uint64_t generation, uint64_t number)
{
    return cs_path("%s/part-%016" PRIx64 "-%" PRIu64, folder, generation, number);
}

int cs_part_open(struct cs_part_writer *part, const char *folder, uint64_t generation,
                 uint32_t number, struct cs_error *err)
{
    const struct cs_path path = cs_part_path(folder, generation, number);
    part->size = 0;
    cs_undo_add(path.text, CS_UNDO_ENTRY);
    return cs_draft_open(&part->draft, path.text, err);
}

struct cs_extent cs_part_add(struct cs_part_writer *part, const struct cs_buf *bytes)
{
    const struct cs_extent extent = {part->size, bytes->count, cs_hash(bytes->at, bytes->count, 0)};
    if (bytes->count)
        fwrite(bytes->at, bytes->count, 1, part->draft.file);
    part->size += bytes->count;
    return extent;
}

void cs_part_settle(const char *folder, uint64_t generation, uint32_t number, int status)
{
    const struct cs_path path = cs_part_path(folder, generation, number);
    cs_undo_drop(path.text);
    if (status < 0)
        unlink(path.text);
}

/* Whether the name is exactly that of a part, or of a draft of one that its writer left behind. */
static bool is_part(const char *folder, const char *name, uint64_t *generation)
{
    if (strncmp(name, "part-", 5) != 0)
        return false;
    char *end;
    *generation = strtoull(name + 5, &end, 16);
    const uint64_t number = *end ? strtoull(end + 1, NULL, 10) : 0;
    const struct cs_path part = cs_part_path(folder, *generation, number),
                         path = cs_path("%s/%s", folder, name);
    const size_t length = strlen(part.text);
    const char *rest = path.text + length, *suffix = strrchr(name, '.');
    return strncmp(path.text, part.text, length) == 0 &&
           (!*rest || (*rest == '.' && suffix && strcmp(suffix, ".part") == 0));
}

/* A reader locks the first part of its generation. Such parts stay until a later build. */
static void remove_old_parts(const char *folder, uint64_t current)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        uint64_t generation;
        if (!is_part(folder, entry->d_name, &generation))
            continue;
        const struct cs_path first = cs_part_path(folder, generation, 0);
        if (generation == current || cs_is_locked(first.text) > 0)
            continue;
        unlink(first.text);
        unlinkat(dirfd(listing), entry->d_name, 0);
    }
    closedir(listing);
}

bool cs_store_may_replace(const char *folder)
{
    struct stat about;
    if (lstat(cs_path("%s/head", folder).text, &about) < 0)
        return true;
    return S_ISREG(about.st_mode) && cs_exists(cs_path("%s/" CS_STORE_TURN ".lock", folder).text);
}

int cs_index_publish(const char *folder, const struct cs_index_head *head, struct cs_error *err)
{
    struct cs_buf bytes = {0};
    cs_index_head_put(&bytes, head);
    const uint64_t hash = cs_hash(bytes.at, bytes.count, cs_hash_text(LAYOUT, 0));
    cs_put_bytes(&bytes, &hash, sizeof hash);
    const int status =
        bytes.failed ? cs_fail_memory(err)
                     : cs_write_file(cs_path("%s/head", folder).text, bytes.at, bytes.count, err);
    cs_buf_free(&bytes);
    if (status == 0)
        remove_old_parts(folder, head->generation);
    return status;
}

static bool read_head(struct cs_store *store)
{
    struct cs_buf bytes = {0};
    struct cs_error ignored;
    uint64_t hash;
    bool good = cs_read_file(cs_path("%s/head", store->folder.text).text, UINT32_MAX, &bytes,
                             &ignored) == 0 &&
                bytes.count > sizeof hash;
    if (good) {
        bytes.count -= sizeof hash;
        memcpy(&hash, bytes.at + bytes.count, sizeof hash);
        good = hash == cs_hash(bytes.at, bytes.count, cs_hash_text(LAYOUT, 0)) &&
               cs_index_head_get(cs_cursor_of(&bytes), &store->head);
    }
    cs_buf_free(&bytes);
    return good;
}

static bool pin(struct cs_store *store)
{
    const struct cs_path path = cs_part_path(store->folder.text, store->head.generation, 0);
    if (!(store->pin = fopen(path.text, "re")))
        return false;
    cs_lock(fileno(store->pin), F_RDLCK);
    return cs_exists(path.text);
}

bool cs_store_open(struct cs_store *store, const char *folder, uint64_t stamp)
{
    *store = (struct cs_store){.folder = cs_path("%s", folder)};
    const bool good = read_head(store) && store->head.stamp == stamp && pin(store);
    if (!good)
        cs_store_close(store);
    return good;
}

void cs_store_close(struct cs_store *store)
{
    for (size_t i = 0; i < CS_COUNT(store->files); i++)
        if (store->files[i].part)
            close(store->files[i].fd);
    if (store->pin)
        fclose(store->pin);
    cs_index_head_free(&store->head);
    *store = (struct cs_store){0};
}

int cs_store_fail(struct cs_store *store, struct cs_error *err)
{
    if (errno == ENOMEM)
        return cs_fail_memory(err);
    store->damaged = true;
    unlink(cs_part_path(store->folder.text, store->head.generation, 0).text);
    return cs_fail(err, "%s: the index is damaged or was just replaced; run the command again",
                   store->folder.text);
}

int cs_store_peek(struct cs_store *store, uint64_t part, uint64_t offset, uint64_t size,
                  struct cs_buf *bytes, struct cs_error *err)
{
    __typeof__(&*store->files) file = &store->files[part % CS_COUNT(store->files)];
    if (file->part != part + 1) {
        if (file->part)
            close(file->fd);
        file->fd = open(cs_part_path(store->folder.text, store->head.generation, part).text,
                        O_RDONLY | O_CLOEXEC);
        file->part = file->fd < 0 ? 0 : part + 1;
    }
    bytes->count = 0;
    if (!cs_buf_room(bytes, size))
        return cs_fail_memory(err);
    if (file->fd < 0 || !cs_read_at(file->fd, bytes->at, size, offset))
        return cs_store_fail(store, err);
    bytes->count = size;
    return 0;
}

int cs_store_read(struct cs_store *store, uint64_t part, struct cs_extent extent,
                  struct cs_buf *bytes, struct cs_error *err)
{
    if (cs_store_peek(store, part, extent.offset, extent.size, bytes, err) < 0)
        return -1;
    return cs_hash(bytes->at, extent.size, 0) == extent.hash ? 0 : cs_store_fail(store, err);
}
