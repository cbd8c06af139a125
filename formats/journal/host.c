#include "formats/journal/host.h"

#include "formats/base/hash.h"
#include "formats/base/text.h"
#include "formats/journal/mapping.h"

#include <fcntl.h>
#include <sys/statvfs.h>
#include <unistd.h>

struct cs_path cs_host_path(const char *journals, uint64_t run, uint64_t key)
{
    return cs_path("%s/%016" PRIx64 "-%016" PRIx64 CS_HOST_SUFFIX, journals, run, key);
}

/* The descriptor, checked to be ours; or -1 with errno set. */
static int descriptor_of(struct cs_host_journal *host)
{
    pthread_mutex_lock(&host->lock);
    const bool good = cs_descriptor_restore(&host->descriptor, host->path.text, O_RDWR);
    const int fd = good ? host->descriptor.fd : -1;
    pthread_mutex_unlock(&host->lock);
    return fd;
}

struct disk {
    uint64_t size, free;
};

/* Some file systems report no size; those count as endless. */
static struct disk disk_of(int fd)
{
    struct statvfs about;
    if (fstatvfs(fd, &about) < 0 || !about.f_blocks)
        return (struct disk){INT64_MAX, INT64_MAX};
    return (struct disk){about.f_blocks * about.f_frsize, about.f_bavail * about.f_frsize};
}

/* Half of what is free at the start, but on a large disk no more than a tenth of it. */
static uint64_t space_to_spare(struct disk disk)
{
    return CS_MIN(disk.free / 2, CS_MAX(disk.size / 10, (uint64_t)1 << 30));
}

static int save_header(struct cs_host_journal *host)
{
    return host->mapped ? 0 : cs_host_write(host, host->header, sizeof *host->header, 0);
}

static int open_file(struct cs_host_journal *host, const char *journals, uint64_t run)
{
    host->path = cs_host_path(journals, run, host->key);
    if (!cs_descriptor_open(&host->descriptor, host->path.text, O_RDWR | O_CREAT))
        return errno;
    const int error = cs_host_map(host, 0, CS_HEADER_BYTES, &host->error, (void **)&host->header);
    if (error)
        cs_descriptor_close(&host->descriptor);
    return error;
}

static struct flock lock_of(uint32_t rank, short type)
{
    return (struct flock){.l_type = type, .l_start = rank, .l_len = 1};
}

int cs_host_open(struct cs_host_journal *host, const char *journals, const struct cs_run *run,
                 uint64_t key, uint32_t rank, struct cs_error *err)
{
    *host = (struct cs_host_journal){
        .key = key, .mapped = true, .lock = PTHREAD_MUTEX_INITIALIZER, .rank = rank};
    int error = open_file(host, journals, run->id);
    if (error == ENODEV || error == EINVAL || error == ENOSYS || error == EOPNOTSUPP) {
        host->key = cs_hash_number(rank, key);
        host->mapped = false;
        error = open_file(host, journals, run->id);
    }
    if (!error) {
        struct cs_host_header *header = host->header;
        struct flock lock = lock_of(rank, F_RDLCK);
        /* A mapping keeps this lock even if the application closes the descriptor. */
        host->locked = fcntl(host->descriptor.fd, F_OFD_SETLK, &lock) == 0;
        atomic_compare_exchange_strong(&header->spared, &(uint64_t){0},
                                       space_to_spare(disk_of(host->descriptor.fd)));
        header->version = CS_FORMAT_VERSION;
        header->ranks = run->ranks;
        header->run = run->id;
        header->launch = run->launch;
        atomic_thread_fence(memory_order_release);
        memcpy(header->magic, CS_HOST_MAGIC, sizeof header->magic);
        error = host->error;
    }
    if (!error)
        return 0;
    cs_host_close(host);
    return cs_fail(err, "%s: %s", host->path.text, cs_host_strerror(error));
}

void cs_host_close(struct cs_host_journal *host)
{
    if (!host->header)
        return;
    cs_mapping_close(host->header);
    cs_host_disown(host);
}

void cs_host_disown(struct cs_host_journal *host)
{
    if (host->header)
        cs_descriptor_close(&host->descriptor);
    host->header = NULL;
}

bool cs_host_has_rank(struct cs_host_journal *host)
{
    const int fd = descriptor_of(host);
    const size_t count = host->mapped ? CS_MIN(host->header->members, CS_MAX_HOST_RANKS) : 1;
    struct cs_host_member *table = calloc(count + 1, sizeof *table);
    bool found = false;
    if (table && count && pread(fd, table, count * sizeof *table, CS_HEADER_BYTES) > 0)
        for (size_t i = 0; i < count; i++)
            found = found || (table[i].offset && table[i].rank == host->rank);
    free(table);
    return found;
}

