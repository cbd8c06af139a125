/* Gives a finished archive its name. */
#include "formats/folder/trace_files.h"
#include "formats/otf2/reader.h"
#include "formats/otf2/writer_state.h"

#include <sys/stat.h>
#include <unistd.h>

/* Reads the archive's definitions into empty `defs`, which checks them against their seal. */
static int read_definitions(const char *folder, struct cs_defs *defs, struct cs_error *err)
{
    struct cs_reader *reader =
        cs_reader_open(&CS_TEAM_ALONE, cs_path("%s/" CS_ANCHOR_NAME, folder).text, true, defs, err);
    cs_reader_close(reader);
    return reader ? 0 : -1;
}

int cs_writer_verify_locations(const struct cs_writer *w, struct cs_error *err)
{
    for (struct cs_cursor in = cs_cursor_of(&w->finished); cs_left(&in);) {
        const struct cs_location location = cs_location_get(&in, CS_MAX_RANKS);
        for (size_t file = 0; file < CS_COUNT(location.seals); file++) {
            const struct cs_path path = cs_location_path(w->stem.text, location.id, file);
            struct cs_seal seal = {0};
            if (cs_seal_file(path.text, true, &seal, err) < 0)
                return -1;
            if (seal.size != location.seals[file].size || seal.hash != location.seals[file].hash)
                return cs_fail(err, "%s: the file does not read back as it was written", path.text);
        }
    }
    return 0;
}

static int verify_definitions(const struct cs_writer *w, const struct cs_defs *written,
                              struct cs_error *err)
{
    struct cs_defs defs = {0};
    int status = read_definitions(w->side.text, &defs, err);
    if (status == 0 &&
        (defs.ranks.count != written->ranks.count || defs.comms.count != written->comms.count ||
         defs.locations.count != written->locations.count))
        status =
            cs_fail(err, "%s.def: the file does not read back as it was written", w->stem.text);
    cs_defs_free(&defs);
    return status;
}

/* An archive that was joined from several folders may have ranks that these journals lack. */
static bool is_superseded(const struct cs_defs *old, const struct cs_defs *defs)
{
    const char *run = cs_defs_property(defs, CS_PROPERTY_RUN);
    bool superseded = run && strcmp(cs_defs_property(old, CS_PROPERTY_RUN) ?: "", run) == 0 &&
                      old->ranks.count == defs->ranks.count;
    for (size_t i = 0; superseded && i < old->ranks.count; i++)
        superseded = defs->ranks.at[i].number[CS_RANK_ENDING] < CS_ABSENT ||
                     old->ranks.at[i].number[CS_RANK_ENDING] >= CS_ABSENT;
    return superseded;
}

/* Removes an archive that was built from the same journals before: only the files that it lists. */
static void remove_predecessor(const char *folder, const struct cs_defs *defs)
{
    const struct cs_path stem = cs_path("%s/" CS_ARCHIVE_NAME, folder);
    struct cs_defs old = {0};
    struct cs_error ignored;
    if (read_definitions(folder, &old, &ignored) == 0 && is_superseded(&old, defs)) {
        unlink(cs_path("%s/" CS_ANCHOR_NAME, folder).text);
        unlink(cs_path("%s/" CS_DEFINITIONS_NAME, folder).text);
        CS_EACH (location, old.locations) {
            for (size_t file = 0; file < CS_COUNT(location->seals); file++) {
                const struct cs_path path = cs_location_path(stem.text, location->id, file);
                struct stat about;
                if (lstat(path.text, &about) == 0 &&
                    (uint64_t)about.st_size == location->seals[file].size)
                    unlink(path.text);
            }
        }
        rmdir(stem.text);
    }
    cs_defs_free(&old);
}

/* The archive is open to no more people than the one that it replaces, or else than its journals.
 */
static void keep_private(const char *side, const char *folder)
{
    static const char *const names[] = {CS_ARCHIVE_NAME, CS_DEFINITIONS_NAME, CS_ANCHOR_NAME};
    for (size_t i = 0; i < CS_COUNT(names); i++) {
        const struct cs_path path = cs_path("%s/%s", side, names[i]);
        struct stat own, model;
        if (stat(path.text, &own) == 0 &&
            (stat(cs_path("%s/%s", folder, names[i]).text, &model) == 0 ||
             stat(cs_journals_folder(folder).text, &model) == 0))
            chmod(path.text,
                  own.st_mode & (model.st_mode | ~(mode_t)(S_IRWXG | S_IRWXO)) & ALLPERMS);
    }
}

static int replace(const struct cs_writer *w, const struct cs_defs *defs, struct cs_error *err)
{
    const char *folder = w->folder.text;
    keep_private(w->side.text, folder);
    if (cs_exists(cs_path("%s/" CS_ANCHOR_NAME, folder).text))
        remove_predecessor(folder, defs);
    if (cs_archive_is_obstructed(w->side.text, folder)) {
        if (w->final)
            return cs_fail(err, "%s: something else has put files named like an archive's here",
                           folder);
        if (cs_trace_move_aside(folder, true, err) < 0)
            return -1;
    }
    return cs_archive_move(w->side.text, folder, err);
}

int cs_writer_publish(const struct cs_writer *w, const struct cs_defs *defs, struct cs_error *err)
{
    if (w->final && verify_definitions(w, defs, err) < 0)
        return -1;
    sigset_t all, before; /* an interrupt between the renames would leave half an archive */
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    const int status = replace(w, defs, err);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}
