#include "formats/folder/trace_files.h"

#include "formats/folder/journal_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

static struct cs_path in(const char *folder, const char *name)
{
    return cs_path("%s/%s", folder, name);
}

struct cs_path cs_journals_folder(const char *folder)
{
    return in(folder, CS_JOURNAL_NAME);
}

uint64_t cs_folder_run(const char *folder)
{
    return cs_run_file_read(cs_journals_folder(folder).text).id;
}

struct cs_path cs_side_folder(const char *folder, uint64_t run)
{
    return cs_path("%s/traces.part-%016" PRIx64, folder, run);
}

/* Tells by its name whether a file belongs to the trace of `run`. */
typedef bool name_test(const char *name, uint64_t run);

static bool is_location_file(const char *name, CS_UNUSED uint64_t run)
{
    const char *suffix = name + strspn(name, "0123456789");
    return suffix > name && (strcmp(suffix, ".evt") == 0 || strcmp(suffix, ".def") == 0);
}

static bool is_journal_file(const char *name, uint64_t run)
{
    return cs_journal_file_kind(name, run) != CS_FOREIGN_FILE;
}

static bool is_stream_file(const char *name, uint64_t run)
{
    return is_journal_file(name, run) && cs_journal_file_kind(name, run) != CS_OTHER_OWN_FILE;
}

static bool is_trace_entry(const char *name, uint64_t run)
{
    static const char *const names[] = {CS_ANCHOR_NAME, CS_DEFINITIONS_NAME, CS_ARCHIVE_NAME,
                                        CS_INDEX_NAME,  CS_SNAPSHOT_NAME,    CS_CLAIM_NAME,
                                        CS_JOURNAL_NAME};
    for (size_t i = 0; i < CS_COUNT(names); i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return strncmp(name, CS_START_PREFIX, strlen(CS_START_PREFIX)) == 0 ||
           strcmp(name, cs_side_folder("", run).text + 1) == 0;
}

struct listing {
    struct cs_buf own; /* the names that pass the test */
    bool others;       /* there are more, or the folder could not be read whole */
};

static struct listing list(const char *folder, name_test *test, uint64_t run)
{
    DIR *entries = opendir(folder);
    struct listing listing = {.others = !entries};
    for (const struct dirent *entry; entries && (entry = readdir(entries));) {
        if (test(entry->d_name, run))
            cs_put_text(&listing.own, entry->d_name);
        else if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            listing.others = true;
    }
    if (entries)
        closedir(entries);
    listing.others = listing.others || listing.own.failed;
    return listing;
}

static bool has_any(const char *folder, name_test *test, uint64_t run)
{
    struct listing listing = list(folder, test, run);
    const bool any = listing.own.count || listing.own.failed;
    cs_buf_free(&listing.own);
    return any;
}

static bool has_only(const char *folder, name_test *test, uint64_t run)
{
    struct listing listing = list(folder, test, run);
    cs_buf_free(&listing.own);
    return !listing.others;
}

/* A job that has written its archive removes the run file first, so journals without it that lie
 * beside an archive are only some of all. */
bool cs_folder_has_journals(const char *folder)
{
    return cs_exists(in(cs_journals_folder(folder).text, CS_RUN_FILE_NAME).text) ||
           (!cs_exists(in(folder, CS_ANCHOR_NAME).text) &&
            has_any(cs_journals_folder(folder).text, is_stream_file, 0));
}

void cs_folder_copy_access(const char *folder, const char *model)
{
    struct stat about;
    const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd >= 0 && stat(model, &about) == 0) {
        about.st_uid = geteuid();
        about.st_mode |= S_IRWXU;
        cs_copy_access(fd, model, &about);
    }
    if (fd >= 0)
        close(fd);
}

static bool make_like(const char *folder, const char *model)
{
    if (mkdir(folder, S_IRWXU) < 0)
        return false;
    cs_folder_copy_access(folder, model);
    return true;
}

/* Makes STEM.1, STEM.2 or the next free name. */
static bool make_numbered(const char *stem, const char *model, struct cs_path *made)
{
    for (unsigned n = 1;; n++) {
        *made = cs_path("%s.%u", stem, n);
        if (make_like(made->text, model))
            return true;
        if (errno != EEXIST)
            return false;
    }
}

/* A missing file is fine. */
static int move(const char *from, const char *to, const char *name, struct cs_error *err)
{
    const struct cs_path source = in(from, name), target = in(to, name);
    if (cs_exists(target.text) && cs_exists(source.text))
        return cs_fail(err, "%s: there is such a file already", target.text);
    return rename(source.text, target.text) < 0 && errno != ENOENT ? cs_fail_errno(err, source.text)
                                                                   : 0;
}

