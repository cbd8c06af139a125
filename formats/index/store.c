#include "formats/index/store.h"

#include "formats/base/hash.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

/* Seeds the head's hash, so that an index of another layout or analysis counts as stale. */
#define LAYOUT "collscope index 1 of " CS_VERSION

static struct cs_path part_path(const char *folder, uint64_t generation, uint64_t number)
{
    return cs_path("%s/part-%016" PRIx64 "-%" PRIu64, folder, generation, number);
}

int cs_part_open(struct cs_part_writer *part, const char *folder, uint64_t generation,
                 uint32_t number, struct cs_error *err)
{
    part->size = 0;
    return cs_draft_open(&part->draft, part_path(folder, generation, number).text, err);
}

struct cs_extent cs_part_add(struct cs_part_writer *part, const struct cs_buf *bytes)
{
    const struct cs_extent extent = {part->size, bytes->count, cs_hash(bytes->at, bytes->count, 0)};
    if (bytes->count)
        fwrite(bytes->at, bytes->count, 1, part->draft.file);
    part->size += bytes->count;
    return extent;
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
    const struct cs_path current = cs_path("part-%016" PRIx64, head->generation);
    DIR *listing = status == 0 ? opendir(folder) : NULL;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (strncmp(entry->d_name, "part-", 5) == 0 &&
            strncmp(entry->d_name, current.text, strlen(current.text)) != 0)
            unlinkat(dirfd(listing), entry->d_name, 0);
    if (listing)
        closedir(listing);
    return status;
}

bool cs_store_open(struct cs_store *store, const char *folder, uint64_t stamp)
{
    *store = (struct cs_store){.folder = cs_path("%s", folder)};
    struct cs_buf bytes = {0};
    struct cs_error ignored;
    uint64_t hash;
    bool good = cs_read_file(cs_path("%s/head", folder).text, UINT32_MAX, &bytes, &ignored) == 0 &&
                bytes.count > sizeof hash;
    if (good) {
        bytes.count -= sizeof hash;
        memcpy(&hash, bytes.at + bytes.count, sizeof hash);
        good = hash == cs_hash(bytes.at, bytes.count, cs_hash_text(LAYOUT, 0)) &&
               cs_index_head_get(cs_cursor_of(&bytes), &store->head) && store->head.stamp == stamp;
    }
    cs_buf_free(&bytes);
    if (!good)
        cs_store_close(store);
    return good;
}

void cs_store_close(struct cs_store *store)
{
    for (size_t i = 0; i < CS_COUNT(store->files); i++)
        if (store->files[i].part)
            close(store->files[i].fd);
    cs_index_head_free(&store->head);
    *store = (struct cs_store){0};
}

int cs_store_fail(struct cs_store *store, struct cs_error *err)
{
    store->damaged = true;
    return cs_fail(err, "%s: the index is damaged or was just replaced; run the command again",
                   store->folder.text);
}

int cs_store_read(struct cs_store *store, uint64_t part, struct cs_extent extent,
                  struct cs_buf *bytes, struct cs_error *err)
{
    __typeof__(&*store->files) file = &store->files[part % CS_COUNT(store->files)];
    if (file->part != part + 1) {
        if (file->part)
            close(file->fd);
        file->fd = open(part_path(store->folder.text, store->head.generation, part).text,
                        O_RDONLY | O_CLOEXEC);
        file->part = file->fd < 0 ? 0 : part + 1;
    }
    bytes->count = 0;
    if (!cs_buf_room(bytes, extent.size))
        return cs_fail_memory(err);
    if (file->fd < 0 || !cs_read_at(file->fd, bytes->at, extent.size, extent.offset) ||
        cs_hash(bytes->at, extent.size, 0) != extent.hash)
        return cs_store_fail(store, err);
    bytes->count = extent.size;
    return 0;
}
