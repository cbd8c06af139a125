/* The files of an index: one part per process that built it, and a head that names them. The head
 * is replaced last and at once, so a reader sees a whole index or none. */
#ifndef CS_INDEX_STORE_H
#define CS_INDEX_STORE_H

#include "formats/base/file.h"
#include "formats/index/records.h"

struct cs_part_writer {
    struct cs_draft draft;
    uint64_t size;
};

struct cs_path cs_part_path(const char *folder, uint64_t generation, uint64_t number);

/* Starts the file of one part. The caller closes part->draft, and later calls cs_part_settle(). */
int cs_part_open(struct cs_part_writer *part, const char *folder, uint64_t generation,
                 uint32_t number, struct cs_error *err);

/* Appends the bytes, and returns where they are. A failure shows when the draft is closed. */
struct cs_extent cs_part_add(struct cs_part_writer *part, const struct cs_buf *bytes);

/* Call this once publishing the head has succeeded or failed. It keeps the part, or removes it if
 * `status` is negative. The part need not have been opened. */
void cs_part_settle(const char *folder, uint64_t generation, uint32_t number, int status);

/* The name of the lock that is taken before an index is built; see cs_folder_take_turn(). */
#define CS_STORE_TURN "build"

/* Returns false if the folder has something under the head's name that no build of an index put
 * there. */
bool cs_store_may_replace(const char *folder);

/* Writes the head, and removes the parts of other generations that nobody has open. */
int cs_index_publish(const char *folder, const struct cs_index_head *head, struct cs_error *err);

struct cs_store {
    struct cs_path folder;
    struct cs_index_head head;
    bool damaged; /* a read has failed: the index must be built again */
    FILE *pin;    /* holds a lock that keeps this generation's parts from being removed */
    struct {
        uint64_t part; /* plus one */
        int fd;
    } files[8];
};

/* Opens the index in the folder. Returns false, and leaves the store empty, unless it has an intact
 * head of this version and stamp. Closing an empty store does nothing. */
bool cs_store_open(struct cs_store *store, const char *folder, uint64_t stamp);
void cs_store_close(struct cs_store *store);

/* Replaces `bytes` with the extent's. If they are missing or changed, it calls cs_store_fail(). */
int cs_store_read(struct cs_store *store, uint64_t part, struct cs_extent extent,
                  struct cs_buf *bytes, struct cs_error *err);

/* Replaces `bytes` with a piece of a part. No hash covers a piece: the caller must check it. */
int cs_store_peek(struct cs_store *store, uint64_t part, uint64_t offset, uint64_t size,
                  struct cs_buf *bytes, struct cs_error *err);

/* Marks the store as damaged and returns -1. It also removes the first part, if it may, so that the
 * next cs_store_open() finds no index. If errno is ENOMEM, it reports only that. */
int cs_store_fail(struct cs_store *store, struct cs_error *err);

#endif
