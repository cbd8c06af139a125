/* Opens an archive and its locations, and verifies their files. */
#include "formats/base/hash.h"
#include "formats/base/mask.h"
#include "formats/base/text.h"
#include "formats/otf2/reader_state.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>

/* A location's descriptions are held in memory while it is read: 4 GiB at most. */
enum { MOST_PIECES = (1ULL << 32) / CS_PIECE_BYTES };

const char cs_otf2_version[] = OTF2_VERSION;

/* A function's address could be that of a stub in the program. */
const void *cs_otf2_address(void)
{
    return OTF2_Error_GetName(OTF2_ERROR_INVALID);
}

static struct cs_path stem_of(const char *anchor)
{
    const char *dot = strrchr(cs_base_name(anchor), '.');
    return cs_path("%.*s", (int)(dot ? (size_t)(dot - anchor) : strlen(anchor)), anchor);
}

static uint64_t file_stamp(int folder, const char *name)
{
    struct stat about = {0};
    fstatat(folder, name, &about, 0);
    const uint64_t facts[] = {(uint64_t)about.st_size, (uint64_t)about.st_mtim.tv_sec,
                              (uint64_t)about.st_mtim.tv_nsec};
    return cs_hash(facts, sizeof facts, cs_hash_text(cs_base_name(name), 0));
}

int cs_archive_stamp(const char *anchor, uint64_t *stamp, struct cs_error *err)
{
    enum { LARGEST_ANCHOR = 1 << 22 };
    struct cs_buf bytes = {0};
    const int status = cs_read_file(anchor, LARGEST_ANCHOR, &bytes, err);
    const struct cs_path stem = stem_of(anchor);
    *stamp =
        cs_hash(bytes.at, bytes.count, file_stamp(AT_FDCWD, cs_path("%s.def", stem.text).text));
    cs_buf_free(&bytes);
    DIR *folder = opendir(stem.text);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        *stamp += entry->d_name[0] == '.' ? 0 : file_stamp(dirfd(folder), entry->d_name);
    if (folder)
        closedir(folder);
    return status;
}

/* Copies a string that libotf2 allocated into the definitions, and frees it. */
static const char *keep(struct cs_defs *defs, char *text)
{
    const char *copy = cs_defs_keep_text(defs, text);
    free(text);
    return copy;
}

/* Version 0.1.0 stored the command as it was typed. */
static void mask_command(struct cs_defs *defs)
{
    struct cs_buf line = {0};
    cs_mask_line(&line, cs_defs_property(defs, CS_PROPERTY_COMMAND) ?: "");
    if (line.count)
        cs_defs_set(defs, CS_PROPERTY_COMMAND, cs_buf_text(&line));
    defs->failed |= line.failed;
    cs_buf_free(&line);
}

/* Sets defs->foreign and the properties, and *seal to what the anchor says. */
static int read_anchor(struct cs_reader *r, const char *anchor, struct cs_defs *defs,
                       const char **seal, struct cs_error *err)
{
    char *creator = NULL, **names = NULL;
    uint32_t count = 0;
    OTF2_Reader_GetCreator(r->otf2, &creator);
    OTF2_Reader_GetPropertyNames(r->otf2, &count, &names);
    const char *version = NULL, *tool = keep(defs, creator);
    for (uint32_t i = 0; i < count; i++) {
        char *value = NULL;
        if (strncmp(names[i], CS_PREFIX, strlen(CS_PREFIX)) != 0)
            continue;
        OTF2_Reader_GetProperty(r->otf2, names[i], &value);
        if (strcmp(names[i], CS_VERSION_PROPERTY) == 0)
            version = keep(defs, value);
        else if (strcmp(names[i], CS_SEAL_PROPERTY) == 0)
            *seal = keep(defs, value);
        else /* byte for byte, as the seal covers it */
            CS_DEFINE(defs, properties,
                      (struct cs_property){cs_defs_keep_text(defs, names[i] + strlen(CS_PREFIX)),
                                           keep(defs, value)});
    }
    free(names);
    if (defs->failed)
        return cs_fail_memory(err);
    defs->foreign = !version && strncmp(tool, CS_CREATOR, strlen(CS_CREATOR)) != 0;
    uint64_t number = 0;
    if (!defs->foreign && (!cs_parse_number(version, &number) || number == 0))
        return cs_fail(err, "%s: the file is damaged: it names no format version", anchor);
    if (number > CS_FORMAT_VERSION)
        return cs_fail(err,
                       "%s: the archive has format version %" PRIu64 " (from %s), but collscope "
                       "%s reads only up to version %d",
                       anchor, number, *tool ? tool : "a newer collscope", CS_VERSION,
                       CS_FORMAT_VERSION);
    return 0;
}

