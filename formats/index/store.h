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

int cs_part_open(struct cs_part_writer *part, const char *folder, uint64_t generation,
                 uint32_t number, struct cs_error *err);

/* A failure shows when the draft is closed. */
struct cs_extent cs_part_add(struct cs_part_writer *part, const struct cs_buf *bytes);

/* Once the head is published or has failed: keeps the part, or with a negative `status` removes it.
 * A part that was never opened is fine. */
void cs_part_settle(const char *folder, uint64_t generation, uint32_t number, int status);

/* The name of the turn that is taken before an index is built; see cs_folder_take_turn(). */
#define CS_STORE_TURN "build"

/* False if the folder has something under the head's name that no build of an index put there. */
bool cs_store_may_replace(const char *folder);

/* Writes the head, and removes the parts of other generations that nobody has open. */
int cs_index_publish(const char *folder, const struct cs_index_head *head, struct cs_error *err);

struct cs_store {
    struct cs_path folder;
    struct cs_index_head head;
    bool damaged; /* a read has failed: the index must be built again */
    FILE *pin;    /* keeps this generation's parts from being removed */
    struct {
        uint64_t part; /* plus one */
        int fd;
    } files[8];
};

/* False, with the store empty, unless the folder has an intact head of this version and stamp. */
bool cs_store_open(struct cs_store *store, const char *folder, uint64_t stamp);
void cs_store_close(struct cs_store *store);

/* Replaces `bytes` with the extent's. */
int cs_store_read(struct cs_store *store, uint64_t part, struct cs_extent extent,
                  struct cs_buf *bytes, struct cs_error *err);

/* Replaces `bytes` with a piece of a part. No hash covers a piece: the caller must check it. */
int cs_store_peek(struct cs_store *store, uint64_t part, uint64_t offset, uint64_t size,
                  struct cs_buf *bytes, struct cs_error *err);

/* Marks the store damaged, on disk too where that can be written, and fails. */
int cs_store_fail(struct cs_store *store, struct cs_error *err);

#endif
