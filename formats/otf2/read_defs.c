/* Reads the global definitions. Other tools number theirs sparsely and write them in any order, so
 * all records are collected first and resolved afterwards. */
#include "formats/base/clock.h"
#include "formats/base/text.h"
#include "formats/otf2/layout.h"

enum kind { NODE, PROCESS, LOCATION, REGION, GROUP, COMM, SOURCE, CONTEXT, KINDS };

static const char *const kind_names[KINDS] = {
    "system tree node", "location group",       "location",       "region", "group",
    "communicator",     "source code location", "calling context"};

/* Any definition: its callback says what the fields hold. */
struct record {
    uint64_t id, value;
    uint32_t name, ref[3];
    uint32_t index; /* in cs_defs, or CS_NONE */
    const uint64_t *members;
};

struct property {
    enum kind kind;
    uint64_t owner;
    uint32_t name;
    OTF2_Type type;
    OTF2_AttributeValue value;
};

struct reading {
    struct cs_defs *defs;
    struct cs_defs scratch; /* owns the member lists */
    struct cs_map strings, by_id[KINDS];
    CS_ARRAY(struct record) records[KINDS];
    CS_ARRAY(struct property) properties;
    struct record world; /* the locations of the ranks */
    struct cs_error fault;
};

static OTF2_CallbackCode outcome(struct reading *r, bool allocated)
{
    r->defs->failed = r->defs->failed || !allocated;
    return r->defs->failed ? OTF2_CALLBACK_INTERRUPT : OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode add(struct reading *r, enum kind kind, struct record record)
{
    record.index = CS_NONE;
    const uint64_t *slot = cs_map_at(&r->by_id[kind], record.id, r->records[kind].count);
    return outcome(r,
                   slot && (*slot < r->records[kind].count || CS_PUSH(r->records[kind], record)));
}

static OTF2_CallbackCode on_clock(void *data, uint64_t per_second, uint64_t start, uint64_t length,
                                  uint64_t date)
{
    struct cs_defs *defs = ((struct reading *)data)->defs;
    if ((defs->ticks_per_second = per_second)) {
        defs->start = cs_ticks_to_ns(start, per_second);
        defs->length = cs_ticks_to_ns(length, per_second);
    }
    defs->date = date == OTF2_UNDEFINED_TIMESTAMP ? 0 : date;
    return OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_string(void *data, OTF2_StringRef id, const char *text)
{
    struct reading *r = data;
    return outcome(r, cs_map_at(&r->strings, id, (uintptr_t)cs_defs_keep_text(r->defs, text)));
}

static OTF2_CallbackCode on_node(void *data, uint32_t id, uint32_t name, uint32_t class,
                                 uint32_t parent)
{
    return add(data, NODE, (struct record){.id = id, .name = name, .ref = {parent, class}});
}

static OTF2_CallbackCode on_process(void *data, uint32_t id, uint32_t name,
                                    CS_UNUSED OTF2_LocationGroupType type, uint32_t node,
                                    CS_UNUSED uint32_t creator)
{
    return add(data, PROCESS, (struct record){.id = id, .name = name, .ref = {node}});
}

static OTF2_CallbackCode on_location(void *data, uint64_t id, uint32_t name, OTF2_LocationType type,
                                     uint64_t events, uint32_t process)
{
    return add(data, LOCATION, (struct record){id, events, name, {process, type}, 0, NULL});
}

static OTF2_CallbackCode on_region(void *data, uint32_t id, uint32_t name,
                                   CS_UNUSED uint32_t canonical, CS_UNUSED uint32_t description,
                                   CS_UNUSED OTF2_RegionRole role, OTF2_Paradigm paradigm,
                                   CS_UNUSED OTF2_RegionFlag flags, CS_UNUSED uint32_t file,
                                   CS_UNUSED uint32_t first_line, CS_UNUSED uint32_t last_line)
{
    return add(data, REGION, (struct record){.id = id, .name = name, .ref = {paradigm}});
}

static OTF2_CallbackCode on_group(void *data, uint32_t id, uint32_t name, OTF2_GroupType type,
                                  OTF2_Paradigm paradigm, CS_UNUSED OTF2_GroupFlag flags,
                                  uint32_t size, const uint64_t *members)
{
    struct reading *r = data;
    const struct record group = {
        id, size, name, {paradigm}, 0, cs_defs_keep(&r->scratch, members, size * sizeof *members)};
    if (!group.members)
        return outcome(r, false);
    if (type == OTF2_GROUP_TYPE_COMM_LOCATIONS && paradigm == OTF2_PARADIGM_MPI)
        r->world = group;
    const bool ranks = type == OTF2_GROUP_TYPE_COMM_GROUP || type == OTF2_GROUP_TYPE_COMM_SELF;
    return ranks ? add(r, GROUP, group) : OTF2_CALLBACK_SUCCESS;
}

static OTF2_CallbackCode on_intercomm(void *data, uint32_t id, uint32_t name, uint32_t group,
                                      uint32_t second, uint32_t parent,
                                      CS_UNUSED OTF2_CommFlag flags)
{
    return add(data, COMM, (struct record){.id = id, .name = name, .ref = {group, second, parent}});
}

static OTF2_CallbackCode on_comm(void *data, uint32_t id, uint32_t name, uint32_t group,
                                 uint32_t parent, OTF2_CommFlag flags)
{
    return on_intercomm(data, id, name, group, CS_NONE, parent, flags);
}

static OTF2_CallbackCode on_source(void *data, uint32_t id, uint32_t file, uint32_t line)
{
    return add(data, SOURCE, (struct record){.id = id, .name = file, .value = line});
}

static OTF2_CallbackCode on_context(void *data, uint32_t id, uint32_t region, uint32_t source,
                                    uint32_t parent)
{
    return add(data, CONTEXT, (struct record){.id = id, .ref = {region, source, parent}});
}

#define ON_PROPERTY(function, kind, owner_type)                                                    \
    static OTF2_CallbackCode function(void *data, owner_type owner, uint32_t name, OTF2_Type type, \
                                      OTF2_AttributeValue value)                                   \
    {                                                                                              \
        struct reading *r = data;                                                                  \
        return outcome(                                                                            \
            r, r->defs->foreign ||                                                                 \
                   CS_PUSH(r->properties, (struct property){kind, owner, name, type, value}));     \
    }
ON_PROPERTY(on_process_property, PROCESS, uint32_t)
ON_PROPERTY(on_location_property, LOCATION, uint64_t)
ON_PROPERTY(on_context_property, CONTEXT, uint32_t)

static OTF2_ErrorCode collect(OTF2_Reader *from, struct reading *r)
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

/* Keeps the first fault. Resolving goes on with harmless values. */
#define FAULT(r, ...) ((r)->fault.text[0] ? (void)0 : cs_error_set(&(r)->fault, false, __VA_ARGS__))

static struct record *find(struct reading *r, enum kind kind, uint64_t id)
{
    const uint64_t *slot = cs_map_find(&r->by_id[kind], id);
    return slot ? &r->records[kind].at[*slot] : NULL;
}

static struct record *require(struct reading *r, enum kind kind, uint64_t id)
{
    struct record *record = find(r, kind, id);
    if (!record)
        FAULT(r, "%s %" PRIu64 " is used but not defined", kind_names[kind], id);
    return record;
}

static const char *text(struct reading *r, uint32_t id)
{
    const uint64_t *found = cs_map_find(&r->strings, id);
    if (!found && id != OTF2_UNDEFINED_STRING)
        FAULT(r, "string %" PRIu32 " is used but not defined", id);
    return found ? (const char *)(uintptr_t)*found : "";
}

/* The nearest ancestor of class "node", or else the process's own parent. */
static uint32_t resolve_host(struct reading *r, uint32_t id)
{
    struct record *host = require(r, NODE, id), *node = host;
    for (size_t steps = 0; node && steps < r->records[NODE].count; steps++) {
        if (strcmp(text(r, node->ref[1]), "node") == 0) {
            host = node;
            break;
        }
        node = find(r, NODE, node->ref[0]);
    }
    if (host && host->index == CS_NONE) {
        host->index = (uint32_t)r->defs->hosts.count;
        CS_DEFINE(r->defs, hosts, text(r, host->name));
    }
    return host ? host->index : 0;
}

static void resolve_ranks(struct reading *r)
{
    if (!r->world.value || r->world.value > CS_MAX_RANKS)
        FAULT(r, "it has %" PRIu64 " MPI ranks; collscope reads from 1 to %u", r->world.value,
              CS_MAX_RANKS);
    for (uint32_t rank = 0; rank < r->world.value && !r->fault.text[0]; rank++) {
        const struct record *location = require(r, LOCATION, r->world.members[rank]);
        struct record *process = location ? require(r, PROCESS, location->ref[0]) : NULL;
        if (!process)
            return;
        if (process->index != CS_NONE)
            FAULT(r, "ranks %" PRIu32 " and %" PRIu32 " are one process", process->index, rank);
        process->index = rank;
        CS_DEFINE(r->defs, ranks, cs_rank_unknown(resolve_host(r, process->ref[0])));
    }
    CS_EACH (location, r->records[LOCATION]) {
        const struct record *process = require(r, PROCESS, location->ref[0]);
        if (!process || process->index == CS_NONE ||
            location->ref[1] != OTF2_LOCATION_TYPE_CPU_THREAD)
            continue;
        location->index = (uint32_t)r->defs->locations.count;
        CS_DEFINE(r->defs, locations,
                  (struct cs_location){
                      .id = location->id, .events = location->value, .rank = process->index});
    }
}

static void resolve_region(struct reading *r, const struct record *record)
{
    struct cs_region region = {.name = text(r, record->name), .ref = (uint32_t)record->id};
    /* EZTrace calls no region an MPI one, and names Fortran's as the linker does. */
    region.mpi = record->ref[0] == OTF2_PARADIGM_MPI ||
                 (r->defs->foreign && strncasecmp(region.name, "MPI_", 4) == 0);
    char name[64];
    const size_t length = (size_t)snprintf(name, sizeof name, "%s", region.name);
    if (length && length < sizeof name && name[length - 1] == '_')
        name[length - 1] = '\0';
    region.op = region.mpi ? cs_op_find(name) : CS_OPS;
    if (!r->defs->foreign && region.mpi && region.op != r->defs->regions.count)
        FAULT(r, "region %" PRIu32 " is not the operation of that number", region.ref);
    CS_DEFINE(r->defs, regions, region);
}

/* CS_NONE for a group of another paradigm. `seen` has a stamp per rank. */
static uint32_t resolve_group(struct reading *r, uint32_t id, uint32_t *ranks, uint64_t *seen)
{
    struct record *group = r->defs->foreign ? find(r, GROUP, id) : require(r, GROUP, id);
    if (!group || group->ref[0] != OTF2_PARADIGM_MPI || group->index != CS_NONE)
        return group ? group->index : CS_NONE;
    for (size_t i = 0; i < group->value; i++) {
        const uint64_t rank = group->members[i];
        if (rank >= r->defs->ranks.count || seen[rank] == group->id + 1) {
            FAULT(r, "group %" PRIu32 " has an unknown or repeated rank", id);
            return CS_NONE;
        }
        seen[rank] = group->id + 1;
        ranks[i] = (uint32_t)rank;
    }
    return group->index = cs_defs_group(r->defs, ranks, (uint32_t)group->value);
}

static void name_comm(struct reading *r, const char *name, struct cs_comm *comm)
{
    const size_t length = r->defs->foreign ? strlen(name) : strcspn(name, " ");
    const bool world = length == 14 && strncmp(name, "MPI_COMM_WORLD", length) == 0;
    if (r->defs->foreign) {
        comm->id = cs_defs_keep_text(r->defs, cs_path("comm%" PRIu32, comm->ref).text);
        comm->name = name;
    } else {
        comm->id = cs_defs_keep_text(r->defs, cs_path("%.*s", (int)length, name).text);
        const int inner = (int)(strlen(name) - length) - 3; /* without " (" and ")" */
        comm->name =
            inner > 0 ? cs_defs_keep_text(r->defs, cs_path("%.*s", inner, name + length + 2).text)
                      : "";
    }
    comm->id = world ? "world" : comm->id;
    comm->name = world && r->defs->foreign ? "" : comm->name;
}

static void resolve_comms(struct reading *r)
{
    uint32_t *ranks = calloc(r->defs->ranks.count + 1, sizeof *ranks);
    uint64_t *seen = calloc(r->defs->ranks.count + 1, sizeof *seen);
    for (size_t i = 0; !outcome(r, ranks && seen) && i < r->records[COMM].count; i++) {
        struct record *record = &r->records[COMM].at[i];
        const struct record *parent = find(r, COMM, record->ref[2]);
        struct cs_comm comm = {.group = resolve_group(r, record->ref[0], ranks, seen),
                               .second = CS_NONE,
                               .parent = parent ? parent->index : CS_NONE,
                               .ref = (uint32_t)record->id};
        if (record->ref[1] != CS_NONE)
            comm.second = resolve_group(r, record->ref[1], ranks, seen);
        if (comm.group == CS_NONE)
            continue;
        name_comm(r, text(r, record->name), &comm);
        record->index = (uint32_t)r->defs->comms.count;
        CS_DEFINE(r->defs, comms, comm);
    }
    free(ranks);
    free(seen);
}

static void set_rank_property(struct reading *r, const struct property *p, struct cs_rank *rank)
{
    const char *name = text(r, p->name);
    for (size_t i = 0; i < CS_RANK_NUMBERS && p->type == OTF2_TYPE_INT64; i++)
        if (strcmp(name, cs_rank_number_names[i]) == 0)
            rank->number[i] = p->value.int64;
    for (size_t i = 0; i < CS_RANK_TEXTS && p->type == OTF2_TYPE_STRING; i++)
        if (strcmp(name, cs_rank_text_names[i]) == 0)
            rank->text[i] = text(r, p->value.stringRef);
    if (rank->number[CS_RANK_ENDING] >= CS_ENDINGS)
        FAULT(r, "a rank has an unknown ending");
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
static const char *path_text(struct reading *r, uint32_t id)
{
    const char *escaped = text(r, id);
    char *path = strchr(escaped, '\\') ? cs_defs_keep(r->defs, escaped, strlen(escaped) + 1) : NULL;
    if (path)
        cs_utf8_unescape(path);
    return path ? path : escaped;
}

/* `frames` has one entry per calling context. A site's property follows those of its frames. */
static void set_frame_property(struct reading *r, const struct property *p, struct record *context,
                               struct cs_frame *frames)
{
    const char *name = text(r, p->name);
    struct cs_frame *frame = &frames[context - r->records[CONTEXT].at];
    if (strcmp(name, CS_FRAME_MODULE) == 0)
        frame->module = path_text(r, p->value.stringRef);
    if (strcmp(name, CS_FRAME_BUILD_ID) == 0)
        frame->build_id = text(r, p->value.stringRef);
    if (strcmp(name, CS_FRAME_OFFSET) == 0)
        frame->offset = p->value.uint64;
    if (strcmp(name, CS_FRAME_SITE) != 0)
        return;
    struct cs_site site = {.first = (uint32_t)r->defs->frames.count};
    for (; context && site.depth < CS_MAX_DEPTH; context = find(r, CONTEXT, context->ref[2])) {
        const struct record *region = require(r, REGION, context->ref[0]);
        const struct record *source = require(r, SOURCE, context->ref[1]);
        frame = &frames[context - r->records[CONTEXT].at];
        if (!region || !source || !frame->module || !frame->build_id)
            break;
        frame->function = text(r, region->name);
        frame->file = text(r, source->name);
        frame->line = (uint32_t)source->value;
        CS_DEFINE(r->defs, frames, *frame);
        site.depth++;
    }
    if (context || p->value.uint64 != r->defs->sites.count)
        FAULT(r, "call site %" PRIu64 " is malformed", p->value.uint64);
    CS_DEFINE(r->defs, sites, site);
}

static void resolve_properties(struct reading *r)
{
    struct cs_frame *frames = calloc(r->records[CONTEXT].count + 1, sizeof *frames);
    for (size_t i = 0; !outcome(r, frames) && i < r->properties.count; i++) {
        const struct property *p = &r->properties.at[i];
        struct record *owner = require(r, p->kind, p->owner);
        if (owner && p->kind == CONTEXT)
            set_frame_property(r, p, owner, frames);
        else if (owner && owner->index != CS_NONE && p->kind == PROCESS)
            set_rank_property(r, p, &r->defs->ranks.at[owner->index]);
        else if (owner && owner->index != CS_NONE)
            set_seal(text(r, p->name), p->value.uint64, &r->defs->locations.at[owner->index]);
    }
    free(frames);
}

int cs_read_definitions(OTF2_Reader *from, const char *path, struct cs_defs *defs,
                        struct cs_error *err)
{
    struct reading state = {.defs = defs}, *r = &state;
    if (collect(from, r) != OTF2_SUCCESS)
        FAULT(r, "%s", cs_otf2_complaint());
    if (!defs->ticks_per_second)
        FAULT(r, "it defines no clock");
    resolve_ranks(r);
    CS_EACH (region, r->records[REGION])
        resolve_region(r, region);
    resolve_comms(r);
    resolve_properties(r);
    CS_SORT(defs->locations, cs_location_compare);
    for (size_t kind = 0; kind < KINDS; kind++) {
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