/* libotf2 skips the records that it does not know. */
static void note_newer_otf2(const struct cs_reader *r, struct cs_defs *defs)
{
    uint8_t major = 0, minor = 0, bugfix = 0;
    OTF2_Reader_GetVersion(r->otf2, &major, &minor, &bugfix);
    if (defs->foreign && (major << 8 | minor) > (OTF2_VERSION_MAJOR << 8 | OTF2_VERSION_MINOR))
        cs_defs_set(
            defs, CS_PROPERTY_NOTE,
            cs_path("OTF2 %d.%d wrote this archive, and collscope was built with " OTF2_VERSION
                    ": newer kinds of record, if it has any, are left out.",
                    major, minor)
                .text);
}

static int read_global(struct cs_reader *r, const char *anchor, struct cs_defs *defs,
                       struct cs_error *err)
{
    const struct cs_path path = cs_path("%s.def", r->stem.text);
    const char *expected = "";
    struct cs_seal seal = {0};
    if (read_anchor(r, anchor, defs, &expected, err) < 0 ||
        cs_seal_file(path.text, !defs->foreign, &seal, err) < 0)
        return -1;
    if (!defs->foreign && strtoull(expected, NULL, 16) != cs_seal_archive(seal, defs))
        return cs_fail(err, "%s: the file or its anchor is damaged: the checksum differs",
                       path.text);
    mask_command(defs); /* not before, since the seal covers it */
    note_newer_otf2(r, defs);
    return cs_read_definitions(r->otf2, path.text, defs, r->tables, err);
}

static OTF2_CallbackCode on_string(void *data, OTF2_StringRef id, const char *text)
{
    struct cs_reader *r = data;
    if (r->defs->foreign)
        return OTF2_CALLBACK_SUCCESS;
    if (r->keeps_stored)
        cs_put_text(&r->descriptions.stored, text);
    /* Once memory is out the pieces are only counted, to tell whether more memory would help. */
    const bool good =
        id == CS_FIRST_PIECE + r->pieces++ && r->pieces <= MOST_PIECES &&
        (r->inflated.failed || cs_piece_get(text, &r->inflated) || r->inflated.failed);
    return good ? OTF2_CALLBACK_SUCCESS : OTF2_CALLBACK_INTERRUPT;
}

/* libotf2 believes the anchor's number of properties, and spends gigabytes and most of a minute on
 * a damaged one. The number stands behind a fixed head and three strings. */
static bool has_sane_property_count(const char *anchor)
{
    enum { LARGEST = 1 << 22, BYTE_ORDER_AT = 1, VERSION_AT = 7, STRINGS_AT = 46, LITTLE = 0x42 };
    struct cs_buf bytes = {0};
    struct cs_error ignored;
    uint32_t count = 0;
    if (cs_read_file(anchor, LARGEST, &bytes, &ignored) == 0 && bytes.count > STRINGS_AT &&
        bytes.at[VERSION_AT] >= 2) {
        size_t at = STRINGS_AT;
        for (int strings = 0; strings < 3 && at < bytes.count; at++)
            strings += !bytes.at[at];
        memcpy(&count, bytes.at + at, CS_MIN(sizeof count, bytes.count - at));
        count = bytes.at[BYTE_ORDER_AT] == LITTLE ? le32toh(count) : be32toh(count);
    }
    const bool sane = count <= bytes.count;
    cs_buf_free(&bytes);
    return sane;
}

