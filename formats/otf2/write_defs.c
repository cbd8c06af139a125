/* The global definitions, in the order and with the names that Score-P uses, for Vampir's sake. */
#include "formats/base/clock.h"
#include "formats/base/hash.h"
#include "formats/base/text.h"
#include "formats/otf2/layout.h"

enum { LONGEST_STRING = 8192 };

struct writing {
    OTF2_GlobalDefWriter *to;
    const struct cs_defs *defs;
    struct cs_map strings, functions, files;
    uint32_t string_count, region_count;
    bool failed;
};

/* Nothing is written after a failure, because libotf2 does not survive that. */
#define WRITE(w, kind, ...)                                                                        \
    ((w)->failed = (w)->failed || OTF2_GlobalDefWriter_Write##kind((w)->to, __VA_ARGS__))

/* Defines the String on first use. python3-otf2 opens no archive that has one of invalid UTF-8. */
static OTF2_StringRef string(struct writing *w, const char *text)
{
    const uint64_t *id = cs_map_at(&w->strings, cs_hash_text(text, 0), w->string_count);
    if (id && *id == w->string_count) {
        char cut[LONGEST_STRING];
        cs_utf8_escape(cut, sizeof cut, text);
        WRITE(w, String, w->string_count++, cut);
    }
    w->failed = w->failed || !id;
    return id ? (uint32_t)*id : 0;
}

static OTF2_AttributeValue text_value(struct writing *w, const char *text)
{
    return (OTF2_AttributeValue){.stringRef = string(w, text)};
}

static void write_attributes(struct writing *w)
{
    static const struct {
        const char *name, *meaning;
        OTF2_Type type;
    } attributes[CS_ATTRIBUTES] = {
        {"collscope::description", "Index of the call's description in the local definitions",
         OTF2_TYPE_UINT32},
        {"collscope::number", "The call's number, where it does not follow the one before",
         OTF2_TYPE_UINT64},
        {"collscope::unfinished", "The rank never returned from the call", OTF2_TYPE_UINT8},
        {"collscope::counts", "Element counts by peer; N*C stands for N peers with count C",
         OTF2_TYPE_STRING},
        {"SOURCE_CODE_LOCATION", "Source code location", OTF2_TYPE_SOURCE_CODE_LOCATION},
        {"collscope::polling",
         "A polling loop that spun (1), computed (2), or may have done either (3)",
         OTF2_TYPE_UINT8},
        {"collscope::handle", "The window, or the file counted on from the windows",
         OTF2_TYPE_UINT32},
        {"collscope::communicator", "The communicator of the probed message", OTF2_TYPE_COMM},
        {"collscope::sender", "The rank that sent the probed message", OTF2_TYPE_UINT32},
        {"collscope::tag", "The tag of the probed message", OTF2_TYPE_UINT32},
    };
    for (uint32_t i = 0; i < CS_ATTRIBUTES; i++)
        WRITE(w, Attribute, i, string(w, attributes[i].name), string(w, attributes[i].meaning),
              attributes[i].type);
    static const char *const parameters[CS_PARAMETERS] = {
        "collscope::started", "collscope::completed", "collscope::probed_bytes",
        "collscope::sync_number"};
    for (uint32_t i = 0; i < CS_PARAMETERS; i++)
        WRITE(w, Parameter, i, string(w, parameters[i]), OTF2_PARAMETER_TYPE_UINT64);
}

static void write_hosts(struct writing *w)
{
    WRITE(w, SystemTreeNode, 0, string(w, "cluster"), string(w, "machine"),
          OTF2_UNDEFINED_SYSTEM_TREE_NODE);
    WRITE(w, SystemTreeNodeDomain, 0, OTF2_SYSTEM_TREE_DOMAIN_MACHINE);
    for (uint32_t i = 0; i < w->defs->hosts.count; i++) {
        WRITE(w, SystemTreeNode, i + 1, string(w, w->defs->hosts.at[i]), string(w, "node"), 0);
        WRITE(w, SystemTreeNodeDomain, i + 1, OTF2_SYSTEM_TREE_DOMAIN_SHARED_MEMORY);
    }
}

static void write_rank(struct writing *w, uint32_t id)
{
    const struct cs_rank *rank = &w->defs->ranks.at[id];
    char name[32];
    snprintf(name, sizeof name, "MPI Rank %" PRIu32, id);
    WRITE(w, LocationGroup, id, string(w, name), OTF2_LOCATION_GROUP_TYPE_PROCESS, rank->host + 1,
          OTF2_UNDEFINED_LOCATION_GROUP);
    for (size_t i = 0; i < CS_RANK_NUMBERS; i++)
        if (rank->number[i] != CS_UNKNOWN)
            WRITE(w, LocationGroupProperty, id, string(w, cs_rank_number_names[i]), OTF2_TYPE_INT64,
                  (OTF2_AttributeValue){.int64 = rank->number[i]});
    for (size_t i = 0; i < CS_RANK_TEXTS; i++)
        if (*rank->text[i])
            WRITE(w, LocationGroupProperty, id, string(w, cs_rank_text_names[i]), OTF2_TYPE_STRING,
                  text_value(w, rank->text[i]));
}

static void write_location(struct writing *w, const struct cs_location *location)
{
    char name[32] = "Master thread";
    if (location->id >> 32)
        snprintf(name, sizeof name, "Thread %" PRIu64, location->id >> 32);
    WRITE(w, Location, location->id, string(w, name), OTF2_LOCATION_TYPE_CPU_THREAD,
          location->events, location->rank);
    for (size_t file = 0; file < 2; file++) {
        const uint64_t values[] = {location->seals[file].size, location->seals[file].hash};
        for (size_t i = 0; i < 2; i++)
            WRITE(w, LocationProperty, location->id, string(w, cs_seal_names[file][i]),
                  OTF2_TYPE_UINT64, (OTF2_AttributeValue){.uint64 = values[i]});
    }
}

static OTF2_RegionRole role_without_flow(const struct cs_op_info *op)
{
    switch (cs_op_kind((uint32_t)(op - cs_ops))) {
    case CS_KIND_POINT_TO_POINT:
        return OTF2_REGION_ROLE_POINT2POINT;
    case CS_KIND_ONE_SIDED:
        return OTF2_REGION_ROLE_RMA;
    case CS_KIND_IO:
        return op->traits & (CS_SENDS | CS_RECEIVES | CS_SPLIT) ? OTF2_REGION_ROLE_FILE_IO
                                                                : OTF2_REGION_ROLE_FILE_IO_METADATA;
    default:
        return OTF2_REGION_ROLE_FUNCTION;
    }
}

static OTF2_RegionRole role_of(const struct cs_op_info *op)
{
    switch (op->flow) {
    case CS_FLOW_BARRIER:
        return OTF2_REGION_ROLE_BARRIER;
    case CS_FLOW_FROM_ROOT:
        return OTF2_REGION_ROLE_COLL_ONE2ALL;
    case CS_FLOW_TO_ROOT:
    case CS_FLOW_REDUCE:
        return OTF2_REGION_ROLE_COLL_ALL2ONE;
    case CS_FLOW_SCAN:
    case CS_FLOW_EXSCAN:
        return OTF2_REGION_ROLE_COLL_OTHER;
    case CS_FLOW_NONE:
        return role_without_flow(op);
    default:
        return OTF2_REGION_ROLE_COLL_ALL2ALL;
    }
}

static void write_region(struct writing *w, const char *name, const char *file,
                         OTF2_RegionRole role, OTF2_Paradigm paradigm)
{
    const OTF2_StringRef text = string(w, name);
    WRITE(w, Region, w->region_count++, text, text, 0, role, paradigm, OTF2_REGION_FLAG_NONE,
          string(w, file), 0, 0);
}

/* Group 0 lists the ranks' first locations, whose ids are the ranks; our group i is i + 1. */
static void write_groups(struct writing *w)
{
    const uint32_t ranks = (uint32_t)w->defs->ranks.count;
    uint64_t *members = calloc(ranks + 1, sizeof *members);
    w->failed = w->failed || !members;
    for (uint32_t i = 0; members && i <= w->defs->groups.count; i++) {
        const struct cs_group *group = i ? &w->defs->groups.at[i - 1] : NULL;
        const uint32_t size = group ? group->size : ranks;
        for (uint32_t k = 0; k < size; k++)
            members[k] = group ? group->ranks[k] : k;
        WRITE(w, Group, i, 0, group ? OTF2_GROUP_TYPE_COMM_GROUP : OTF2_GROUP_TYPE_COMM_LOCATIONS,
              OTF2_PARADIGM_MPI, OTF2_GROUP_FLAG_NONE, size, members);
    }
    free(members);
}

/* A Comm has no properties, so its id is part of its name: "ID" or "ID (NAME)". */
static void write_comm(struct writing *w, uint32_t id)
{
    const struct cs_comm *comm = &w->defs->comms.at[id];
    const char *first = strcmp(comm->id, "world") == 0 ? "MPI_COMM_WORLD" : comm->id;
    const OTF2_StringRef name =
        string(w, *comm->name ? cs_path("%s (%s)", first, comm->name).text : first);
    if (comm->second == CS_NONE)
        WRITE(w, Comm, id, name, comm->group + 1, comm->parent, OTF2_COMM_FLAG_NONE);
    else
        WRITE(w, InterComm, id, name, comm->group + 1, comm->second + 1, comm->parent,
              OTF2_COMM_FLAG_NONE);
}

/* The handles of one path share its IoRegularFile. */
static void write_file(struct writing *w, uint32_t id, const struct cs_handle *handle)
{
    if (!id)
        WRITE(w, IoParadigm, 0, string(w, CS_IO_PARADIGM), string(w, "MPI I/O"),
              OTF2_IO_PARADIGM_CLASS_PARALLEL, OTF2_IO_PARADIGM_FLAG_NONE, 0, NULL, NULL, NULL);
    const OTF2_StringRef name = string(w, handle->name);
    const size_t known = w->files.count;
    const uint64_t *file = cs_map_at(&w->files, name, known);
    w->failed = w->failed || !file;
    if (file && *file == known)
        WRITE(w, IoRegularFile, (uint32_t)known, name, 0);
    if (file)
        WRITE(w, IoHandle, id, name, (uint32_t)*file, 0, OTF2_IO_HANDLE_FLAG_NONE, handle->comm,
              OTF2_UNDEFINED_IO_HANDLE);
}

static void write_handles(struct writing *w)
{
    uint32_t windows = 0, files = 0;
    CS_EACH (handle, w->defs->handles) {
        if (handle->is_file)
            write_file(w, files++, handle);
        else
            WRITE(w, RmaWin, windows++, string(w, "MPI window"), handle->comm,
                  OTF2_RMA_WIN_FLAG_CREATE_DESTROY_EVENTS);
    }
}

static OTF2_RegionRef function_region(struct writing *w, const struct cs_frame *frame)
{
    const uint64_t *id =
        cs_map_at(&w->functions, cs_hash_text(frame->function, cs_hash_text(frame->file, 0)),
                  w->region_count);
    if (id && *id == w->region_count)
        write_region(w, frame->function, frame->file, OTF2_REGION_ROLE_FUNCTION,
                     OTF2_PARADIGM_SAMPLING);
    w->failed = w->failed || !id;
    return id ? (uint32_t)*id : 0;
}

static void write_context(struct writing *w, uint32_t id, const struct cs_frame *frame,
                          uint32_t source, uint32_t parent)
{
    WRITE(w, CallingContext, id, function_region(w, frame), source, parent);
    WRITE(w, CallingContextProperty, id, string(w, CS_FRAME_MODULE), OTF2_TYPE_STRING,
          text_value(w, frame->module));
    WRITE(w, CallingContextProperty, id, string(w, CS_FRAME_BUILD_ID), OTF2_TYPE_STRING,
          text_value(w, frame->build_id));
    WRITE(w, CallingContextProperty, id, string(w, CS_FRAME_OFFSET), OTF2_TYPE_UINT64,
          (OTF2_AttributeValue){.uint64 = frame->offset});
}

/* Each site is a chain of CallingContexts. SourceCodeLocation i is site i's innermost frame. */
static void write_sites(struct writing *w)
{
    const struct cs_defs *defs = w->defs;
    uint32_t sources = 0, contexts = 0;
    CS_EACH (site, defs->sites) {
        const struct cs_frame *frame = &defs->frames.at[site->first];
        WRITE(w, SourceCodeLocation, sources++, string(w, frame->file), frame->line);
    }
    for (uint32_t id = 0; id < defs->sites.count; id++) {
        const struct cs_site site = defs->sites.at[id];
        uint32_t parent = OTF2_UNDEFINED_CALLING_CONTEXT;
        for (uint32_t depth = site.depth; depth--; parent = contexts++) {
            const struct cs_frame *frame = &defs->frames.at[site.first + depth];
            if (depth)
                WRITE(w, SourceCodeLocation, sources, string(w, frame->file), frame->line);
            write_context(w, contexts, frame, depth ? sources++ : id, parent);
        }
        WRITE(w, CallingContextProperty, parent, string(w, CS_FRAME_SITE), OTF2_TYPE_UINT64,
              (OTF2_AttributeValue){.uint64 = id});
    }
}

/* A Comm has no properties, so its origin is one of the innermost frame of the site that made it.
 */
static void write_origins(struct writing *w)
{
    const struct cs_defs *defs = w->defs;
    uint32_t *ends = calloc(defs->sites.count + 1, sizeof *ends); /* of the sites' contexts */
    w->failed = w->failed || !ends;
    for (size_t i = 0; ends && i < defs->sites.count; i++)
        ends[i] = (i ? ends[i - 1] : 0) + defs->sites.at[i].depth;
    for (uint64_t id = 0; ends && id < defs->comms.count; id++) {
        const struct cs_comm_origin origin = defs->comms.at[id].origin;
        char name[64]; /* python3-otf2 refuses two properties of one name */
        snprintf(name, sizeof name, CS_FRAME_MADE_COMM "%" PRIu64, id);
        if (origin.known)
            WRITE(w, CallingContextProperty, ends[origin.site] - 1, string(w, name),
                  OTF2_TYPE_UINT64, (OTF2_AttributeValue){.uint64 = id << 32 | origin.op});
    }
    free(ends);
}

bool cs_write_definitions(OTF2_GlobalDefWriter *to, const struct cs_defs *defs,
                          const char *const *readable, size_t count)
{
    struct writing state = {.to = to, .defs = defs}, *w = &state;
    WRITE(w, ClockProperties, CS_SECOND, defs->start, defs->length,
          defs->date ? defs->date : OTF2_UNDEFINED_TIMESTAMP);
    string(w, "");
    for (size_t i = 0; i < count; i++)
        WRITE(w, String, w->string_count++, readable[i] ? readable[i] : "");
    WRITE(w, Paradigm, OTF2_PARADIGM_MPI, string(w, "MPI"), OTF2_PARADIGM_CLASS_PROCESS);
    WRITE(w, ParadigmProperty, OTF2_PARADIGM_MPI, OTF2_PARADIGM_PROPERTY_COMM_NAME_TEMPLATE,
          OTF2_TYPE_STRING, text_value(w, "Comm ${id}"));
    write_attributes(w);
    write_hosts(w);
    for (uint32_t i = 0; i < defs->ranks.count; i++)
        write_rank(w, i);
    CS_EACH (location, defs->locations)
        write_location(w, location);
    for (size_t op = 0; op < CS_OPS; op++)
        write_region(w, cs_ops[op].function, "MPI", role_of(&cs_ops[op]), OTF2_PARADIGM_MPI);
    write_groups(w);
    for (uint32_t i = 0; i < defs->comms.count; i++)
        write_comm(w, i);
    write_handles(w);
    write_sites(w);
    write_origins(w);
    cs_map_free(&w->files);
    cs_map_free(&w->strings);
    cs_map_free(&w->functions);
    return !w->failed;
}
