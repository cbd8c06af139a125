/* Opening and closing an archive, which the team does together. */
#include "formats/base/undo.h"
#include "formats/folder/trace_files.h"
#include "formats/otf2/writer_state.h"

/* Every reader loads all global Strings, so the readable counts get no more than this many. */
enum { READABLE_STRINGS = 1 << 15 };

static OTF2_FlushType always_flush(void *writer, CS_UNUSED OTF2_FileType type,
                                   CS_UNUSED OTF2_LocationRef location, CS_UNUSED void *caller,
                                   bool final)
{
    ((struct cs_writer *)writer)->last_flush = final;
    return OTF2_FLUSH;
}

/* Each of libotf2's buffers gets one chunk. Refusing a second makes it flush and ask again. */
struct chunk {
    bool lent;
    max_align_t bytes[];
};

static void *lend_chunk(CS_UNUSED void *data, CS_UNUSED OTF2_FileType type,
                        CS_UNUSED OTF2_LocationRef location, void **slot, uint64_t size)
{
    struct chunk *chunk = *slot;
    if (chunk ? chunk->lent : !(*slot = chunk = malloc(sizeof *chunk + size)))
        return NULL;
    chunk->lent = true;
    return chunk->bytes;
}

static void return_chunk(void *writer, OTF2_FileType type, CS_UNUSED OTF2_LocationRef location,
                         void **slot, bool final)
{
    struct cs_writer *w = writer;
    struct chunk *chunk = *slot;
    if (final) {
        free(chunk);
        *slot = NULL;
    } else if (chunk) {
        chunk->lent = false;
        /* A full chunk is in the file as it is here, which saves reading it back. */
        if (type == OTF2_FILETYPE_EVENTS && !w->last_flush)
            cs_seal_add(&w->location.seals[1], chunk->bytes, CS_SEAL_STEP);
    }
}

/* With one file per location, libotf2's processes share nothing but whether its rank 0 made the
 * folder. So locations go through handles that take themselves for rank 1, and hear that it did. */