bool cs_host_finish(struct cs_host_journal *host)
{
    const bool last = ++host->header->finished >= host->header->members;
    save_header(host);
    return last;
}

void cs_host_follow(struct cs_host_journal *host)
{
    host->path = cs_descriptor_path(&host->descriptor, host->path.text);
}

bool cs_host_sees_alive(struct cs_host_journal *host, uint64_t key, uint32_t rank)
{
    struct cs_descriptor other = CS_NO_DESCRIPTOR;
    if (key != host->key) {
        cs_host_follow(host);
        const struct cs_path journals = cs_path_folder(host->path.text);
        cs_descriptor_open(&other, cs_host_path(journals.text, host->header->run, key).text,
                           O_RDONLY);
    }
    struct flock lock = lock_of(rank, F_WRLCK);
    const int fd = key == host->key ? descriptor_of(host) : other.fd;
    const bool alive = fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
    cs_descriptor_close(&other);
    return alive;
}

/* Bytes that are free beyond the application's part. */
static uint64_t room_left(struct cs_host_journal *host)
{
    const uint64_t free = disk_of(descriptor_of(host)).free;
    return free - CS_MIN(free, host->header->spared);
}

bool cs_host_has_room(struct cs_host_journal *host, uint64_t bytes)
{
    return bytes <= room_left(host);
}

/* Asking a parallel file system for its free space is costly, so it is done rarely while there is
 * plenty: as long as all ranks together could not have used a quarter. */
static bool may_take(struct cs_host_journal *host, uint64_t size)
{
    enum { MOST_UNCHECKED = 64 << 20 };
    pthread_mutex_lock(&host->lock);
    const bool covered = size <= host->unchecked;
    host->unchecked -= covered ? size : 0;
    pthread_mutex_unlock(&host->lock);
    if (covered)
        return true;
    const uint64_t room = room_left(host);
    pthread_mutex_lock(&host->lock);
    host->unchecked = CS_MIN(room / 4 / CS_MAX(host->header->ranks, 1), MOST_UNCHECKED);
    pthread_mutex_unlock(&host->lock);
    return size <= room;
}

int cs_host_take(struct cs_host_journal *host, uint64_t size, uint64_t *offset)
{
    if (!may_take(host, size))
        return CS_DISK_IS_SPARED;
    *offset = CS_HEADER_BYTES + CS_HOST_TABLE_BYTES + atomic_fetch_add(&host->header->taken, size);
    /* A file that was truncated and has grown again has lost its header without a fault. */
    return memcmp(host->header->magic, CS_HOST_MAGIC, sizeof host->header->magic) ? EFAULT : 0;
}

int cs_host_map(struct cs_host_journal *host, uint64_t offset, size_t size, int *error,
                void **memory)
{
    const int fd = descriptor_of(host);
    const int failure = fd < 0 ? errno : posix_fallocate(fd, (off_t)offset, (off_t)size);
    if (failure)
        return failure;
    *memory = cs_mapping_open(host->mapped ? fd : -1, offset, size, error);
    return *memory ? 0 : errno;
}

int cs_host_write(struct cs_host_journal *host, const void *bytes, size_t size, uint64_t offset)
{
    const int fd = descriptor_of(host);
    return fd >= 0 && cs_write_at(fd, bytes, size, offset) ? 0 : errno;
}

int cs_host_enlist(struct cs_host_journal *host, uint64_t first_stream, uint32_t *row)
{
    const struct cs_host_member member = {
        host->rank, cs_host_member_check(host->rank, first_stream), first_stream};
    if ((*row = host->header->members++) >= CS_MAX_HOST_RANKS)
        return CS_HOST_IS_FULL;
    const int error =
        cs_host_write(host, &member, sizeof member, CS_HEADER_BYTES + *row * sizeof member);
    return error ? error : save_header(host);
}

const char *cs_host_strerror(int error)
{
    switch (error) {
    case CS_DISK_IS_SPARED:
        return "the disk is getting full, and the rest is left to the application";
    case CS_HOST_IS_FULL:
        return "more than 4096 ranks run on this host";
    case EFAULT:
        return "the file was truncated, or the file system refused a write to it";
    default:
        return strerror(error);
    }
}
