/* Reads the global definitions. Other tools number theirs sparsely and write them in any order, so
 * all records are collected first and resolved afterwards. */
#include "formats/base/clock.h"
#include "formats/base/text.h"
#include "formats/otf2/raw_defs.h"

static const char *const kind_names[CS_DEF_KINDS] = {"system tree node",
                                                     "location group",
                                                     "location",
                                                     "region",
                                                     "group",
                                                     "group",
                                                     "communicator",
                                                     "source code location",
                                                     "calling context",
                                                     "window",
                                                     "I/O paradigm",
                                                     "file",
                                                     "I/O handle"};

static OTF2_CallbackCode outcome(struct cs_raw_defs *r, bool allocated)
{
    r->defs->failed = r->defs->failed || !allocated;
    return r->defs->failed ? OTF2_CALLBACK_INTERRUPT : OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode add(struct cs_raw_defs *r, enum cs_raw_def_kind kind,
                             struct cs_raw_def record)
{
    record.index = CS_NONE;
    const uint64_t *slot = cs_map_at(&r->by_id[kind], record.id, r->records[kind].count);
    return outcome(r,
                   slot && (*slot < r->records[kind].count || CS_PUSH(r->records[kind], record)));
}

static OTF2_CallbackCode on_clock(void *data, uint64_t per_second, uint64_t start, uint64_t length,
                                  uint64_t date)
{
    struct cs_defs *defs = ((struct cs_raw_defs *)data)->defs;
    if ((defs->ticks_per_second = per_second)) {
        defs->start = cs_ticks_to_ns(start, per_second);
        defs->length = cs_ticks_to_ns(length, per_second);
    }
    defs->date = date == OTF2_UNDEFINED_TIMESTAMP ? 0 : date;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_string(void *data, OTF2_StringRef id, const char *text)
{
    struct cs_raw_defs *r = data;
    return outcome(r, cs_map_at(&r->strings, id, (uintptr_t)cs_defs_keep_text(r->defs, text)));
}

static OTF2_CallbackCode on_node(void *data, uint32_t id, uint32_t name, uint32_t class,
                                 uint32_t parent)
{
    return add(data, CS_DEF_NODE,
               (struct cs_raw_def){.id = id, .name = name, .ref = {parent, class}});
}

static OTF2_CallbackCode on_process(void *data, uint32_t id, uint32_t name,
                                    OTF2_LocationGroupType type, uint32_t node,
                                    CS_UNUSED uint32_t creator)
{
    return add(data, CS_DEF_PROCESS,
               (struct cs_raw_def){.id = id, .name = name, .ref = {node, type}});
}

static OTF2_CallbackCode on_location(void *data, uint64_t id, uint32_t name, OTF2_LocationType type,
                                     uint64_t events, uint32_t process)
{
    return add(data, CS_DEF_LOCATION,
               (struct cs_raw_def){id, events, name, {process, type}, 0, NULL});
}

static OTF2_CallbackCode on_region(void *data, uint32_t id, uint32_t name,
                                   CS_UNUSED uint32_t canonical, CS_UNUSED uint32_t description,
                                   OTF2_RegionRole role, OTF2_Paradigm paradigm,
                                   CS_UNUSED OTF2_RegionFlag flags, CS_UNUSED uint32_t file,
                                   CS_UNUSED uint32_t first_line, CS_UNUSED uint32_t last_line)
{
    return add(data, CS_DEF_REGION,
               (struct cs_raw_def){.id = id, .name = name, .ref = {paradigm, role}});
}

static OTF2_CallbackCode on_group(void *data, uint32_t id, uint32_t name, OTF2_GroupType type,
                                  OTF2_Paradigm paradigm, OTF2_GroupFlag flags, uint32_t size,
                                  const uint64_t *members)
{
    struct cs_raw_defs *r = data;
    const bool lists_ranks =
        type == OTF2_GROUP_TYPE_COMM_LOCATIONS || type == CS_GROUP_TYPE_COMM_LOCATION_GROUPS;
    if (paradigm != OTF2_PARADIGM_MPI ||
        !(lists_ranks || type == OTF2_GROUP_TYPE_COMM_GROUP || type == OTF2_GROUP_TYPE_COMM_SELF))
        return OTF2_CALLBACK_SUCCESS;
    const size_t lists = r->records[CS_DEF_RANK_LIST].count;
    const struct cs_raw_def group = {
        .id = id,
        .value = type == OTF2_GROUP_TYPE_COMM_SELF ? 0 : size,
        .name = name,
        .ref = {type, flags, lists ? (uint32_t)lists - 1 : 0},
        .members = cs_defs_keep(&r->scratch, members, size * sizeof *members)};
    return group.members ? add(r, lists_ranks ? CS_DEF_RANK_LIST : CS_DEF_GROUP, group)
                         : outcome(r, false);
}

static OTF2_CallbackCode on_intercomm(void *data, uint32_t id, uint32_t name, uint32_t group,
                                      uint32_t second, uint32_t parent,
                                      CS_UNUSED OTF2_CommFlag flags)
{
    return add(data, CS_DEF_COMM,
               (struct cs_raw_def){.id = id, .name = name, .ref = {group, second, parent}});
}

static OTF2_CallbackCode on_comm(void *data, uint32_t id, uint32_t name, uint32_t group,
                                 uint32_t parent, OTF2_CommFlag flags)
{
    return on_intercomm(data, id, name, group, CS_NONE, parent, flags);
}

static OTF2_CallbackCode on_source(void *data, uint32_t id, uint32_t file, uint32_t line)
{
    return add(data, CS_DEF_SOURCE, (struct cs_raw_def){.id = id, .name = file, .value = line});
}

static OTF2_CallbackCode on_context(void *data, uint32_t id, uint32_t region, uint32_t source,
                                    uint32_t parent)
{
    return add(data, CS_DEF_CONTEXT,
               (struct cs_raw_def){.id = id, .ref = {region, source, parent}});
}

static OTF2_CallbackCode on_window(void *data, uint32_t id, uint32_t name, uint32_t comm,
                                   CS_UNUSED OTF2_RmaWinFlag flags)
{
    return add(data, CS_DEF_WINDOW, (struct cs_raw_def){.id = id, .name = name, .ref = {comm}});
}

static OTF2_CallbackCode
on_io_paradigm(void *data, OTF2_IoParadigmRef id, uint32_t identification, CS_UNUSED uint32_t name,
               CS_UNUSED OTF2_IoParadigmClass class, CS_UNUSED OTF2_IoParadigmFlag flags,
               CS_UNUSED uint8_t count, CS_UNUSED const OTF2_IoParadigmProperty *properties,
               CS_UNUSED const OTF2_Type *types, CS_UNUSED const OTF2_AttributeValue *values)
{
    return add(data, CS_DEF_IO_PARADIGM, (struct cs_raw_def){.id = id, .name = identification});
}

static OTF2_CallbackCode on_file(void *data, uint32_t id, uint32_t name, CS_UNUSED uint32_t scope)
{
    return add(data, CS_DEF_FILE, (struct cs_raw_def){.id = id, .name = name});
}

static OTF2_CallbackCode on_io_handle(void *data, uint32_t id, uint32_t name, uint32_t file,
                                      OTF2_IoParadigmRef paradigm,
                                      CS_UNUSED OTF2_IoHandleFlag flags, uint32_t comm,
                                      CS_UNUSED uint32_t parent)
{
    return add(data, CS_DEF_IO_HANDLE,
               (struct cs_raw_def){.id = id, .name = name, .ref = {comm, file, paradigm}});
}

#define ON_PROPERTY(function, kind, owner_type)                                                    \
    static OTF2_CallbackCode function(void *data, owner_type owner, uint32_t name, OTF2_Type type, \
                                      OTF2_AttributeValue value)                                   \
    {                                                                                              \
        struct cs_raw_defs *r = data;                                                              \
        return outcome(r, r->defs->foreign ||                                                      \
                              CS_PUSH(r->properties, (struct cs_raw_def_property){                 \
                                                         kind, owner, name, type, value}));        \
    }
ON_PROPERTY(on_process_property, CS_DEF_PROCESS, uint32_t)
ON_PROPERTY(on_location_property, CS_DEF_LOCATION, uint64_t)
ON_PROPERTY(on_context_property, CS_DEF_CONTEXT, uint32_t)

static OTF2_ErrorCode collect(OTF2_Reader *from, struct cs_raw_defs *r)
{
    OTF2_GlobalDefReader *reader = OTF2_Reader_GetGlobalDefReader(from);
    OTF2_GlobalDefReaderCallbacks *on = OTF2_GlobalDefReaderCallbacks_New();
    OTF2_ErrorCode code = OTF2_ERROR_INVALID;
    if (reader && on) {
        OTF2_GlobalDefReaderCallbacks_SetClockPropertiesCallback(on, on_clock);
        OTF2_GlobalDefReaderCallbacks_SetStringCallback(on, on_string);
        OTF2_GlobalDefReaderCallbacks_SetSystemTreeNodeCallback(on, on_node);
        OTF2_GlobalDefReaderCallbacks_SetLocationGroupCallback(on, on_process);
        OTF2_GlobalDefReaderCallbacks_SetLocationCallback(on, on_location);
        OTF2_GlobalDefReaderCallbacks_SetRegionCallback(on, on_region);
        OTF2_GlobalDefReaderCallbacks_SetGroupCallback(on, on_group);
        OTF2_GlobalDefReaderCallbacks_SetCommCallback(on, on_comm);
        OTF2_GlobalDefReaderCallbacks_SetInterCommCallback(on, on_intercomm);
        OTF2_GlobalDefReaderCallbacks_SetRmaWinCallback(on, on_window);
        OTF2_GlobalDefReaderCallbacks_SetIoParadigmCallback(on, on_io_paradigm);
        OTF2_GlobalDefReaderCallbacks_SetIoRegularFileCallback(on, on_file);
        OTF2_GlobalDefReaderCallbacks_SetIoHandleCallback(on, on_io_handle);
        OTF2_GlobalDefReaderCallbacks_SetSourceCodeLocationCallback(on, on_source);
        OTF2_GlobalDefReaderCallbacks_SetCallingContextCallback(on, on_context);
        OTF2_GlobalDefReaderCallbacks_SetLocationGroupPropertyCallback(on, on_process_property);
        OTF2_GlobalDefReaderCallbacks_SetLocationPropertyCallback(on, on_location_property);
        OTF2_GlobalDefReaderCallbacks_SetCallingContextPropertyCallback(on, on_context_property);
        OTF2_Reader_RegisterGlobalDefCallbacks(from, reader, on, r);
        uint64_t count;
        code = OTF2_Reader_ReadAllGlobalDefinitions(from, reader, &count);
        OTF2_Reader_CloseGlobalDefReader(from, reader);
    }
    OTF2_GlobalDefReaderCallbacks_Delete(on);
    return code;
}

struct cs_raw_def *cs_raw_def_find(struct cs_raw_defs *r, enum cs_raw_def_kind kind, uint64_t id)
{
    const uint64_t *slot = cs_map_find(&r->by_id[kind], id);
    return slot ? &r->records[kind].at[*slot] : NULL;
}

struct cs_raw_def *cs_raw_def_require(struct cs_raw_defs *r, enum cs_raw_def_kind kind, uint64_t id)
{
    struct cs_raw_def *record = cs_raw_def_find(r, kind, id);
    if (!record)
        CS_FAULT(r, "%s %" PRIu64 " is used but not defined", kind_names[kind], id);
    return record;
}

const char *cs_raw_def_text(struct cs_raw_defs *r, uint32_t id)
{
    const uint64_t *found = cs_map_find(&r->strings, id);
    if (!found && id != OTF2_UNDEFINED_STRING)
        CS_FAULT(r, "string %" PRIu32 " is used but not defined", id);
    return found ? (const char *)(uintptr_t)*found : "";
}

void cs_raw_def_tabulate(struct cs_raw_defs *r, enum cs_table table, uint64_t key, uint64_t value)
{
    outcome(r, cs_map_at(&r->tables[table], key, value));
}

/* With `labelled`, the archive gives its MPI regions the MPI paradigm. */
static void resolve_region(struct cs_raw_defs *r, const struct cs_raw_def *record, bool labelled)
{
    struct cs_region region = {.name = cs_raw_def_text(r, record->name),
                               .ref = (uint32_t)record->id};
    /* EZTrace calls no region an MPI one, and names Fortran's as the linker does. */
    char name[64];
    const size_t length = (size_t)snprintf(name, sizeof name, "%s", region.name);
    if (length && length < sizeof name && name[length - 1] == '_')
        name[length - 1] = '\0';
    const bool by_name = r->defs->foreign && strncasecmp(name, "MPI_", 4) == 0 &&
                         (!labelled || cs_op_find(name) != CS_OPS);
    /* An artificial region is no call: it may span the whole run. */
    region.mpi = by_name || (record->ref[0] == OTF2_PARADIGM_MPI &&
                             record->ref[1] != OTF2_REGION_ROLE_ARTIFICIAL);
    region.op = region.mpi ? cs_op_find(name) : CS_OPS;
    if (!r->defs->foreign && region.mpi && region.op != r->defs->regions.count)
        CS_FAULT(r, "region %" PRIu32 " is not the operation of that number", region.ref);
    CS_DEFINE(r->defs, regions, region);
}

/* Returns whether any region is an MPI call. */
static bool resolve_regions(struct cs_raw_defs *r)
{
    bool labelled = false, any = false;
    CS_EACH (region, r->records[CS_DEF_REGION])
        labelled = labelled || region->ref[0] == OTF2_PARADIGM_MPI;
    CS_EACH (region, r->records[CS_DEF_REGION])
        resolve_region(r, region, labelled);
    CS_EACH (region, r->defs->regions)
        any = any || region->mpi;
    for (uint16_t op = 0; r->defs->foreign && op < CS_OPS; op++)
        CS_DEFINE(r->defs, regions, (struct cs_region){cs_ops[op].function, CS_NONE, op, true});
    return any;
}

/* Passes over a window or file whose communicator is not one of MPI's. */
static void resolve_handle(struct cs_raw_defs *r, const struct cs_raw_def *record,
                           enum cs_table table, const char *name)
{
    const struct cs_raw_def *comm = cs_raw_def_find(r, CS_DEF_COMM, record->ref[0]);
    const uint64_t *self = cs_map_find(&r->tables[CS_SELF_COMMS], record->ref[0]);
    const uint32_t index = self ? (uint32_t)*self : comm ? comm->index : CS_NONE;
    if (index == CS_NONE)
        return;
    cs_raw_def_tabulate(r, table, record->id,
                        (uint64_t)r->defs->handles.count << 32 | record->ref[0]);
    CS_DEFINE(r->defs, handles, (struct cs_handle){name, index, table == CS_FILES});
}

static void resolve_handles(struct cs_raw_defs *r)
{
    CS_EACH (window, r->records[CS_DEF_WINDOW])
        resolve_handle(r, window, CS_WINDOWS, "");
    CS_EACH (handle, r->records[CS_DEF_IO_HANDLE]) {
        const struct cs_raw_def *file = cs_raw_def_find(r, CS_DEF_FILE, handle->ref[1]);
        const struct cs_raw_def *paradigm = cs_raw_def_find(r, CS_DEF_IO_PARADIGM, handle->ref[2]);
        if (paradigm && strcmp(cs_raw_def_text(r, paradigm->name), CS_IO_PARADIGM) == 0)
            resolve_handle(r, handle, CS_FILES, file ? cs_raw_def_text(r, file->name) : "");
    }
}

static void tabulate_contexts(struct cs_raw_defs *r)
{
    CS_EACH (context, r->records[CS_DEF_CONTEXT]) {
        const struct cs_raw_def *parent = cs_raw_def_find(r, CS_DEF_CONTEXT, context->ref[2]);
        cs_raw_def_tabulate(r, CS_CONTEXTS, context->id,
                            (uint64_t)context->ref[0] << 32 | (parent ? parent->ref[0] : CS_NONE));
    }
}

static void set_rank_property(struct cs_raw_defs *r, const struct cs_raw_def_property *p,
                              struct cs_rank *rank)
{
    const char *name = cs_raw_def_text(r, p->name);
    for (size_t i = 0; i < CS_RANK_NUMBERS && p->type == OTF2_TYPE_INT64; i++)
        if (strcmp(name, cs_rank_number_names[i]) == 0)
            rank->number[i] = p->value.int64;
    for (size_t i = 0; i < CS_RANK_TEXTS && p->type == OTF2_TYPE_STRING; i++)
        if (strcmp(name, cs_rank_text_names[i]) == 0)
            rank->text[i] = cs_raw_def_text(r, p->value.stringRef);
    if (rank->number[CS_RANK_ENDING] >= CS_ENDINGS)
        CS_FAULT(r, "a rank has an unknown ending");
}

static void set_seal(const char *name, uint64_t value, struct cs_location *location)
{
    for (size_t file = 0; file < 2; file++) {
        if (strcmp(name, cs_seal_names[file][0]) == 0)
            location->seals[file].size = value;
        if (strcmp(name, cs_seal_names[file][1]) == 0)
            location->seals[file].hash = value;
    }
}

/* A module is opened by its path, which needs the bytes that the file system has. */
static const char *path_text(struct cs_raw_defs *r, uint32_t id)
{
    const char *escaped = cs_raw_def_text(r, id);
    char *path = strchr(escaped, '\\') ? cs_defs_keep(r->defs, escaped, strlen(escaped) + 1) : NULL;
    if (path)
        cs_utf8_unescape(path);
    return path ? path : escaped;
}

/* `made` is the communicator's id << 32 | the operation that made it. */
static void set_origin(struct cs_raw_defs *r, uint64_t made, uint32_t site)
{
    const struct cs_raw_def *comm = cs_raw_def_require(r, CS_DEF_COMM, made >> 32);
    if (site >= r->defs->sites.count || (uint32_t)made >= CS_OPS)
        CS_FAULT(r, "the origin of communicator %" PRIu64 " is malformed", made >> 32);
    else if (comm && comm->index < r->defs->comms.count)
        r->defs->comms.at[comm->index].origin = (struct cs_comm_origin){true, (uint16_t)made, site};
}

/* `frames` has one element per calling context. A site's property follows those of its frames. */
static void set_frame_property(struct cs_raw_defs *r, const struct cs_raw_def_property *p,
                               struct cs_raw_def *context, struct cs_frame *frames)
{
    const char *name = cs_raw_def_text(r, p->name);
    struct cs_frame *frame = &frames[context - r->records[CS_DEF_CONTEXT].at];
    if (strcmp(name, CS_FRAME_MODULE) == 0)
        frame->module = path_text(r, p->value.stringRef);
    if (strcmp(name, CS_FRAME_BUILD_ID) == 0)
        frame->build_id = cs_raw_def_text(r, p->value.stringRef);
    if (strcmp(name, CS_FRAME_OFFSET) == 0)
        frame->offset = p->value.uint64;
    if (strncmp(name, CS_FRAME_MADE_COMM, strlen(CS_FRAME_MADE_COMM)) == 0)
        set_origin(r, p->value.uint64, context->index);
    if (strcmp(name, CS_FRAME_SITE) != 0)
        return;
    context->index = (uint32_t)r->defs->sites.count;
    struct cs_site site = {.first = (uint32_t)r->defs->frames.count};
    for (; context && site.depth < CS_MAX_DEPTH;
         context = cs_raw_def_find(r, CS_DEF_CONTEXT, context->ref[2])) {
        const struct cs_raw_def *region = cs_raw_def_require(r, CS_DEF_REGION, context->ref[0]);
        const struct cs_raw_def *source = cs_raw_def_require(r, CS_DEF_SOURCE, context->ref[1]);
        frame = &frames[context - r->records[CS_DEF_CONTEXT].at];
        if (!region || !source || !frame->module || !frame->build_id)
            break;
        frame->function = cs_raw_def_text(r, region->name);
        frame->file = cs_raw_def_text(r, source->name);
        frame->line = (uint32_t)source->value;
        CS_DEFINE(r->defs, frames, *frame);
        site.depth++;
    }
    if (context || p->value.uint64 != r->defs->sites.count)
        CS_FAULT(r, "call site %" PRIu64 " is malformed", p->value.uint64);
    CS_DEFINE(r->defs, sites, site);
}

static void resolve_properties(struct cs_raw_defs *r)
{
    struct cs_frame *frames = calloc(r->records[CS_DEF_CONTEXT].count + 1, sizeof *frames);
    for (size_t i = 0; !outcome(r, frames) && i < r->properties.count; i++) {
        const struct cs_raw_def_property *p = &r->properties.at[i];
        struct cs_raw_def *owner = cs_raw_def_require(r, p->kind, p->owner);
        if (owner && p->kind == CS_DEF_CONTEXT)
            set_frame_property(r, p, owner, frames);
        else if (owner && owner->index != CS_NONE && p->kind == CS_DEF_PROCESS)
            set_rank_property(r, p, &r->defs->ranks.at[owner->index]);
        else if (owner && owner->index != CS_NONE)
            set_seal(cs_raw_def_text(r, p->name), p->value.uint64,
                     &r->defs->locations.at[owner->index]);
    }
    free(frames);
}

int cs_read_definitions(OTF2_Reader *from, const char *path, struct cs_defs *defs,
                        struct cs_map tables[CS_TABLES], struct cs_error *err)
{
    struct cs_raw_defs state = {.defs = defs, .tables = tables}, *r = &state;
    if (collect(from, r) != OTF2_SUCCESS)
        CS_FAULT(r, "%s", cs_otf2_cause().text);
    if (!defs->ticks_per_second)
        CS_FAULT(r, "it defines no clock");
    cs_resolve_ranks(r, resolve_regions(r));
    cs_resolve_comms(r);
    resolve_handles(r);
    if (defs->foreign)
        tabulate_contexts(r);
    resolve_properties(r);
    CS_SORT(defs->locations, cs_location_compare);
    for (size_t kind = 0; kind < CS_DEF_KINDS; kind++) {
        free(r->records[kind].at);
        cs_map_free(&r->by_id[kind]);
    }
    free(r->properties.at);
    cs_map_free(&r->strings);
    cs_defs_free(&r->scratch);
    if (defs->failed)
        return cs_fail_memory(err);
    return r->fault.text[0] ? cs_fail(err, "%s: %s", path, r->fault.text) : 0;
}
