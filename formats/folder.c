#include "formats/folder.h"

#include "formats/base/clock.h"
#include "formats/base/hash.h"
#include "formats/base/launch.h"
#include "formats/base/text.h"
#include "formats/base/undo.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define CLAIM_NAME "traces.claim"
#define RUN_FILE CS_JOURNAL_NAME "/run"

/* The anchor is first, so that a half-moved archive never looks whole. */
static const char *const our_names[] = {CS_ANCHOR_NAME, "traces.def",       CS_ARCHIVE_NAME,
                                        CS_INDEX_NAME,  CS_UNFINISHED_NAME, CS_SNAPSHOT_NAME,
                                        CS_JOURNAL_NAME};

static struct cs_path in(const char *folder, const char *name)
{
    return cs_path("%s/%s", folder, name);
}

struct cs_path cs_folder_default(uint64_t run_id)
{
    const char *job = cs_job_id(), *step = cs_step_id();
    struct cs_path name = job && step ? cs_path("collscope-%s.%s", job, step)
                          : job       ? cs_path("collscope-%s-%08" PRIx32, job, (uint32_t)run_id)
                                      : cs_path("collscope-%012" PRIx64, run_id >> 16);
    for (char *c = name.text; *c; c++)
        if (!isalnum((unsigned char)*c) && *c != '.')
            *c = '-';
    return name;
}

uint64_t cs_fresh_id(void)
{
    uint64_t seed = (uint64_t)getpid();
    if (getrandom(&seed, sizeof seed, GRND_NONBLOCK) < 0)
        seed ^= cs_now_ns() << 22;
    return cs_hash_number(cs_clock_ns(CLOCK_REALTIME), seed) | 1;
}

bool cs_folder_is_live(const char *folder)
{
    return cs_is_locked(in(folder, RUN_FILE).text) != 0;
}

static int hold_lock(const char *folder, const char *what, int flags, short type)
{
    const int fd = open(cs_path("%s/%s.lock", folder, what).text, flags | O_CLOEXEC, 0666);
    if (fd >= 0)
        cs_lock(fd, type);
    return fd;
}

int cs_folder_take_turn(const char *folder, const char *what)
{
    return hold_lock(folder, what, O_RDWR | O_CREAT, F_WRLCK);
}

int cs_folder_hold_off(const char *folder, const char *what)
{
    return hold_lock(folder, what, O_RDONLY, F_RDLCK);
}

static uint64_t read_run(int fd)
{
    char text[17] = "";
    return fd >= 0 && cs_read_at(fd, text, 16, 0) ? strtoull(text, NULL, 16) : 0;
}

uint64_t cs_folder_run(const char *folder)
{
    const int fd = open(in(folder, RUN_FILE).text, O_RDONLY | O_CLOEXEC);
    const uint64_t run_id = read_run(fd);
    if (fd >= 0)
        close(fd);
    return run_id;
}

/* Opens and locks the run file if it is this run's; else -1. */
static int join(const char *folder, uint64_t run_id)
{
    const int fd = open(in(folder, RUN_FILE).text, O_RDONLY | O_CLOEXEC);
    if (run_id && read_run(fd) == run_id) {
        cs_lock(fd, F_RDLCK);
        return fd;
    }
    if (fd >= 0)
        close(fd);
    return -1;
}

enum { BUSY = 1 };

/* A folder serves as the mutex, because mkdir is atomic even where locks do not work.
 * Returns BUSY, after a nap, while another process has it. */
static int try_enter(const char *folder, unsigned *naps, struct cs_error *err)
{
    enum { STALE_SECONDS = 10, NAP_NS = 20000000 };
    const struct cs_path claim = in(folder, CLAIM_NAME);
    if (mkdir(claim.text, 0777) == 0)
        return 0;
    if (errno != EEXIST)
        return cs_fail_errno(err, folder);
    /* Its holder needs milliseconds, so one that stays was killed. */
    if (++*naps % (STALE_SECONDS * (CS_SECOND / NAP_NS)) == 0 && rmdir(claim.text) < 0 &&
        errno != ENOENT)
        return cs_fail_errno(err, claim.text);
    nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
    return BUSY;
}

