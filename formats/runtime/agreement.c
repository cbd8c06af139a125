#include "formats/runtime/agreement.h"

#include "formats/base/clock.h"
#include "formats/base/hash.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define READY_SUFFIX ".ready"
#define VERDICT_NAME "verdict"

enum { MICROSECOND = 1000, MILLISECOND = 1000000, KEY_DIGITS = 16 };

static struct cs_path host_name(const struct cs_agreement *a)
{
    return cs_path("%016" PRIx64, a->key);
}

/* The name holds the sum of the host's entries, so that one listing counts the whole job. */
static struct cs_path ready_name(const struct cs_agreement *a, uint64_t sum)
{
    return cs_path("%s-%016" PRIx64 READY_SUFFIX, host_name(a).text, sum);
}

static bool link_in(const struct cs_agreement *a, const char *name, const char *new_name)
{
    return linkat(a->folder.fd, name, a->folder.fd, new_name, 0) == 0;
}

/* Returns whether the name is gone. */
static bool unlink_in(const struct cs_agreement *a, const char *name)
{
    return unlinkat(a->folder.fd, name, 0) == 0 || errno == ENOENT;
}

/* NULL on failure. */
static DIR *list(const struct cs_agreement *a)
{
    const int fd = openat(a->folder.fd, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *listing = fd < 0 ? NULL : fdopendir(fd);
    if (fd >= 0 && !listing)
        close(fd);
    return listing;
}

/* Sums of these are equal only for equal sets of ranks. */
static uint64_t entry_of(uint32_t rank)
{
    return cs_hash_number(rank, 1);
}

static enum cs_verdict verdict_of(off_t size)
{
    const off_t rest = size % (off_t)sizeof(uint64_t);
    return rest == 0 ? CS_UNDECIDED : rest == CS_ALL_PRESENT ? CS_ALL_PRESENT : CS_SOME_MISSING;
}

/* Passes a verdict on to the host's ranks. One that is there already stands: the folder's may have
 * been withdrawn and published anew since. */
static enum cs_verdict tell_host(struct cs_agreement *a, enum cs_verdict verdict)
{
    const enum cs_verdict told = verdict_of(lseek(a->file.fd, 0, SEEK_END));
    if (told)
        return told;
    CS_UNUSED const int status = ftruncate(a->file.fd, verdict); /* else they read it themselves */
    return verdict;
}

/* Links the host's file under its present sum. That also proves that links work on this host. */
static bool make_ready(struct cs_agreement *a, size_t entries)
{
    uint64_t *all = calloc(entries, sizeof *all), sum = 0;
    bool good = all && cs_read_at(a->file.fd, all, entries * sizeof *all, 0);
    for (size_t i = 0; good && i < entries; i++)
        sum += all[i];
    free(all);
    if (good && a->ready)
        unlink_in(a, ready_name(a, a->ready_sum).text);
    good = good && (link_in(a, host_name(a).text, ready_name(a, sum).text) || errno == EEXIST);
    a->ready_sum = good ? sum : a->ready_sum;
    a->ready = a->ready || good;
    return good;
}

static bool is_ready_name(const char *name)
{
    return strlen(name) == 2 * KEY_DIGITS + 1 + strlen(READY_SUFFIX) &&
           strcmp(name + 2 * KEY_DIGITS + 1, READY_SUFFIX) == 0;
}

static uint64_t sum_of_ready(DIR *listing)
{
    uint64_t sum = 0;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        if (is_ready_name(entry->d_name))
            sum += strtoull(entry->d_name + KEY_DIGITS + 1, NULL, 16);
    return sum;
}

/* Asking anew about the folder makes NFS drop the names that it has cached. */
static enum cs_verdict read_verdict(const struct cs_agreement *a)
{
    struct statx about;
    statx(a->folder.fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_MTIME, &about);
    if (statx(a->folder.fd, VERDICT_NAME, AT_STATX_FORCE_SYNC, STATX_SIZE, &about) < 0)
        return CS_UNDECIDED;
    return verdict_of((off_t)about.stx_size) == CS_ALL_PRESENT ? CS_ALL_PRESENT : CS_SOME_MISSING;
}

/* No launch can find "all present" before this rank has announced itself, and the living hosts put
 * their links back. */
static bool remove_stale(const struct cs_agreement *a)
{
    if (read_verdict(a) == CS_ALL_PRESENT && !unlink_in(a, VERDICT_NAME))
        return false;
    DIR *listing = a->rank == 0 ? list(a) : NULL;
    bool clean = listing || a->rank != 0;
    for (const struct dirent *entry; listing && (entry = readdir(listing));)
        clean = (!is_ready_name(entry->d_name) || unlink_in(a, entry->d_name)) && clean;
    if (listing)
        closedir(listing);
    return clean;
}

void cs_agreement_announce(struct cs_agreement *a, const char *folder, uint64_t key, uint32_t rank,
                           bool reused)
{
    *a = (struct cs_agreement){
        .file = CS_NO_DESCRIPTOR, .path = cs_path("%s", folder), .key = key, .rank = rank};
    const uint64_t entry = entry_of(rank);
    struct cs_error ignored;
    const bool there = cs_descriptor_open(&a->folder, folder, O_PATH | O_DIRECTORY) ||
                       (errno == ENOENT && cs_make_folder(folder, &ignored) == 0 &&
                        cs_descriptor_open(&a->folder, folder, O_PATH | O_DIRECTORY));
    if (!there || (reused && !remove_stale(a)) ||
        !cs_descriptor_open(&a->file, cs_path("%s/%s", folder, host_name(a).text).text,
                            O_RDWR | O_CREAT | O_APPEND))
        return;
    if (write(a->file.fd, &entry, sizeof entry) == sizeof entry)
        a->first = lseek(a->file.fd, 0, SEEK_CUR) == sizeof entry;
    else
        cs_descriptor_close(&a->file);
}

static bool link_all_present(const struct cs_agreement *a)
{
    const struct cs_path offer = cs_path("%s-%" PRIu32 ".offer", host_name(a).text, a->rank);
    const int fd = openat(a->folder.fd, offer.text, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0)
        return false;
    const bool sized = ftruncate(fd, CS_ALL_PRESENT) == 0;
    const bool linked = close(fd) == 0 && sized && link_in(a, offer.text, VERDICT_NAME);
    unlink_in(a, offer.text);
    return linked;
}

/* Of several links only the first succeeds, and the server decides that even where this host has
 * cached that the name is missing. The host's own file serves for "some missing", so that saying so
 * takes no descriptor, no space and no quota. */
static enum cs_verdict publish(struct cs_agreement *a, bool all)
{
    if (all && (a->published = link_all_present(a)))
        return CS_ALL_PRESENT;
    a->published = link_in(a, host_name(a).text, VERDICT_NAME);
    return a->published ? CS_SOME_MISSING : read_verdict(a);
}

/* Some file systems go on caching that a name is missing, although their listing has it. */
static bool lists_verdict(const struct cs_agreement *a)
{
    DIR *listing = list(a);
    bool listed = false;
    for (const struct dirent *entry; listing && !listed && (entry = readdir(listing));)
        listed = strcmp(entry->d_name, VERDICT_NAME) == 0;
    if (listing)
        closedir(listing);
    return listed;
}

/* Only rank 0 counts, since only it knows that the links are of this launch. */
static enum cs_verdict look(struct cs_agreement *a, uint32_t ranks, uint64_t *expected)
{
    const enum cs_verdict verdict = read_verdict(a);
    bool all = false;
    if (!verdict && a->rank == 0) {
        for (uint32_t rank = *expected ? ranks : 0; rank < ranks; rank++)
            *expected += entry_of(rank);
        DIR *listing = list(a);
        all = sum_of_ready(listing) == *expected;
        a->late = a->late || all || !listing; /* there is nothing more to wait for */
        if (listing)
            closedir(listing);
    }
    if (!verdict && a->ready &&
        !a->late) /* a slow rank 0 may have taken the link for a stale one */
        link_in(a, host_name(a).text, ready_name(a, a->ready_sum).text);
    return !verdict && a->late ? publish(a, all) : verdict;
}

static enum cs_verdict await_verdict(struct cs_agreement *a, const struct cs_waiting *waiting)
{
    /* A rank that for this long can neither publish nor read a verdict has lost the folder. */
    const uint64_t hopeless = 5 * (uint64_t)CS_SECOND, start = cs_now_ns();
    uint64_t expected = 0, next_look = 0, next_listing = 50 * (uint64_t)MILLISECOND, late_since = 0;
    for (size_t linked = 0;;) {
        const off_t size = lseek(a->file.fd, 0, SEEK_END);
        const size_t entries = (size_t)CS_MAX(size, 0) / sizeof(uint64_t);
        const uint64_t waited = cs_now_ns() - start;
        if (verdict_of(size))
            return verdict_of(size);
        if (a->first && entries != linked && entries >= waiting->host_ranks) {
            if (!make_ready(a, linked = entries) && !a->ready)
                return tell_host(a, CS_SOME_MISSING); /* nobody can have counted this host */
            next_look = 0;
        }
        late_since = a->late ? late_since : waited;
        if (!a->late && (a->late = waiting->gives_up(waiting->data, waited)))
            next_look = 0;
        if (a->ready && !a->late && waited >= next_listing) {
            a->late = lists_verdict(a); /* trying to publish then gets past the cache */
            next_listing = waited + CS_MIN(waited / 4, 2 * (uint64_t)CS_SECOND);
        }
        if ((a->late || a->rank == 0 || a->ready) && waited >= next_look) {
            const enum cs_verdict verdict = look(a, waiting->ranks, &expected);
            if (verdict || (a->late && waited - late_since > hopeless))
                return tell_host(a, verdict ? verdict : CS_SOME_MISSING);
            next_look = waited + CS_MIN(waited / 16, 250 * (uint64_t)MILLISECOND);
        }
        const uint64_t nap = CS_MIN(100 * MICROSECOND + waited / 16, MILLISECOND);
        nanosleep(&(struct timespec){.tv_nsec = (long)nap}, NULL);
    }
}

enum cs_verdict cs_agreement_decide(struct cs_agreement *a, const struct cs_waiting *waiting)
{
    if (a->file.fd < 0 || !cs_descriptor_restore(&a->folder, a->path.text, O_PATH | O_DIRECTORY) ||
        !cs_descriptor_restore(&a->file, cs_path("%s/%s", a->path.text, host_name(a).text).text,
                               O_RDWR))
        return CS_SOME_MISSING;
    const enum cs_verdict verdict = await_verdict(a, waiting);
    cs_descriptor_close(&a->file);
    if (verdict == CS_ALL_PRESENT && a->ready) {
        unlink_in(a, ready_name(a, a->ready_sum).text);
        unlink_in(a, host_name(a).text);
    }
    return verdict;
}

/* Returns whether no other host is left that could still be counted. */
static bool remove_host(const struct cs_agreement *a)
{
    DIR *listing = list(a);
    if (!listing)
        return false;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (strncmp(entry->d_name, host_name(a).text, KEY_DIGITS) == 0)
            unlink_in(a, entry->d_name);
    rewinddir(listing);
    const bool last = !sum_of_ready(listing);
    closedir(listing);
    return last;
}

void cs_agreement_withdraw(struct cs_agreement *a)
{
    const bool undecided = a->file.fd >= 0;
    cs_descriptor_close(&a->file);
    /* A late rank stands in for a first one that belongs to an earlier launch with the same id. */
    cs_agreement_close(a, (a->first || a->late || undecided) && cs_descriptor_is_ours(&a->folder) &&
                              remove_host(a));
}

void cs_agreement_close(struct cs_agreement *a, bool remove)
{
    if (remove && cs_descriptor_is_ours(&a->folder)) {
        unlink_in(a, VERDICT_NAME);
        rmdir(cs_descriptor_path(&a->folder, a->path.text).text);
    }
    cs_descriptor_close(&a->file);
    cs_descriptor_close(&a->folder);
}
