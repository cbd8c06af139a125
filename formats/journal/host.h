/* The journal file of a host, as one of its processes writes to it. The processes share the mapped
 * header, and take space for their streams from it without a lock. doc/journal.md has the layout.
 */
#ifndef CS_JOURNAL_HOST_H
#define CS_JOURNAL_HOST_H

#include "formats/folder/journal_files.h"
#include "formats/runtime/descriptor.h"

#include <pthread.h>
#include <stdatomic.h>

#define CS_HOST_MAGIC "CSHOSTJL"

enum { CS_HEADER_BYTES = 4096, CS_MAX_HOST_RANKS = 4096 };

/* Zeros are a valid start, so no process has to be first: each stores the same constants. */
struct cs_host_header {
    char magic[8];
    uint32_t version, ranks;
    uint64_t run, launch;
    _Atomic uint64_t taken;    /* bytes of streams and blocks, behind the table */
    _Atomic uint64_t spared;   /* bytes of the disk that are left to the application */
    _Atomic uint32_t members;  /* rows of the table */
    _Atomic uint32_t finished; /* members that reached MPI_Finalize */
};

/* A row of the table that follows the header. */
struct cs_host_member {
    uint32_t rank, check;
    uint64_t offset; /* of the process's first stream */
};

enum { CS_HOST_TABLE_BYTES = CS_MAX_HOST_RANKS * sizeof(struct cs_host_member) };

static inline uint32_t cs_host_member_check(uint32_t rank, uint64_t offset)
{
    return (uint32_t)((offset + rank + 1) * 0x9e3779b97f4a7c15U >> 32);
}

/* The causes of failure that errno has no number for. */
enum { CS_DISK_IS_SPARED = -1, CS_HOST_IS_FULL = -2 };

struct cs_host_journal {
    struct cs_path path;
    struct cs_host_header *header;
    uint64_t key; /* in its name */
    bool mapped;  /* else the file is this process's alone, and is written by system calls */
    bool locked;  /* the file system took the lock that says that this process lives */
    int error;    /* of the header's mapping */

    /* private */
    pthread_mutex_t lock;
    struct cs_descriptor descriptor;
    uint64_t unchecked; /* bytes that may be taken before the free space is looked at again */
    uint32_t rank;
};

struct cs_path cs_host_path(const char *journals, uint64_t run, uint64_t key);

/* Opens or creates the file of the processes that have this `key`, which must share a page cache.
 * Where files cannot be mapped, the process gets a file of its own under another key. */
int cs_host_open(struct cs_host_journal *host, const char *journals, const struct cs_run *run,
                 uint64_t key, uint32_t rank, struct cs_error *err);

/* Releases the file and the lock. It accepts a journal that is zeroed or closed. */
void cs_host_close(struct cs_host_journal *host);

/* Closes only the descriptor, and takes no lock: for a forked child. */
void cs_host_disown(struct cs_host_journal *host);

/* Tells whether the table has this process's rank already, which an earlier launch must have put
 * there. */
bool cs_host_has_rank(struct cs_host_journal *host);

/* Counts this process as finished, and tells whether all members of the file are. */
bool cs_host_finish(struct cs_host_journal *host);

/* Finds where the file is now, since its folder may have been renamed. */
void cs_host_follow(struct cs_host_journal *host);

/* Tells whether the process with this rank and key in the same run holds its lock. */
bool cs_host_sees_alive(struct cs_host_journal *host, uint64_t key, uint32_t rank);

/* Tells whether `bytes` more can be written and still leave the application its part of the disk.
 */
bool cs_host_has_room(struct cs_host_journal *host, uint64_t bytes);

/* The functions below may be called by any thread. They return 0, an errno or a cause above. */

/* Takes `size` bytes of the file, which are a hole until they are written. */
int cs_host_take(struct cs_host_journal *host, uint64_t size, uint64_t *offset);

/* Allocates a part that was taken, and gives memory for it. A fault in that will set *error. */
int cs_host_map(struct cs_host_journal *host, uint64_t offset, size_t size, int *error,
                void **memory);

int cs_host_write(struct cs_host_journal *host, const void *bytes, size_t size, uint64_t offset);

/* Adds this process to the table, and gives its row. */
int cs_host_enlist(struct cs_host_journal *host, uint64_t first_stream, uint32_t *row);

/* Says in words what one of those results means. */
const char *cs_host_strerror(int error);

#endif