static void leave(const char *folder)
{
    rmdir(in(folder, CLAIM_NAME).text);
}

static bool holds_trace(const char *folder)
{
    return cs_exists(in(folder, CS_ANCHOR_NAME).text) ||
           cs_exists(in(folder, CS_JOURNAL_NAME).text);
}

static bool holds_other_files(const char *folder)
{
    DIR *listing = opendir(folder);
    bool other = !listing;
    for (const struct dirent *entry; !other && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        other = strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, CLAIM_NAME) != 0;
        for (size_t i = 0; i < CS_COUNT(our_names); i++)
            other = other && strcmp(name, our_names[i]) != 0;
    }
    if (listing)
        closedir(listing);
    return other;
}

/* Makes STEM.1, STEM.2 or the next free name. */
static bool make_numbered(const char *stem, struct cs_path *made)
{
    for (unsigned n = 1;; n++) {
        *made = cs_path("%s.%u", stem, n);
        if (mkdir(made->text, 0777) == 0)
            return true;
        if (errno != EEXIST)
            return false;
    }
}

static int move_trace(const char *from, const char *to, struct cs_error *err)
{
    for (size_t i = 0; i < CS_COUNT(our_names); i++)
        if (rename(in(from, our_names[i]).text, in(to, our_names[i]).text) < 0 && errno != ENOENT)
            return cs_fail_errno(err, in(from, our_names[i]).text);
    return 0;
}

/* Only our own files move: next to the folder if it has nothing else, or else into a subfolder. */
static int move_aside(const char *folder, struct cs_error *err)
{
    char real[PATH_MAX];
    struct cs_path aside;
    bool moved =
        !holds_other_files(folder) && realpath(folder, real) && make_numbered(real, &aside);
    if (moved && move_trace(folder, aside.text, err) < 0) {
        if (rmdir(aside.text) < 0)
            return -1;
        moved = false; /* the folder is a mount point */
    }
    if (!moved && !make_numbered(in(folder, "earlier-trace").text, &aside))
        return cs_fail_errno(err, aside.text);
    if (!moved && move_trace(folder, aside.text, err) < 0)
        return -1;
    cs_note("moved the earlier trace in %s to %s", folder, aside.text);
    return 0;
}

int cs_folder_retire(const char *folder, uint64_t run_id, struct cs_error *err)
{
    int status = BUSY;
    for (unsigned naps = 0; status == BUSY; status = try_enter(folder, &naps, err))
        if (!holds_trace(folder))
            return 0;
    if (status < 0)
        return -1;
    const bool own = run_id && cs_folder_run(folder) == run_id;
    if (!own && holds_trace(folder) && !cs_folder_is_live(folder))
        status = move_aside(folder, err);
    leave(folder);
    return status;
}

/* Leaves claim->lock at -1, and sets *obstacle, if the folder is somebody else's. */
static int settle(struct cs_claim *claim, uint64_t run_id, const char **obstacle,
                  struct cs_error *err)
{
    const char *folder = claim->folder.text;
    if ((claim->lock = join(folder, run_id)) >= 0)
        return 0;
    if (cs_folder_is_live(folder))
        *obstacle = "a running job writes to it";
    else if (!holds_trace(folder) && (cs_exists(in(folder, CS_ARCHIVE_NAME).text) ||
                                      cs_exists(in(folder, "traces.def").text)))
        *obstacle = "it has files named 'traces' that are no trace";
    if (*obstacle)
        return 0;
    char id[32];
    snprintf(id, sizeof id, "%016" PRIx64 "\n", run_id);
    if ((holds_trace(folder) && move_aside(folder, err) < 0) ||
        cs_make_folder(in(folder, CS_JOURNAL_NAME).text, err) < 0)
        return -1;
    if (cs_write_file(in(folder, RUN_FILE).text, id, strlen(id), err) < 0) {
        rmdir(in(folder, CS_JOURNAL_NAME).text);
        return -1;
    }
    claim->first = true;
    claim->lock = join(folder, run_id);
    return claim->lock < 0 ? cs_fail_errno(err, in(folder, RUN_FILE).text) : 0;
}

