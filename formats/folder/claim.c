#include "formats/folder/claim.h"

#include "formats/base/clock.h"
#include "formats/base/hash.h"
#include "formats/base/text.h"
#include "formats/base/undo.h"
#include "formats/runtime/launch.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define RUN_FILE CS_JOURNAL_NAME "/" CS_RUN_FILE_NAME

static struct cs_path in(const char *folder, const char *name)
{
    return cs_path("%s/%s", folder, name);
}

struct cs_path cs_folder_default(uint64_t launch)
{
    /* Under Open MPI's mpirun, only the ranks on other hosts than its own are in a step. */
    const char *job = cs_job_id(), *step = getenv("OMPI_COMM_WORLD_RANK") ? NULL : cs_step_id();
    struct cs_path name = job && step ? cs_path("collscope-%s.%s", job, step)
                          : job       ? cs_path("collscope-%s-%08" PRIx32, job, (uint32_t)launch)
                                      : cs_path("collscope-%012" PRIx64, launch >> 16);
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

/* A job holds the lock of the run file until it has those of its journals. */
bool cs_folder_is_live(const char *folder)
{
    const struct cs_path journals = cs_journals_folder(folder);
    bool live = cs_is_locked(in(folder, RUN_FILE).text) != 0;
    DIR *listing = live ? NULL : opendir(journals.text);
    for (const struct dirent *entry; listing && !live && (entry = readdir(listing));)
        live = cs_journal_file_kind(entry->d_name, 0) == CS_HOST_FILE &&
               cs_is_locked(in(journals.text, entry->d_name).text) != 0;
    if (listing)
        closedir(listing);
    return live;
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

/* Opens and locks the run file in claim->folder if it is this launch's. */
static bool join(struct cs_claim *claim, uint64_t launch, uint64_t stale)
{
    const int fd = open(in(claim->folder.text, RUN_FILE).text, O_RDONLY | O_CLOEXEC);
    claim->run = cs_run_file_parse(fd);
    if (claim->run.launch == launch && claim->run.id != stale) {
        cs_lock(claim->lock = fd, F_RDLCK);
        return true;
    }
    if (fd >= 0)
        close(fd);
    return false;
}

enum { BUSY = 1 };

/* A folder serves as the mutex, because mkdir is atomic even where locks do not work.
 * Returns BUSY, after a nap, while another process has it. */
static int try_enter(const char *folder, unsigned *naps, struct cs_error *err)
{
    enum { STALE_SECONDS = 10, NAP_NS = 20000000 };
    const struct cs_path claim = in(folder, CS_CLAIM_NAME);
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
    rmdir(in(folder, CS_CLAIM_NAME).text);
}

static bool holds_trace(const char *folder)
{
    return cs_exists(in(folder, CS_ANCHOR_NAME).text) || cs_folder_has_journals(folder);
}

int cs_folder_retire(const char *folder, uint64_t launch, struct cs_error *err)
{
    int status = BUSY;
    for (unsigned naps = 0; status == BUSY; status = try_enter(folder, &naps, err))
        if (!holds_trace(folder))
            return 0;
    if (status < 0)
        return -1;
    const bool own = launch && cs_run_file_read(cs_journals_folder(folder).text).launch == launch;
    if (!own && holds_trace(folder) && !cs_folder_is_live(folder))
        status = cs_trace_move_aside(folder, false, err);
    leave(folder);
    return status;
}

static uint64_t run_id_of(uint64_t launch, uint64_t stale)
{
    return stale ? cs_hash_number(stale, launch) | 1 : launch;
}

/* Leaves claim->lock at -1, and sets *obstacle, if the folder is somebody else's. */
static int settle(struct cs_claim *claim, uint64_t launch, uint64_t stale, const char **obstacle,
                  struct cs_error *err)
{
    const char *folder = claim->folder.text;
    const struct cs_path journals = cs_journals_folder(folder);
    if (join(claim, launch, stale))
        return 0;
    const bool occupied = holds_trace(folder);
    if (cs_folder_is_live(folder))
        *obstacle = "a running job writes to it";
    else if (!occupied && (cs_exists(in(folder, CS_ARCHIVE_NAME).text) ||
                           cs_exists(in(folder, CS_DEFINITIONS_NAME).text)))
        *obstacle = "it has files named 'traces' that are no trace";
    if (*obstacle)
        return 0;
    if ((occupied && cs_trace_move_aside(folder, false, err) < 0) ||
        cs_make_folder(journals.text, err) < 0)
        return -1;
    if (cs_run_file_write(journals.text, &(struct cs_run){run_id_of(launch, stale), launch, 0},
                          err) < 0) {
        rmdir(journals.text);
        return -1;
    }
    claim->first = true;
    return join(claim, launch, stale) ? 0 : cs_fail_errno(err, in(folder, RUN_FILE).text);
}

int cs_folder_claim(const char *wanted, uint64_t launch, uint64_t stale, struct cs_claim *claim,
                    struct cs_error *err)
{
    const struct cs_path first = cs_path_absolute(wanted);
    const bool dots = cs_base_name(first.text)[0] == '.';
    const struct cs_path names[] = {cs_path("%s%s-%08" PRIx32, first.text, dots ? "/collscope" : "",
                                            (uint32_t)run_id_of(launch, stale)),
                                    first};
    *claim = (struct cs_claim){.lock = -1};
    int status = cs_make_folder(first.text, err) < 0 ? -1 : BUSY;
    /* Once one process of the run has settled, under either name, the others need no turn. */
    for (unsigned naps = 0; status == BUSY; status = try_enter(first.text, &naps, err)) {
        for (size_t i = 0; i < CS_COUNT(names); i++) {
            claim->folder = names[i];
            if (join(claim, launch, stale))
                return 0;
        }
    }
    if (status < 0)
        return -1;
    const char *obstacle = NULL, *second = NULL;
    claim->folder = names[0];
    if (!join(claim, launch, stale)) {
        claim->folder = first;
        status = settle(claim, launch, stale, &obstacle, err);
    }
    if (obstacle) {
        claim->folder = names[0];
        cs_note("cannot use %s, since %s; writing to %s", first.text, obstacle, names[0].text);
        if (mkdir(names[0].text, S_IRWXU) == 0)
            cs_folder_copy_access(names[0].text, first.text);
        status = settle(claim, launch, stale, &second, err);
    }
    leave(first.text);
    return second ? cs_fail(err, "%s: %s", names[0].text, second) : status;
}

void cs_folder_release(struct cs_claim *claim, bool done)
{
    if (done) /* under the lock, so that it cannot be the next job's */
        cs_run_file_remove(cs_journals_folder(claim->folder.text).text, claim->run.id);
    if (claim->lock >= 0)
        close(claim->lock);
    claim->lock = -1;
    if (done) /* NFS removes no folder with an open file */
        cs_journals_remove(claim->folder.text, claim->run.id);
}

int cs_output_claim(const char *wanted, struct cs_claim *claim, struct cs_error *err)
{
    const struct cs_path folder = cs_path_absolute(wanted);
    const bool existed = cs_exists(folder.text);
    const int status = cs_folder_claim(wanted, cs_fresh_id(), 0, claim, err);
    claim->made = !existed || strcmp(folder.text, claim->folder.text) != 0;
    if (status < 0) {
        if (!existed)
            rmdir(folder.text);
        return -1;
    }
    if (claim->made)
        cs_undo_add(claim->folder.text, CS_UNDO_ENTRY);
    cs_undo_add(in(claim->folder.text, CS_JOURNAL_NAME).text, CS_UNDO_ENTRY);
    cs_undo_add(in(claim->folder.text, RUN_FILE).text, CS_UNDO_ENTRY);
    return 0;
}

void cs_output_release(struct cs_claim *claim, int status)
{
    if (claim->lock < 0)
        return;
    cs_undo_drop(in(claim->folder.text, RUN_FILE).text);
    cs_undo_drop(in(claim->folder.text, CS_JOURNAL_NAME).text);
    cs_undo_drop(claim->folder.text);
    cs_folder_release(claim, true);
    if (status < 0 && claim->made)
        rmdir(claim->folder.text);
}