/* Replaces r->otf2. */
static int reopen(struct cs_reader *r, struct cs_error *err)
{
    if (r->otf2)
        OTF2_Reader_Close(r->otf2);
    cs_otf2_capture_errors();
    if (!has_sane_property_count(r->anchor.text))
        return cs_fail(err, "%s: the anchor file is damaged", r->anchor.text);
    r->otf2 = OTF2_Reader_Open(r->anchor.text);
    if (!r->otf2 || OTF2_Reader_SetSerialCollectiveCallbacks(r->otf2) ||
        OTF2_Reader_OpenDefFiles(r->otf2) || OTF2_Reader_OpenEvtFiles(r->otf2))
        return cs_fail(err, "%s: not a readable OTF2 anchor file: %s", r->anchor.text,
                       cs_otf2_cause().text);
    return 0;
}

/* libotf2 allocates its buffers anew for each location, and glibc may hand them back to the kernel
 * each time. Once it has seen a block freed, it keeps twice that size: see mallopt(3). */
static void keep_buffers_mapped(const struct cs_reader *r)
{
    uint64_t events = 0, definitions = 0;
    OTF2_Reader_GetChunkSize(r->otf2, &events, &definitions);
    void *volatile block = malloc(events + definitions);
    free(block);
}

static int open_otf2(struct cs_reader *r, const char *anchor, struct cs_error *err)
{
    struct cs_seal seal = {0};
    r->anchor = cs_path("%s", anchor);
    if (cs_seal_file(anchor, false, &seal, err) < 0 || reopen(r, err) < 0)
        return -1;
    keep_buffers_mapped(r);
    r->def_callbacks = OTF2_DefReaderCallbacks_New();
    r->evt_callbacks = OTF2_EvtReaderCallbacks_New();
    if (!r->def_callbacks || !r->evt_callbacks)
        return cs_fail_memory(err);
    OTF2_DefReaderCallbacks_SetStringCallback(r->def_callbacks, on_string);
    cs_reader_set_callbacks(r->evt_callbacks);
    return 0;
}

static bool index_refs(struct cs_reader *r)
{
    bool good = true;
    for (size_t i = 0; good && i < r->defs->regions.count; i++)
        good = r->defs->regions.at[i].ref == CS_NONE ||
               cs_map_at(&r->regions_by_ref, r->defs->regions.at[i].ref, i);
    for (size_t i = 0; good && i < r->defs->comms.count; i++)
        good = cs_map_at(&r->comms_by_ref, r->defs->comms.at[i].ref, i);
    return good;
}

static void put_table(struct cs_buf *bytes, const struct cs_map *table)
{
    cs_put(bytes, table->count);
    for (size_t i = 0; table->count && i <= table->mask; i++) {
        if (table->slots[i].used) {
            cs_put(bytes, table->slots[i].key);
            cs_put(bytes, table->slots[i].value);
        }
    }
}

static bool get_table(struct cs_cursor *in, struct cs_map *table)
{
    bool good = true;
    for (uint64_t left = cs_get(in); good && left; left--) {
        const uint64_t key = cs_get(in);
        good = cs_map_add(table, key, cs_get(in));
    }
    return good;
}

/* On rank 0: adds what only the events tell. */
static int complete_definitions(struct cs_reader *r, struct cs_defs *defs, struct cs_error *err)
{
    if (!index_refs(r))
        return cs_fail_memory(err);
    if (cs_survey_intercomms(r, defs, err) < 0)
        return -1;
    cs_reader_align(r, defs);
    return 0;
}

static int share_definitions(const struct cs_team *team, struct cs_reader *r, struct cs_defs *defs,
                             struct cs_error *err)
{
    struct cs_buf bytes = {0};
    if (team->rank == 0 && team->size > 1) {
        for (size_t i = 0; i < CS_TABLES; i++)
            put_table(&bytes, &r->tables[i]);
        cs_defs_put(&bytes, defs);
    }
    const int status = cs_team_spread(team, &bytes, err);
    bool good = true;
    if (status == 0 && team->rank != 0) {
        struct cs_cursor in = cs_cursor_of(&bytes);
        for (size_t i = 0; good && i < CS_TABLES; i++)
            good = get_table(&in, &r->tables[i]);
        good = good && cs_defs_get(defs, in) && index_refs(r);
    }
    cs_buf_free(&bytes);
    return cs_team_agree(team, good ? status : cs_fail_memory(err), err);
}