int cs_folder_claim(const char *wanted, uint64_t run_id, struct cs_claim *claim,
                    struct cs_error *err)
{
    const struct cs_path first = cs_path_absolute(wanted);
    const bool dots = cs_base_name(first.text)[0] == '.';
    const struct cs_path names[] = {
        cs_path("%s%s-%08" PRIx32, first.text, dots ? "/collscope" : "", (uint32_t)run_id), first};
    *claim = (struct cs_claim){.lock = -1};
    int status = cs_make_folder(first.text, err) < 0 ? -1 : BUSY;
    /* Once one process of the run has settled, under either name, the others need no turn. */
    for (unsigned naps = 0; status == BUSY; status = try_enter(first.text, &naps, err)) {
        for (size_t i = 0; i < CS_COUNT(names); i++) {
            claim->folder = names[i];
            if ((claim->lock = join(names[i].text, run_id)) >= 0)
                return 0;
        }
    }
    if (status < 0)
        return -1;
    const char *obstacle = NULL, *second = NULL;
    claim->folder = names[0];
    if ((claim->lock = join(names[0].text, run_id)) < 0) {
        claim->folder = first;
        status = settle(claim, run_id, &obstacle, err);
    }
    if (obstacle) {
        claim->folder = names[0];
        cs_note("cannot use %s, since %s; writing to %s", first.text, obstacle, names[0].text);
        status = settle(claim, run_id, &second, err);
    }
    leave(first.text);
    return second ? cs_fail(err, "%s: %s", names[0].text, second) : status;
}

void cs_folder_release(struct cs_claim *claim, bool done)
{
    struct cs_error ignored;
    const struct cs_path trash = in(claim->folder.text, CS_UNFINISHED_NAME);
    /* Renamed first, so that a kill cannot leave part of the journals looking like all, and under
     * the lock, so that they cannot be the next job's. NFS removes no folder with an open file. */
    done = done && rename(in(claim->folder.text, CS_JOURNAL_NAME).text, trash.text) == 0;
    if (claim->lock >= 0)
        close(claim->lock);
    claim->lock = -1;
    if (done)
        cs_remove_tree(trash.text, &ignored);
}

int cs_output_claim(const char *wanted, struct cs_claim *claim, struct cs_error *err)
{
    const struct cs_path folder = cs_path_absolute(wanted);
    const bool existed = cs_exists(folder.text);
    const int status = cs_folder_claim(wanted, cs_fresh_id(), claim, err);
    claim->made = !existed || strcmp(folder.text, claim->folder.text) != 0;
    if (status < 0) {
        if (!existed)
            rmdir(folder.text);
        return -1;
    }
    if (claim->made)
        cs_undo_add(claim->folder.text, CS_UNDO_ENTRY);
    cs_undo_add(in(claim->folder.text, CS_JOURNAL_NAME).text, CS_UNDO_TREE);
    cs_undo_add(in(claim->folder.text, CS_UNFINISHED_NAME).text, CS_UNDO_TREE);
    return 0;
}

void cs_output_release(struct cs_claim *claim, int status)
{
    if (claim->lock < 0)
        return;
    cs_undo_drop(in(claim->folder.text, CS_UNFINISHED_NAME).text);
    cs_undo_drop(in(claim->folder.text, CS_JOURNAL_NAME).text);
    cs_undo_drop(claim->folder.text);
    cs_folder_release(claim, true);
    if (status < 0 && claim->made)
        rmdir(claim->folder.text);
}

int cs_folder_publish(const char *folder, struct cs_error *err)
{
    const struct cs_path side = in(folder, CS_UNFINISHED_NAME);
    enum { ARCHIVE_PARTS = 3 };
    for (size_t i = 0; i < ARCHIVE_PARTS; i++)
        if (cs_remove_tree(in(folder, our_names[i]).text, err) < 0)
            return -1;
    for (size_t i = ARCHIVE_PARTS; i--;)
        if (rename(in(side.text, our_names[i]).text, in(folder, our_names[i]).text) < 0)
            return cs_fail_errno(err, in(folder, our_names[i]).text);
    return 0;
}