/* Moves the files of a subfolder that pass the test, and removes it if that leaves it empty. */
static int move_files(const char *from, const char *to, const char *name, name_test *test,
                      uint64_t run, struct cs_error *err)
{
    const struct cs_path source = in(from, name), target = in(to, name);
    struct listing listing = list(source.text, test, run);
    int status = listing.own.failed ? cs_fail_memory(err) : 0;
    if (status == 0 && listing.own.count && !make_like(target.text, source.text) && errno != EEXIST)
        status = cs_fail_errno(err, target.text);
    for (struct cs_cursor names = cs_cursor_of(&listing.own); status == 0 && cs_left(&names);)
        status = move(source.text, target.text, cs_get_text(&names), err);
    cs_buf_free(&listing.own);
    rmdir(source.text);
    return status;
}

static int move_locations(const char *from, const char *to, struct cs_error *err)
{
    return !cs_exists(in(to, CS_ARCHIVE_NAME).text) &&
                   has_only(in(from, CS_ARCHIVE_NAME).text, is_location_file, 0)
               ? move(from, to, CS_ARCHIVE_NAME, err)
               : move_files(from, to, CS_ARCHIVE_NAME, is_location_file, 0, err);
}

/* The anchor is first, so that a half-moved archive never looks whole. Journals move one by one:
 * other hosts may remember their folder by its handle, and would write into the moved one. */
static int move_trace(const char *from, const char *to, bool archive_only, struct cs_error *err)
{
    const uint64_t run = cs_folder_run(from);
    if (move(from, to, CS_ANCHOR_NAME, err) < 0 || move(from, to, CS_DEFINITIONS_NAME, err) < 0 ||
        move_locations(from, to, err) < 0)
        return -1;
    if (archive_only)
        return 0;
    return move(from, to, CS_INDEX_NAME, err) < 0 || move(from, to, CS_SNAPSHOT_NAME, err) < 0 ||
                   move(from, to, cs_side_folder("", run).text + 1, err) < 0
               ? -1
               : move_files(from, to, CS_JOURNAL_NAME, is_journal_file, run, err);
}

int cs_trace_move_aside(const char *folder, bool archive_only, struct cs_error *err)
{
    char real[PATH_MAX];
    struct cs_path aside;
    bool moved = !archive_only && has_only(folder, is_trace_entry, cs_folder_run(folder)) &&
                 realpath(folder, real) && make_numbered(real, folder, &aside);
    if (moved && move_trace(folder, aside.text, false, err) < 0) {
        rmdir(cs_journals_folder(aside.text).text);
        if (rmdir(aside.text) < 0)
            return -1;
        moved = false; /* the folder is a mount point */
    }
    if (!moved && !make_numbered(in(folder, "earlier-trace").text, folder, &aside))
        return cs_fail_errno(err, aside.text);
    if (!moved && move_trace(folder, aside.text, archive_only, err) < 0)
        return -1;
    cs_note("moved the earlier trace in %s to %s", folder, aside.text);
    return 0;
}

bool cs_archive_is_obstructed(const char *from, const char *to)
{
    const struct cs_path source = in(from, CS_ARCHIVE_NAME);
    struct listing there = list(in(to, CS_ARCHIVE_NAME).text, is_location_file, 0);
    bool obstructed = there.own.failed || cs_exists(in(to, CS_ANCHOR_NAME).text) ||
                      cs_exists(in(to, CS_DEFINITIONS_NAME).text);
    for (struct cs_cursor names = cs_cursor_of(&there.own); !obstructed && cs_left(&names);)
        obstructed = cs_exists(in(source.text, cs_get_text(&names)).text);
    cs_buf_free(&there.own);
    return obstructed;
}

int cs_archive_move(const char *from, const char *to, struct cs_error *err)
{
    return move_locations(from, to, err) < 0 || move(from, to, CS_DEFINITIONS_NAME, err) < 0
               ? -1
               : move(from, to, CS_ANCHOR_NAME, err);
}

void cs_journals_remove(const char *folder, uint64_t run)
{
    const struct cs_path journals = cs_journals_folder(folder);
    cs_run_file_remove(journals.text, run);
    struct listing listing = list(journals.text, is_journal_file, run);
    for (struct cs_cursor names = cs_cursor_of(&listing.own); cs_left(&names);) {
        const char *name = cs_get_text(&names);
        if (cs_journal_file_kind(name, run) == CS_HOST_FILE || !strcmp(name, CS_RECOVERY ".lock"))
            unlink(in(journals.text, name).text);
    }
    cs_buf_free(&listing.own);
    rmdir(journals.text);
}
