#include "formats/runtime/agreement.h"

#include "formats/base/clock.h"
#include "formats/base/hash.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define READY_SUFFIX ".ready"

enum { MICROSECOND = 1000, MILLISECOND = 1000000, KEY_DIGITS = 16 };

static struct cs_path host_path(const struct cs_agreement *a)
{
    return cs_path("%s/%016" PRIx64, a->folder.text, a->key);
}

/* The name holds the sum of the host's entries, so that one listing counts the whole job. */
static struct cs_path ready_path(const struct cs_agreement *a, uint64_t sum)
{
    return cs_path("%s-%016" PRIx64 READY_SUFFIX, host_path(a).text, sum);
}

static struct cs_path verdict_path(const struct cs_agreement *a)
{
    return cs_path("%s/verdict", a->folder.text);
}

/* Sums of these are equal only for equal sets of ranks. */
static uint64_t entry_of(uint32_t rank)
{
    return cs_hash_number(rank, 1);
}

void cs_agreement_announce(struct cs_agreement *a, const char *folder, uint64_t key, uint32_t rank)
{
    *a = (struct cs_agreement){.folder = cs_path("%s", folder), .key = key, .rank = rank};
    const int flags = O_RDWR | O_CREAT | O_APPEND;
    const uint64_t entry = entry_of(rank);
    struct cs_error ignored;
    if (!cs_descriptor_open(&a->file, host_path(a).text, flags) &&
        (errno != ENOENT || cs_make_folder(folder, &ignored) < 0 ||
         !cs_descriptor_open(&a->file, host_path(a).text, flags)))
        return;
    if (write(a->file.fd, &entry, sizeof entry) == sizeof entry)
        a->first = lseek(a->file.fd, 0, SEEK_CUR) == sizeof entry;
    else
        cs_descriptor_close(&a->file);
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
    uint64_t *list = calloc(entries, sizeof *list), sum = 0;
    bool good = list && cs_read_at(a->file.fd, list, entries * sizeof *list, 0);
    for (size_t i = 0; good && i < entries; i++)
        sum += list[i];
    free(list);
    if (good && a->ready)
        unlink(ready_path(a, a->ready_sum).text);
    good = good && (link(host_path(a).text, ready_path(a, sum).text) == 0 || errno == EEXIST);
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

static enum cs_verdict read_verdict(const struct cs_agreement *a)
{
    struct cs_descriptor file; /* opening it, unlike stat(), makes NFS ask the server */
    if (!cs_descriptor_open(&file, verdict_path(a).text, O_RDONLY))
        return CS_UNDECIDED;
    const off_t size = lseek(file.fd, 0, SEEK_END);
    close(file.fd);
    return size < 0 ? CS_UNDECIDED : verdict_of(size);
}

/* Of several links only the first succeeds, and it is decided by the server even where this host
 * has cached that the name is missing. */
static enum cs_verdict publish(struct cs_agreement *a, enum cs_verdict verdict)
{
    const struct cs_path offer = cs_path("%s-%" PRIu32 ".offer", host_path(a).text, a->rank);
    struct cs_descriptor file;
    if (cs_descriptor_open(&file, offer.text, O_WRONLY | O_CREAT)) {
        const bool sized = ftruncate(file.fd, verdict) == 0;
        a->published = close(file.fd) == 0 && sized && link(offer.text, verdict_path(a).text) == 0;
        unlink(offer.text);
    }
    return a->published ? verdict : read_verdict(a);
}

/* Rank 0 counts as a rule, and any other rank once it is tired of waiting. */
static enum cs_verdict look(struct cs_agreement *a, uint32_t ranks, uint64_t *expected)
{
    DIR *listing = opendir(a->folder.text); /* this also makes NFS drop the names it has cached */
    enum cs_verdict verdict = read_verdict(a);
    if (!verdict && (a->rank == 0 || a->late)) {
        for (uint32_t rank = *expected ? ranks : 0; rank < ranks; rank++)
            *expected += entry_of(rank);
        const bool all = sum_of_ready(listing) == *expected;
        if (all || a->late)
            verdict = publish(a, all ? CS_ALL_PRESENT : CS_SOME_MISSING);
    }
    if (listing)
        closedir(listing);
    return verdict;
}

static enum cs_verdict await_verdict(struct cs_agreement *a, const struct cs_waiting *waiting)
{
    /* After this long without a readable verdict the file system is broken for all ranks. */
    const uint64_t hopeless = 5 * (uint64_t)CS_SECOND, start = cs_now_ns();
    uint64_t expected = 0, next_look = 0, late_since = 0;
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
        if (!a->late && (a->late = waiting->gives_up(waiting->data, waited)))
            late_since = next_look = waited;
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
    if (a->file.fd < 0 || !cs_descriptor_restore(&a->file, host_path(a).text, O_RDWR))
        return CS_SOME_MISSING;
    const enum cs_verdict verdict = await_verdict(a, waiting);
    cs_descriptor_close(&a->file);
    if (verdict == CS_ALL_PRESENT && a->ready) {
        unlink(ready_path(a, a->ready_sum).text);
        unlink(host_path(a).text);
    }
    return verdict;
}

void cs_agreement_withdraw(struct cs_agreement *a)
{
    const bool undecided = a->file.fd >= 0;
    cs_descriptor_close(&a->file);
    /* A late rank stands in for a first one that belongs to an earlier launch with the same id. */
    DIR *listing = a->first || a->late || undecided ? opendir(a->folder.text) : NULL;
    if (!listing)
        return;
    const struct cs_path own = cs_path("%016" PRIx64, a->key);
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (strncmp(entry->d_name, own.text, KEY_DIGITS) == 0)
            unlinkat(dirfd(listing), entry->d_name, 0);
    /* The verdict must stand while any host could still be counted. */
    rewinddir(listing);
    const bool last = !sum_of_ready(listing);
    closedir(listing);
    if (last)
        cs_agreement_remove(a);
}

void cs_agreement_remove(const struct cs_agreement *a)
{
    unlink(verdict_path(a).text);
    rmdir(a->folder.text);
}