struct cs_reader *cs_reader_open(const struct cs_team *team, const char *anchor, bool strict,
                                 struct cs_defs *defs, struct cs_error *err)
{
    struct cs_reader *r = calloc(1, sizeof *r);
    int status = r ? 0 : cs_fail_memory(err);
    if (r) {
        r->defs = defs;
        r->stem = stem_of(anchor);
        status = open_otf2(r, anchor, err);
    }
    if (r && status == 0 && team->rank == 0)
        status = read_global(r, anchor, defs, err) < 0 ? -1 : complete_definitions(r, defs, err);
    if (cs_team_agree(team, status, err) < 0 || !r || share_definitions(team, r, defs, err) < 0) {
        cs_reader_close(r);
        return NULL;
    }
    r->strict = strict || !defs->foreign;
    if (defs->foreign) { /* the handle may have been used, and the clocks shifted since */
        cs_reader_rewind(r);
        r->survey.first = NULL;
    }
    return r;
}

void cs_reader_close(struct cs_reader *r)
{
    if (!r)
        return;
    if (r->otf2)
        OTF2_Reader_Close(r->otf2);
    OTF2_DefReaderCallbacks_Delete(r->def_callbacks);
    OTF2_EvtReaderCallbacks_Delete(r->evt_callbacks);
    cs_map_free(&r->regions_by_ref);
    cs_map_free(&r->comms_by_ref);
    for (size_t i = 0; i < CS_TABLES; i++)
        cs_map_free(&r->tables[i]);
    cs_map_free(&r->probes_by_message);
    cs_map_free(&r->messages_by_request);
    free(r->probes.at);
    free(r->survey.marks.at);
    free(r->survey.by_thread.at);
    cs_map_free(&r->series_by_key);
    cs_buf_free(&r->inflated);
    cs_buf_free(&r->descriptions.stored);
    free(r->descriptions.at);
    free(r->next_numbers.at);
    free(r->stack.at);
    free(r->marks.at);
    free(r);
}

void cs_reader_keep_stored(struct cs_reader *r)
{
    r->keeps_stored = true;
}

uint32_t cs_reader_series(struct cs_reader *r, const struct cs_head *head)
{
    const uint64_t *series =
        cs_map_at(&r->series_by_key, cs_series_key(head->comm, head->op, head->instance),
                  r->next_numbers.count);
    if (!series || (*series == r->next_numbers.count && !CS_PUSH(r->next_numbers, 0)))
        return CS_NONE;
    return (uint32_t)*series;
}

/* libotf2 trusts what it reads, so it sees a file only after this. */
static int verify(const struct cs_reader *r, size_t file, struct cs_error *err)
{
    const struct cs_path path = cs_location_path(r->stem.text, r->location->id, file);
    const struct cs_seal *expected = &r->location->seals[file];
    struct cs_seal seal = {0};
    const int status = cs_seal_file(path.text, !r->defs->foreign, &seal, err);
    if (r->defs->foreign || (status < 0 && (!seal.size || seal.size == expected->size)))
        return status;
    if (seal.size != expected->size)
        return cs_fail(err, "%s: the file is %s: it has %" PRIu64 " bytes instead of %" PRIu64,
                       path.text, seal.size < expected->size ? "cut short" : "damaged", seal.size,
                       expected->size);
    if (seal.hash != expected->hash)
        return cs_fail(err, "%s: the file is damaged: its checksum differs", path.text);
    return 0;
}

static bool list_descriptions(struct cs_reader *r)
{
    for (struct cs_cursor in = cs_cursor_of(&r->inflated); cs_left(&in);) {
        struct cs_description found = {.series = CS_NONE};
        cs_head_get(&in, (uint32_t)r->defs->comms.count, (uint32_t)r->defs->sites.count,
                    &found.head);
        found.body = cs_get_blob(&in);
        if (in.failed)
            return false;
        const bool numbered = cs_op_is_collective(found.head.op) && found.head.comm != CS_NONE;
        if ((numbered && (found.series = cs_reader_series(r, &found.head)) == CS_NONE) ||
            !CS_PUSH(r->descriptions, found)) {
            r->inflated.failed = true;
            return false;
        }
    }
    return true;
}