static OTF2_CallbackCode say_two(CS_UNUSED void *data, CS_UNUSED OTF2_CollectiveContext *context,
                                 uint32_t *size)
{
    *size = 2;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode say_one(CS_UNUSED void *data, CS_UNUSED OTF2_CollectiveContext *context,
                                 uint32_t *rank)
{
    *rank = 1;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode say_success(CS_UNUSED void *data,
                                     CS_UNUSED OTF2_CollectiveContext *context, void *status,
                                     uint32_t count, OTF2_Type type, CS_UNUSED uint32_t root)
{
    const bool wide = type == OTF2_TYPE_UINT64 || type == OTF2_TYPE_INT64;
    memset(status, 0, count * (wide ? sizeof(int64_t) : sizeof(int32_t)));
    return OTF2_CALLBACK_SUCCESS;
}

/* libotf2 demands the other collective callbacks, and calls them only for SIONlib files. */
static void never_called(void)
{
}

static const OTF2_CollectiveCallbacks collectives = {
    .otf2_get_size = say_two,
    .otf2_get_rank = say_one,
    .otf2_bcast = say_success,
    .otf2_barrier = (OTF2_Collectives_Barrier)never_called,
    .otf2_gather = (OTF2_Collectives_Gather)never_called,
    .otf2_gatherv = (OTF2_Collectives_Gatherv)never_called,
    .otf2_scatter = (OTF2_Collectives_Scatter)never_called,
    .otf2_scatterv = (OTF2_Collectives_Scatterv)never_called,
};

/* NULL on failure. */
static OTF2_Archive *open_handle(struct cs_writer *w)
{
    static const OTF2_FlushCallbacks flushing = {always_flush, NULL};
    static const OTF2_MemoryCallbacks memory = {lend_chunk, return_chunk};
    OTF2_Archive *handle =
        OTF2_Archive_Open(w->side.text, CS_ARCHIVE_NAME, OTF2_FILEMODE_WRITE, CS_SEAL_STEP,
                          w->definitions_chunk, OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    return handle && !OTF2_Archive_SetFlushCallbacks(handle, &flushing, w) &&
                   !OTF2_Archive_SetMemoryCallbacks(handle, &memory, w)
               ? handle
               : NULL;
}

static bool close_local(struct cs_writer *w)
{
    OTF2_Archive *local = w->local;
    w->local = NULL;
    return !local || (!OTF2_Archive_CloseEvtFiles(local) && !OTF2_Archive_CloseDefFiles(local) &&
                      !OTF2_Archive_Close(local));
}

/* A handle searches all the locations that it has had for each new one, so it gets few. */
bool cs_writer_prepare_local(struct cs_writer *w)
{
    enum { LOCATIONS_PER_HANDLE = 1024 };
    return w->begun++ % LOCATIONS_PER_HANDLE ||
           (close_local(w) && (w->local = open_handle(w)) &&
            !OTF2_Archive_SetCollectiveCallbacks(w->local, &collectives, NULL, NULL, NULL) &&
            !OTF2_Archive_OpenEvtFiles(w->local) && !OTF2_Archive_OpenDefFiles(w->local));
}

static int open_root(struct cs_writer *w, struct cs_error *err)
{
    cs_undo_add(w->side.text, CS_UNDO_TREE);
    if (cs_remove_tree(w->side.text, err) < 0 || cs_make_folder(w->side.text, err) < 0)
        return -1;
    if (!(w->root = open_handle(w)) || OTF2_Archive_SetSerialCollectiveCallbacks(w->root))
        return cs_fail_otf2(err, w->stem.text);
    return 0;
}

struct cs_writer *cs_writer_open(const struct cs_team *team, const char *folder, uint64_t locations,
                                 struct cs_error *err)
{
    cs_team_fold(team, CS_FOLD_SUM, &locations, 1);
    uint64_t run = team->rank ? 0 : cs_folder_run(folder);
    cs_team_copy(team, &run, sizeof run);
    struct cs_writer *w = calloc(1, sizeof *w);
    if (cs_team_agree(team, w ? 0 : cs_fail_memory(err), err) < 0 || !w) {
        free(w);
        return NULL;
    }
    w->team = *team;
    w->folder = cs_path("%s", folder);
    w->first_time = INT64_MAX;
    w->next_string = 1 + team->rank;
    w->strings_each = READABLE_STRINGS / CS_MAX(locations, team->size);
    w->side = cs_side_folder(folder, run);
    w->stem = cs_path("%s/" CS_ARCHIVE_NAME, w->side.text);
    /* The group of all ranks must fit one chunk. */
    w->definitions_chunk = OTF2_CHUNK_SIZE_MIN;
    while (w->definitions_chunk < 10 * locations && w->definitions_chunk < OTF2_CHUNK_SIZE_MAX)
        w->definitions_chunk *= 2;
    cs_otf2_capture_errors();
    w->attributes = OTF2_AttributeList_New();
    const int status = !w->attributes ? cs_fail_memory(err) : team->rank ? 0 : open_root(w, err);
    if (cs_team_agree(team, status, err) == 0)
        return w;
    cs_writer_close(w, &(struct cs_defs){0}, -1, err);
    return NULL;
}

void cs_writer_make_final(struct cs_writer *w)
{
    w->final = true;
}

void cs_writer_set_windows(struct cs_writer *w, uint32_t windows)
{
    w->windows = windows;
}

static bool write_definitions(struct cs_writer *w, const struct cs_defs *defs)
{
    CS_ARRAY(const char *) readable = {0};
    bool good = true;
    for (struct cs_cursor in = cs_cursor_of(&w->strings); cs_left(&in) && good;) {
        const uint64_t id = cs_get(&in);
        while (good && readable.count < id)
            good = CS_PUSH(readable, NULL);
        if (good && readable.at)
            readable.at[id - 1] = cs_get_text(&in);
    }
    OTF2_GlobalDefWriter *to = OTF2_Archive_GetGlobalDefWriter(w->root);
    good = good && to && cs_write_definitions(to, defs, readable.at, readable.count) &&
           !OTF2_Archive_CloseGlobalDefWriter(w->root, to);
    free(readable.at);
    return good;
}

static bool set_property(struct cs_writer *w, const char *name, const char *value)
{
    return !*value || !OTF2_Archive_SetProperty(w->root, name, value, true);
}

static int write_root(struct cs_writer *w, struct cs_defs *defs, struct cs_error *err)
{
    defs->locations.count = 0;
    for (struct cs_cursor in = cs_cursor_of(&w->finished); cs_left(&in);)
        CS_DEFINE(defs, locations, cs_location_get(&in, defs->ranks.count));
    CS_SORT(defs->locations, cs_location_compare);
    defs->start = CS_MIN(w->first_time, w->last_time);
    defs->length = w->last_time - defs->start;
    defs->date += defs->date ? defs->start : 0;
    cs_defs_set(defs, "COMPLETE", cs_defs_complete(defs) ? "true" : "false");
    if (defs->failed)
        return cs_fail_memory(err);

    const struct cs_path path = cs_path("%s.def", w->stem.text);
    struct cs_seal seal = {0};
    if (!write_definitions(w, defs))
        return cs_fail_otf2(err, path.text);
    if (cs_seal_file(path.text, true, &seal, err) < 0)
        return cs_fail_in(err, "the disk may be full");
    char version[16], hash[24];
    snprintf(version, sizeof version, "%d", CS_FORMAT_VERSION);
    snprintf(hash, sizeof hash, "%016" PRIx64, cs_seal_archive(seal, defs));
    bool good = !OTF2_Archive_SetCreator(w->root, CS_CREATOR " " CS_VERSION) &&
                set_property(w, CS_VERSION_PROPERTY, version) &&
                set_property(w, CS_SEAL_PROPERTY, hash);
    CS_EACH (property, defs->properties)
        good =
            good && set_property(w, cs_path(CS_PREFIX "%s", property->name).text, property->value);
    return good ? 0 : cs_fail_otf2(err, w->stem.text);
}

static int finish(struct cs_writer *w, struct cs_defs *defs, struct cs_error *err)
{
    cs_team_fold(&w->team, CS_FOLD_MIN, &w->first_time, 1);
    cs_team_fold(&w->team, CS_FOLD_MAX, &w->last_time, 1);
    if (cs_team_gather(&w->team, &w->finished, err) < 0 ||
        cs_team_gather(&w->team, &w->strings, err) < 0)
        return -1;
    if (!close_local(w))
        return cs_fail_otf2(err, w->stem.text);
    if (w->team.rank)
        return 0;
    if (write_root(w, defs, err) < 0)
        return -1;
    const struct cs_path anchor = cs_path("%s.otf2", w->stem.text);
    if (OTF2_Archive_Close(w->root))
        return cs_fail_otf2(err, anchor.text);
    struct cs_seal seal = {0};
    if (cs_seal_file(anchor.text, false, &seal, err) < 0)
        return cs_fail_in(err, "the disk may be full");
    return 0;
}

/* After a failure the handles are left open on purpose: once a write has failed, libotf2 3.0
 * frees its file buffer a second time on closing. */
int cs_writer_close(struct cs_writer *w, struct cs_defs *defs, int status, struct cs_error *err)
{
    const struct cs_team team = w->team;
    if (status == 0 && w->final)
        status = cs_writer_verify_locations(w, err);
    if ((status = cs_team_agree(&team, status, err)) == 0)
        status = cs_team_agree(&team, finish(w, defs, err), err);
    if (team.rank == 0) {
        struct cs_error ignored;
        if (status == 0)
            status = cs_writer_publish(w, defs, err);
        cs_remove_tree(w->side.text, &ignored);
        cs_undo_drop(w->side.text);
    }
    if (w->attributes)
        OTF2_AttributeList_Delete(w->attributes);
    cs_buf_free(&w->finished);
    cs_buf_free(&w->strings);
    cs_buf_free(&w->pending);
    cs_buf_free(&w->scratch);
    cs_map_free(&w->strings_by_hash);
    cs_map_free(&w->transfers.lists);
    free(w->transfers.links.at);
    free(w->readable.at);
    free(w);
    return cs_team_agree(&team, status, err);
}