static int read_local(struct cs_reader *r, struct cs_error *err)
{
    const struct cs_path path = cs_location_path(r->stem.text, r->location->id, 0);
    if (r->defs->foreign && !cs_exists(path.text))
        return 0; /* OTF2 makes local definitions optional */
    if (verify(r, 0, err) < 0)
        return -1;
    OTF2_DefReader *from = OTF2_Reader_GetDefReader(r->otf2, r->location->id);
    if (!from)
        return cs_fail_otf2(err, path.text);
    uint64_t count;
    OTF2_Reader_RegisterDefCallbacks(r->otf2, from, r->def_callbacks, r);
    const OTF2_ErrorCode code = OTF2_Reader_ReadAllLocalDefinitions(r->otf2, from, &count);
    OTF2_Reader_CloseDefReader(r->otf2, from);
    if (r->pieces > MOST_PIECES)
        return cs_fail(err, "%s: the descriptions inflate to more than the limit of 4 GiB",
                       path.text);
    if (code && code != OTF2_ERROR_INTERRUPTED_BY_CALLBACK)
        return cs_fail_otf2(err, path.text);
    if (!code && !r->inflated.failed && list_descriptions(r))
        return 0;
    return cs_fail(err, "%s: %s", path.text,
                   r->inflated.failed ? "out of memory for the descriptions"
                                      : "the descriptions of the calls are malformed");
}

const struct cs_descriptions *
cs_reader_begin(struct cs_reader *r, const struct cs_location *location, struct cs_error *err)
{
    /* libotf2 searches a list of all the locations that it has seen, which is quadratic. */
    enum { LOCATIONS_PER_HANDLE = 512 };
    if (r->defs->foreign && cs_survey_threads(r, location, err) < 0)
        return NULL;
    if (++r->opened % LOCATIONS_PER_HANDLE == 0 && reopen(r, err) < 0)
        return NULL;
    const int64_t offset = r->defs->ranks.at[location->rank].number[CS_RANK_CLOCK_OFFSET];
    r->shift = r->defs->foreign && offset != CS_UNKNOWN ? (uint64_t)offset : 0;
    r->location = location;
    r->pieces = 0;
    r->descriptions.stored.count = 0;
    r->inflated.failed = false;
    r->inflated.count = r->descriptions.count = r->next_numbers.count = 0;
    cs_map_clear(&r->series_by_key);
    cs_otf2_capture_errors();
    OTF2_Reader_SelectLocation(r->otf2, location->id);
    return read_local(r, err) < 0 ? NULL : &r->descriptions;
}

int cs_reader_events(struct cs_reader *r, cs_event_handler *handler, void *data,
                     struct cs_error *err)
{
    const struct cs_path path = cs_location_path(r->stem.text, r->location->id, 1);
    /* A location without events need not have a file. */
    if (cs_survey_is_idle(r) || (r->defs->foreign && !r->location->events && !cs_exists(path.text)))
        return 0;
    if (verify(r, 1, err) < 0)
        return -1;
    r->handler = handler;
    r->data = data;
    r->err = err;
    r->stopped = r->begun = false;
    memset(r->last_descriptions, 0xff, sizeof r->last_descriptions);
    r->time = r->stack.count = r->call_depth = r->event.leave = r->survey.numbered = 0;
    OTF2_EvtReader *from = OTF2_Reader_GetEvtReader(r->otf2, r->location->id);
    if (!from)
        return cs_fail_otf2(err, path.text);
    if (!r->defs->foreign) {
        OTF2_EvtReader_ApplyMappingTables(from, false);
        OTF2_EvtReader_ApplyClockOffsets(from, false);
    }
    uint64_t events = 0;
    OTF2_Reader_RegisterEvtCallbacks(r->otf2, from, r->evt_callbacks, r);
    const OTF2_ErrorCode code = OTF2_Reader_ReadAllLocalEvents(r->otf2, from, &events);
    OTF2_Reader_CloseEvtReader(r->otf2, from);
    if (r->stopped)
        return -1;
    return code ? cs_fail_otf2(err, path.text) : cs_reader_finish(r, events);
}
